"""In what order a crawl takes its queue, and how much of it."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

from spinrag.model.options import Options
from spinrag.policy.course import Course, Rated, Thorough
from spinrag.policy.survey import Outward
from spinrag.store.database import Database
from spinrag.store.survey import Survey

Sieve = Callable[[Database, Collection[str], float], Collection[str]]
"""Thins the queues of these hosts before jobs are drawn. Gives the hosts that it gave work to."""


@dataclass(frozen=True, slots=True)
class Aim:
    """The parts in which a survey differs from a crawl that wants every page."""

    course: Course
    sieve: Sieve
    allowed_traps: tuple[str, ...]


def aim_of(options: Options) -> Aim:
    if options.survey:  # no trap can hold it for more than a few pages, so none is worth a probe
        return Aim(Outward(), Survey(options.delay), ("all",))
    return Aim(Rated() if options.has_topic else Thorough(), lambda *_: (), options.allow_trap)
