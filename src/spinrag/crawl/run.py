"""One run of a crawl on this machine: workers, an indexer behind them, and the caller watching."""

import math
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, wait
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from spinrag.crawl import plan, reread
from spinrag.crawl.crew import Crew
from spinrag.crawl.logins import login_in
from spinrag.crawl.missions import Mission
from spinrag.crawl.orders import Ending, Order
from spinrag.crawl.refocus import check_topic, refocus
from spinrag.extract import selection
from spinrag.fetch import access
from spinrag.fetch.browser import install
from spinrag.fetch.fetcher import run_loop
from spinrag.model.errors import UsageError
from spinrag.model.options import Options, read_options
from spinrag.model.process import in_thread
from spinrag.model.seed import Seed
from spinrag.model.verdict import State
from spinrag.search.follower import follow
from spinrag.store import catalog, queue, settings, strategies, workers
from spinrag.store.archive import cdxj
from spinrag.store.archive.repair import cut_tails
from spinrag.store.database import Database
from spinrag.store.folder import Folder

if TYPE_CHECKING:
    from spinrag.strategy.focus.harvest import Harvest

PROGRESS_SECONDS = 0.25
PROGRESS_SHARE = 0.02  # of a core, at most: counting takes longer with every host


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


@dataclass(frozen=True, slots=True)
class Run:
    ending: Ending
    pages: int
    seconds: float
    seeds: list[Seed]
    options: Options


def crawl(
    folder: Folder,
    seeds: Sequence[str],
    given: Mapping[str, object],
    stop: threading.Event,
    on_progress: Callable[[Progress], None] | None,
    mission: Mission,
) -> Run:
    """Crawl until done. Setting `stop`, or a first Ctrl-C, ends the run cleanly."""
    chosen = read_options(given)
    for seed in seeds:
        plan.check_seed(seed)
    if login := login_in(seeds):
        chosen["user"] = login
    alone = Options(**chosen)
    access.check(alone)
    install.check(alone)
    selection.check(alone.selection)
    check_topic(alone.topic)
    if seeds:  # before a folder is made
        plan.check_limits(alone)
    nothing_to_resume = UsageError(f"no crawl to resume in {folder.name}: give a URL to start from")
    if not seeds and not folder.store.exists():
        raise nothing_to_resume

    started = time.monotonic()
    with folder.create() as db, folder.sole("crawl"):
        options = plan.merged_options(db, chosen, bool(seeds) or not mission.keeps_limits)
        known = {seed.url for seed in settings.load_seeds(db)}
        if not seeds and not known:
            raise nothing_to_resume
        urls = in_thread(lambda: run_loop(plan.with_schemes(seeds, known, options))).result()
        named, logins = plan.begin_run(db, urls, chosen, options, mission)
        chore = ""

        def report() -> None:
            if on_progress:
                seconds = time.monotonic() - started
                on_progress(_progress(db, chore, seconds, options, not mission.keeps_limits))

        def task() -> Ending:
            nonlocal chore
            with Database(folder.store) as own:
                chore = "reading the stored pages with the new selectors"
                reread.apply(own, options.selection, stop)
                chore = "holding the stored pages against the new topic"
                refocus(own, options, stop)
                chore = ""
                until = time.time() + (options.max_time or math.inf)
                return Crew(own, Order(folder.store, options, logins, mission, until)).run(stop)

        ending = _supervise(folder, task, stop, report)
        if ending is Ending.FINISHED:
            mission.finish(db)
        cut_tails(db)  # of the workers that died
        cdxj.refresh(db)
        return Run(ending, workers.pages(db), time.monotonic() - started, named, options)


def _supervise(
    folder: Folder,
    task: Callable[[], Ending],
    stop: threading.Event,
    report: Callable[[], None],
) -> Ending:
    crawled = threading.Event()
    worker = in_thread(task)
    indexer = in_thread(lambda: follow(folder, crawled))
    worker.add_done_callback(lambda _: crawled.set())
    indexer.add_done_callback(lambda _: stop.set())  # it ends first only if it fails
    both: list[Future[Any]] = [worker, indexer]
    try:
        pause = PROGRESS_SECONDS
        while wait(both, pause).not_done:
            spent = time.thread_time()
            report()
            pause = max(PROGRESS_SECONDS, (time.thread_time() - spent) / PROGRESS_SHARE)
    except KeyboardInterrupt:
        return Ending.INTERRUPTED
    finally:
        stop.set()
        ending = worker.result()
        indexer.result()
    return ending


def _progress(
    db: Database, chore: str, seconds: float, options: Options, is_recrawl: bool
) -> Progress:
    tallies = catalog.tallies(db)
    queued = sum(tally.count for tally in tallies if tally.state is State.QUEUED)
    queued = queue.size(db) if is_recrawl else queued  # a page that waits for one keeps its state
    failed = sum(tally.count for tally in tallies if tally.state is State.FAILED)
    busy = [report for report in workers.reports(db).values() if report.hosts]
    note = busy[0].note if busy and all(report.note for report in busy) else chore
    figures = (workers.pages(db), queued, failed, sum(report.hosts for report in busy), seconds)
    return Progress(*figures, note, options, harvest_of(db, options))


def harvest_of(db: Database, options: Options) -> "Harvest | None":
    if not options.has_topic:
        return None
    from spinrag.strategy.focus import Focus
    from spinrag.strategy.focus.harvest import Tally

    return Tally.parse(strategies.recall(db, Focus.name, "tally")).harvest
