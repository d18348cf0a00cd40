"""In what order a crawl takes its queue, and how much of it."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

from spinrag.extensions.survey.priority import OutlinkPriority
from spinrag.extensions.survey.scheduler import SurveyScheduler
from spinrag.model.options import Options
from spinrag.policy.urls.priority import PriorityPolicy, RoundRobinByPattern, Unordered
from spinrag.store.db.database import Database

Sieve = Callable[[Database, Collection[str], float], Collection[str]]
"""Thins the queues of these hosts before jobs are drawn. Gives the hosts that it gave work to."""


@dataclass(frozen=True, slots=True)
class Aim:
    """The parts in which a survey differs from a crawl that wants every page."""

    course: PriorityPolicy
    sieve: Sieve
    allowed_traps: tuple[str, ...]


def aim_of(options: Options) -> Aim:
    if options.survey:  # no trap can hold it for more than a few pages, so none is worth a probe
        return Aim(OutlinkPriority(), SurveyScheduler(options.delay), ("all",))
    return Aim(
        Unordered() if options.has_topic else RoundRobinByPattern(),
        lambda *_: (),
        options.allow_trap,
    )
