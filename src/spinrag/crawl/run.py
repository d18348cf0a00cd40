"""One run of a crawl on this machine: workers, an indexer behind them, and the caller watching."""

import logging
import math
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, wait
from contextlib import ExitStack
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from spinrag.crawl import joining, plan, reread
from spinrag.crawl.crew import work_here
from spinrag.crawl.indexers import Follow, indexer_for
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
from spinrag.store import catalog, leases, queue, settings, strategies, workers
from spinrag.store.archive import cdxj
from spinrag.store.archive.bucket import Bucket
from spinrag.store.archive.repair import cut_tails
from spinrag.store.database import Database, persistently
from spinrag.store.folder import Folder

if TYPE_CHECKING:
    from spinrag.strategy.focus.harvest import Harvest

log = logging.getLogger("spinrag")

PROGRESS_SECONDS = 0.25
CDXJ_SECONDS = 3600  # two commands may share a folder, and end together
PROGRESS_SHARE = 0.02  # of a core, at most: counting takes longer with every host

Workforce = Callable[[Database, Order, threading.Event], Ending]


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
    cluster: Workforce | None = None,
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
    if not folder.exists() and not seeds:  # it also tells at once of a database that is away
        raise nothing_to_resume

    started, folder = time.monotonic(), folder.for_a_run()
    with folder.create() as db, ExitStack() as held:
        with folder.starting(db, held) as is_first:
            if is_first:
                options = plan.merged_options(db, chosen, bool(seeds) or not mission.keeps_limits)
            else:
                options = joining.options_to_join(db, chosen, mission)
            known = {seed.url for seed in settings.load_seeds(db)}
            if not seeds and not known:
                raise nothing_to_resume
            _check_outlets(options, is_spread=bool(cluster))
            urls = in_thread(lambda: run_loop(plan.with_schemes(seeds, known, options))).result()
            if is_first:
                named, logins = plan.begin_run(db, urls, chosen, options, mission)
                joining.announce(db, options, mission)
            else:
                named, logins = joining.join_run(db, urls, chosen, options)
                log.warning(f"Joining the crawl that is running in {folder.name}.")
        chore = ""

        def report() -> None:
            if on_progress:
                seconds = time.monotonic() - started
                on_progress(_progress(db, chore, seconds, options, not mission.keeps_limits))
            else:
                workers.pages(db)  # after a restart of the database, this takes the lock again

        def task() -> Ending:
            nonlocal chore
            with db.another() as own:
                if is_first:
                    chore = "reading the stored pages with the new selectors"
                    reread.apply(own, options.selection, stop)
                    chore = "holding the stored pages against the new topic"
                    refocus(own, options, stop)
                    chore = ""
                until = time.time() + (options.max_time or math.inf)
                order = Order(folder, options, logins, mission, until)
                return (cluster or work_here)(own, order, stop)

        ending = _supervise(task, indexer_for(folder, options, is_first), stop, report)
        if ending is Ending.FINISHED:
            persistently(lambda: mission.finish(db))
        cut_tails(db)  # of the workers that died
        if cdxj.extent(db).files and not leases.living(db, db.now()):  # the last to end does it
            with folder.sole("cdxj", CDXJ_SECONDS):
                cdxj.refresh(db, options.archive_to if options.archive else None)
        return Run(ending, workers.pages(db), time.monotonic() - started, named, options)


def _check_outlets(options: Options, is_spread: bool) -> None:
    if options.archive and options.archive_to:
        Bucket(options.archive_to, retries=1).check()
    elif options.archive and is_spread:
        raise UsageError("on a cluster the archive needs a place for all: --archive-to s3://BUCKET")
    if options.index_to:
        from spinrag.search.opensearch import OpenSearch

        OpenSearch(options.index_to).prepare()


def _supervise(
    task: Callable[[], Ending], follow: Follow, stop: threading.Event, report: Callable[[], None]
) -> Ending:
    crawled = threading.Event()
    worker = in_thread(task)
    indexer = in_thread(lambda: follow(crawled))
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
    from spinrag.strategy.focus.harvest import Tally
    from spinrag.strategy.focus.strategy import Focus

    return Tally.parse(strategies.recall(db, Focus.name, "tally")).harvest
