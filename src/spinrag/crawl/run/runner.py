"""One run of a crawl on this machine: workers, an indexer behind them, and the caller watching."""

import logging
import math
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, wait
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

from spinrag.crawl.run import join, prepare, validate
from spinrag.crawl.run.indexers import Follow, indexer_for
from spinrag.crawl.run.modes import CrawlMode
from spinrag.crawl.run.progress import PROGRESS_SECONDS, Progress, progress_of
from spinrag.crawl.run.seeds import with_schemes, written_with_scheme
from spinrag.crawl.workers.config import StopReason, WorkerConfig
from spinrag.crawl.workers.supervisor import work_here
from spinrag.extensions.archive.cleanup import clean_archive
from spinrag.extensions.focus.rescore import refocus
from spinrag.fetch.fetcher import run_loop
from spinrag.maintenance.reindex import run as reindex_run
from spinrag.model.errors import UsageError
from spinrag.model.options import Options
from spinrag.model.seed import Seed
from spinrag.store import backup, settings
from spinrag.store.archive import cdxj
from spinrag.store.archive.repair import truncate_uncommitted
from spinrag.store.db.database import Database, with_retry
from spinrag.store.frontier import leases, workers
from spinrag.store.location import CollectionLocation
from spinrag.system.process import in_thread

log = logging.getLogger("spinrag")

CDXJ_SECONDS = 3600  # two commands may share a folder, and end together
MAX_ROUNDS = 20  # of asking for more answers; a recrawl of a site that has moved takes five
PROGRESS_SHARE = 0.02  # of a core, at most: counting takes longer with every host

WorkerBackend = Callable[[Database, WorkerConfig, threading.Event], StopReason]


def _reread(db: Database, options: Options, stop: threading.Event) -> None:
    reindex_run.apply(db, options.selection, stop)


_CHORES: Mapping[str, Callable[[Database, Options, threading.Event], None]] = {
    "reading the stored pages with the new selectors": _reread,
    "holding the stored pages against the new topic": refocus,
}
"""Amendments that take too long for one transaction. Each goes on where it was stopped."""


@dataclass(frozen=True, slots=True)
class CrawlResult:
    ending: StopReason
    pages: int
    seconds: float
    seeds: list[Seed]
    options: Options


def crawl(
    folder: CollectionLocation,
    seeds: Sequence[str],
    given: Mapping[str, object],
    stop: threading.Event,
    on_progress: Callable[[Progress], None] | None,
    mission: CrawlMode,
    cluster: WorkerBackend | None = None,
) -> CrawlResult:
    """Crawl until done. Setting `stop`, or a first Ctrl-C, ends the run cleanly."""
    chosen = validate.checked(seeds, given)
    seeds = validate.storable_seeds(folder, seeds, chosen)
    if not folder.exists() and not seeds:  # it also tells at once of a database that is away
        raise _nothing_to_resume(folder)
    started, folder = time.monotonic(), folder.for_a_run()
    with folder.create() as db, ExitStack() as held:
        with folder.starting(db, held) as is_first:
            if is_first:
                options = prepare.merged_options(db, chosen, bool(seeds) or not mission.is_crawl)
            else:
                options = join.options_to_join(db, chosen, mission)
            known = {seed.url for seed in settings.load_seeds(db)}
            if not seeds and not known:
                raise _nothing_to_resume(folder)
            validate.check_outputs(db, options, is_spread=bool(cluster))
            urls = in_thread(lambda: run_loop(with_schemes(seeds, known, options))).result()
            written = written_with_scheme(seeds)
            if is_first:
                named, logins = prepare.begin_run(db, urls, chosen, options, mission, written)
                if folder.address:
                    join.announce(db, options, mission)
            else:
                named, logins = join.join_run(db, urls, chosen, options, written)
                log.warning(f"Joining the crawl that is running in {folder.name}.")
        backup.save(db)
        chore = ""

        def report() -> None:
            if on_progress:
                on_progress(progress_of(db, chore, time.monotonic() - started, options, mission))
            else:
                workers.pages(db)  # after a restart of the database, this takes the lock again

        def task() -> StopReason:
            nonlocal chore
            with db.another() as own:
                for chore in _CHORES if is_first else ():
                    _CHORES[chore](own, options, stop)
                chore, until = "", time.monotonic() + (options.max_time or math.inf)
                order = WorkerConfig(folder, options, logins, mission, until)
                ending = _work_and_review(own, order, stop, cluster or work_here)
                chore = "finishing the index, and weighing the links"
                return ending

        ending = _supervise(task, indexer_for(folder, options, is_first), stop, report)
        if ending is StopReason.FINISHED:
            with_retry(lambda: mission.finish(db))
        backup.save(db)  # the scope of a seed may have grown
        _close_archive(folder, db, options)
        pages = workers.pages(db)
        held.close()
        clean_archive(folder, db)
        return CrawlResult(ending, pages, time.monotonic() - started, named, options)


def _work_and_review(
    db: Database, order: WorkerConfig, stop: threading.Event, workforce: WorkerBackend
) -> StopReason:
    """Empty the queue and judge the answers, for as long as that judgement needs more of them."""
    review = order.mission.review(db)
    for _ in range(MAX_ROUNDS):
        ending = workforce(db, order, stop)
        if ending is not StopReason.FINISHED or not with_retry(review.ask_more):
            break
    with_retry(review.conclude)
    return ending


def _nothing_to_resume(folder: CollectionLocation) -> UsageError:
    return UsageError(f"no crawl to resume in {folder.name}: give a URL to start from")


def _close_archive(folder: CollectionLocation, db: Database, options: Options) -> None:
    truncate_uncommitted(db)  # of the workers that died
    if cdxj.extent(db).files and not leases.living(db, db.now()):  # the last to end does it
        with folder.sole("cdxj", CDXJ_SECONDS):
            cdxj.refresh(db, options.bucket)


def _supervise(
    task: Callable[[], StopReason],
    follow: Follow,
    stop: threading.Event,
    report: Callable[[], None],
) -> StopReason:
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
        return StopReason.INTERRUPTED
    finally:
        stop.set()
        ending = worker.result()
        indexer.result()
    return ending
