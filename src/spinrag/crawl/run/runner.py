"""One run of a crawl on this machine: its workers, the indexer behind them, and its progress."""

import logging
import math
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, wait
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from spinrag.crawl.extension import Extensions, Registration, load_extensions
from spinrag.crawl.run import join, prepare, validate
from spinrag.crawl.run.modes import CrawlMode
from spinrag.crawl.run.progress import PROGRESS_SECONDS, Progress, progress_of
from spinrag.crawl.run.seeds import with_schemes, written_with_scheme
from spinrag.crawl.run.setup import RunSetup
from spinrag.crawl.user_extensions.loading import with_extensions_loaded
from spinrag.crawl.workers.config import StopReason, WorkerConfig
from spinrag.crawl.workers.supervisor import work_here
from spinrag.fetch.fetcher import run_loop
from spinrag.model.errors import UsageError
from spinrag.model.options import Options
from spinrag.model.seed import Seed
from spinrag.search.index.background import index_in_background
from spinrag.search.index.vector_updates import embedding_in_background, update_vectors
from spinrag.store import backup, settings
from spinrag.store.archive import cdxj
from spinrag.store.archive.removal import clean_archive
from spinrag.store.archive.repair import truncate_uncommitted
from spinrag.store.db.database import Database, with_retry
from spinrag.store.frontier import leases, workers
from spinrag.store.location import CollectionLocation
from spinrag.system.process import run_in_thread

log = logging.getLogger("spinrag")

CDXJ_SECONDS = 3600  # to wait for another command that is writing the archive's index
MAX_ROUNDS = 20  # of asking for more responses; a recrawl of a site that has moved takes five
PROGRESS_SHARE = 0.02  # of a core, at most: counting takes longer with every host

WorkerBackend = Callable[[Database, WorkerConfig, threading.Event], StopReason]
"""Runs workers until they end: on this machine, or on a Ray cluster."""
BackgroundIndexer = Callable[[threading.Event], object]
"""Indexes until the event is set, and then what is left."""


@dataclass(frozen=True, slots=True)
class CrawlResult:
    ending: StopReason
    pages: int
    seconds: float
    seeds: list[Seed]
    options: Options
    extensions: Extensions


def crawl(
    location: CollectionLocation,
    seeds: Sequence[str],
    overrides: Mapping[str, object],
    stop: threading.Event,
    on_progress: Callable[[Progress], None] | None,
    mode: CrawlMode,
    registry: Sequence[Registration] = (),
    cluster: WorkerBackend | None = None,
    on_ready: Callable[[], None] | None = None,
) -> CrawlResult:
    """Crawl until done. Setting `stop`, or a first Ctrl-C, ends the run cleanly.

    `on_ready` is called when the store is in line with the options, before the workers start.
    """
    given = validate.check_command(seeds, overrides, registry)
    seeds = validate.storable_seeds(location, seeds, given)
    if not location.exists() and not seeds:  # it also tells at once of a database that is down
        raise _nothing_to_resume(location)
    started, location = time.monotonic(), location.for_crawl()
    with location.create() as db, ExitStack() as locks:
        with location.start_crawl(db, locks) as is_first:
            if is_first:
                options = prepare.merged_options(db, given, bool(seeds) or not mode.is_crawl)
            else:
                options = join.options_to_join(db, given, mode)
            options = with_extensions_loaded(options, settings.load_options(db), overrides)
            validate.check_workers(options, is_cluster=bool(cluster))
            known = {seed.url for seed in settings.load_seeds(db)}
            if not seeds and not known:
                raise _nothing_to_resume(location)
            validate.check_outputs(db, options, is_cluster=bool(cluster))
            urls = run_in_thread(lambda: run_loop(with_schemes(seeds, known, options))).result()
            run = prepare.plan_run(db, urls, given, options, mode, written_with_scheme(seeds))
            if is_first:
                prepare.begin_run(db, run, registry)
                if location.dsn:
                    join.announce(db, run)
            else:
                join.join_run(db, run)
                log.warning(f"Joining the crawl that is running in {location.name}.")
        backup.save(db)
        extensions = load_extensions(registry, options, run.all_seeds, db)
        config = WorkerConfig(location, options, run.logins, mode, extensions)
        threads = _Threads(db, config, stop, started)
        ending = _supervise(
            partial(threads.work, run, cluster or work_here, on_ready),
            partial(threads.index, indexer_for(location, options, is_first)),
            stop,
            partial(threads.report, on_progress),
        )
        if ending is StopReason.FINISHED:
            with_retry(lambda: mode.finish(db))
        backup.save(db)  # the scope of a seed may have grown
        _close_archive(location, db, options)
        pages = workers.committed_pages(db)
        locks.close()
        clean_archive(location, db)
        seconds = time.monotonic() - started
        return CrawlResult(ending, pages, seconds, run.seeds, options, extensions)


