"""The progress of a run. It is read from the store, the only place that workers report to."""

from dataclasses import dataclass

from spinrag.crawl.run.modes import CrawlMode
from spinrag.model.figures import Harvest
from spinrag.model.options import Options
from spinrag.model.verdict import State
from spinrag.store.db.database import Database
from spinrag.store.frontier import queue, workers
from spinrag.store.read import urls

PROGRESS_SECONDS = 0.25


@dataclass(frozen=True, slots=True)
class Progress:
    pages: int
    """The number fetched in this run."""
    queued: int
    failed: int
    hosts: int
    seconds: float
    note: str
    """What the crawl is waiting for, if that needs saying."""
    options: Options
    harvest: Harvest | None = None
    """This is set only if the crawl has a topic."""


def progress_of(
    db: Database, activity: str, seconds: float, options: Options, mode: CrawlMode
) -> Progress:
    counts = urls.state_counts(db)
    queued = sum(row.count for row in counts if row.state is State.QUEUED)
    if not mode.is_crawl:  # a page that waits for another visit keeps its state
        queued = queue.size(db)
    failed = sum(row.count for row in counts if row.state is State.FAILED)
    busy = [report for report in workers.statuses(db).values() if report.hosts]
    note = busy[0].note if busy and all(report.note for report in busy) else activity
    hosts = sum(report.hosts for report in busy)
    return Progress(workers.committed_pages(db), queued, failed, hosts, seconds, note, options)
