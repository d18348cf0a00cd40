"""What a worker is given when it starts, and what it returns when it ends."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum

from spinrag.crawl.extension import Extensions
from spinrag.crawl.run.modes import CrawlMode
from spinrag.model.options import Options
from spinrag.store.location import CollectionLocation

MAX_HOSTS = 2_000  # that one worker leases at a time, as each takes a task and a buffer of jobs


@dataclass(frozen=True, slots=True)
class WorkerConfig:
    location: CollectionLocation
    options: Options
    logins: frozenset[str] = frozenset()
    """The origins that the credentials in `options` are for."""
    mode: CrawlMode = field(default_factory=CrawlMode)
    extensions: Extensions = ()
    until: float = math.inf
    """When --max-time ends, by `time.monotonic()`, which the processes of one machine share."""
    is_primary: bool = True
    """Only this worker fetches the `finishing_jobs` of the extensions."""
    max_hosts: int = MAX_HOSTS
    trusts_seeds: bool = True
    """Whether the user chose the seeds, so that they may have private addresses."""

    @property
    def prefers_single_worker(self) -> bool:
        return any(extension.prefers_single_worker for extension in self.extensions)


class StopReason(StrEnum):
    """Why a worker or a run ended. Where workers differ, a later value outranks an earlier one."""

    FINISHED = "finished"
    MAX_PAGES = "max-pages"
    MAX_TIME = "max-time"
    INTERRUPTED = "interrupted"


def ending_of_all(endings: Iterable[StopReason]) -> StopReason:
    return max(endings, key=list(StopReason).index)