@dataclass(slots=True)
class _Threads:
    """What the three threads of a run do: one works, one indexes and one reports the progress."""

    db: Database
    config: WorkerConfig
    stop: threading.Event
    started: float
    activity: str = ""
    """The progress line shows this while the run does something other than fetching."""

    def work(
        self, run: RunSetup, backend: WorkerBackend, on_ready: Callable[[], None] | None
    ) -> StopReason:
        with self.db.another() as db:
            for activity, task in run.tasks.items():
                self.activity = activity
                task(db, self.stop)
            if on_ready:
                on_ready()
            self.activity = ""
            until = time.monotonic() + (run.options.max_time or math.inf)
            ending = _work_and_review(db, replace(self.config, until=until), self.stop, backend)
            self.activity = "finishing the index, and computing PageRank"
            return ending

    def index(self, index_words: BackgroundIndexer, crawled: threading.Event) -> None:
        with embedding_in_background(self.config.location):
            index_words(crawled)
        update_vectors(self.config.location, self.stop, self._show_embedding)

    def _show_embedding(self, done: int, total: int) -> None:
        self.activity = f"embedding the pages that changed: {done:,} of {total:,}"

    def report(self, on_progress: Callable[[Progress], None] | None) -> None:
        config, seconds = self.config, time.monotonic() - self.started
        if on_progress:
            on_progress(progress_of(self.db, self.activity, seconds, config.options, config.mode))
        else:  # after a restart of the database, any query takes the crawl's lock again
            workers.committed_pages(self.db)


def indexer_for(
    location: CollectionLocation, options: Options, is_first: bool = True
) -> BackgroundIndexer:
    """The first command of a crawl indexes. One that joins builds its index when it is searched."""
    if not options.index_to:
        return partial(index_in_background, location) if is_first else threading.Event.wait
    from spinrag.search.opensearch.background import feed

    index = partial(feed, location, options)
    return index if is_first else lambda ended: ended.wait() and index(ended)  # the first may die


def _work_and_review(
    db: Database, config: WorkerConfig, stop: threading.Event, backend: WorkerBackend
) -> StopReason:
    """Empty the queue and review the responses, for as long as the review needs more of them."""
    review = config.mode.review(db)
    for _ in range(MAX_ROUNDS):
        ending = backend(db, config, stop)
        if ending is not StopReason.FINISHED or not with_retry(review.queue_followups):
            break
    with_retry(review.finish)
    return ending


def _nothing_to_resume(location: CollectionLocation) -> UsageError:
    return UsageError(f"no crawl to resume in {location.name}: give a URL to start from")


def _close_archive(location: CollectionLocation, db: Database, options: Options) -> None:
    truncate_uncommitted(db)  # of the workers that died
    if cdxj.extent(db).files and not leases.live_workers(db, db.now()):  # the last to end does it
        with location.lock("cdxj", CDXJ_SECONDS):
            cdxj.refresh(db, options.bucket)


def _supervise(
    work: Callable[[], StopReason],
    index: BackgroundIndexer,
    stop: threading.Event,
    report: Callable[[], None],
) -> StopReason:
    """Run the workers and the indexer in threads, and report progress until both have ended."""
    crawled = threading.Event()
    worker = run_in_thread(work)
    indexer = run_in_thread(lambda: index(crawled))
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
