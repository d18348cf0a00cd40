"""How far a run is, as read from the store: workers tell nobody else."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from spinrag.crawl.run.modes import CrawlMode
from spinrag.model.options import Options
from spinrag.model.verdict import State
from spinrag.store.db.database import Database
from spinrag.store.frontier import queue, workers
from spinrag.store.read import urls
from spinrag.store.write import extension_state

if TYPE_CHECKING:
    from spinrag.extensions.focus.harvest_rate import Harvest

PROGRESS_SECONDS = 0.25


@dataclass(frozen=True, slots=True)
class Progress:
    pages: int
    """Fetched in this run."""
    queued: int
    failed: int
    hosts: int
    seconds: float
    note: str
    """What the crawl is waiting for, if that needs saying."""
    options: Options
    harvest: "Harvest | None" = None
    """Of a focused crawl."""


def progress_of(
    db: Database, chore: str, seconds: float, options: Options, mission: CrawlMode
) -> Progress:
    tallies = urls.tallies(db)
    queued = sum(tally.count for tally in tallies if tally.state is State.QUEUED)
    if not mission.is_crawl:  # a page that waits for another visit keeps its state
        queued = queue.size(db)
    failed = sum(tally.count for tally in tallies if tally.state is State.FAILED)
    busy = [report for report in workers.reports(db).values() if report.hosts]
    note = busy[0].note if busy and all(report.note for report in busy) else chore
    figures = (workers.pages(db), queued, failed, sum(report.hosts for report in busy), seconds)
    return Progress(*figures, note, options, harvest_of(db, options))


def harvest_of(db: Database, options: Options) -> "Harvest | None":
    if not options.has_topic:
        return None
    from spinrag.extensions.focus.extension import Focus
    from spinrag.extensions.focus.harvest_rate import HarvestStats

    return HarvestStats.parse(extension_state.recall(db, Focus.name, "tally")).harvest
