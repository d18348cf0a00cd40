"""Starting the workers on this machine, adding more under load, and replacing those that die."""

import logging
import math
import threading
import time
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import replace
from typing import NamedTuple

from spinrag.crawl.workers.config import StopReason, WorkerConfig, ending_of_all
from spinrag.crawl.workers.handles import ProcessWorker, ThreadWorker, WorkerHandle
from spinrag.model.errors import ExtensionLoadError, SpinragError
from spinrag.model.options import MAX_WORKERS
from spinrag.model.text import count
from spinrag.model.verdict import State
from spinrag.store.db.database import Database, with_retry
from spinrag.store.frontier import leases, requeue, workers
from spinrag.store.frontier.in_flight import recover_in_flight
from spinrag.store.frontier.liveness import LivenessMonitor
from spinrag.store.read import urls
from spinrag.store.write import inbox
from spinrag.system.process import count_cores

log = logging.getLogger("spinrag")

POLL_SECONDS = 0.1
MAX_DEFAULT_WORKERS = 8  # one store, and one indexer, keep up with no more
BUSY_LOAD = 0.5  # of a core; a worker is added only while all use more
WORTHWHILE_URLS = 500  # in the queue: fewer are done before another process has started
WORKER_CONNECTIONS = 3  # to the store: its own, its supervisor's on Ray, and one for an upload
OWN_CONNECTIONS = 2  # the indexer's
MAX_DEATHS_IN_A_ROW = 12  # more than one page can cause before it is set aside


class WorkerCount(NamedTuple):
    """How many workers start at once, and how many there may be under load."""

    first: int
    most: int


def room_for_workers(db: Database) -> int:
    room = (db.spare_connections() - OWN_CONNECTIONS) / WORKER_CONNECTIONS
    return int(max(1, min(room, MAX_WORKERS)))


def worker_count(db: Database, config: WorkerConfig) -> WorkerCount:
    options = config.options
    if config.mode.sees_responses:
        return WorkerCount(1, 1)
    # Cookies stay with a worker, so credentials are safest with one.
    if not options.workers and (options.credentials or config.prefers_single_worker):
        return WorkerCount(1, 1)
    if not options.workers and not all(one.is_installed for one in options.extension):
        return WorkerCount(1, 1)  # another worker would get a copy of the program's own object
    room = room_for_workers(db)
    if not options.workers:
        cores = max(1, count_cores() - (not options.links_only))  # the indexer keeps one
        return WorkerCount(1, min(cores, MAX_DEFAULT_WORKERS, room))
    if options.workers > room:
        raise SpinragError(
            f"the database has connections left for {count(room, 'worker')}, not"
            f" {options.workers}: give fewer --workers, or raise its max_connections"
        )
    return WorkerCount(options.workers, options.workers)


def record_end(db: Database, worker: int | None) -> int:
    """Unregister a worker that has ended, and count a crash for each job that it had under way.

    With None, count those of all workers that ran in this folder. Return how many pages are
    given up for causing crashes.
    """
    jobs = recover_in_flight(db.folder, worker)

    def record() -> int:
        with db.transaction():
            if worker:
                leases.unregister(db, worker, db.now())
            inbox.deliver_all(db)
            return requeue.record_crashes(db, jobs, time.time())

    return with_retry(record)


def work_here(db: Database, config: WorkerConfig, stop: threading.Event) -> StopReason:
    return WorkerSupervisor(db, config, worker_count(db, config)).run(stop)


class WorkerSupervisor:
    """Runs the workers of this machine until all have ended."""

    def __init__(self, db: Database, config: WorkerConfig, number: WorkerCount) -> None:
        self._db = db
        self._count = number
        self._config = config
        self._workers: dict[int, tuple[WorkerHandle, int]] = {}
        """The workers by their ids in the store, each with its slot, which a replacement takes."""
        self._endings: list[StopReason] = []
        self._liveness = LivenessMonitor()
        self._deaths = self._pages_at_death = 0

    def run(self, stop: threading.Event) -> StopReason:
        try:
            for slot in range(self._count.first):
                self._spawn(slot)
            while self._workers and not stop.is_set():
                wait(self._futures(), POLL_SECONDS, FIRST_COMPLETED)
                self._kill_silent()  # first, as one of them may hold the store's lock
                for slot in self._remove_ended():
                    self._count_death()
                    self._spawn(slot)
                if self._needs_another():
                    self._spawn(len(self._workers))
        finally:
            self._stop_all()
        return ending_of_all(self._endings)

    def _futures(self) -> list[Future[StopReason | None]]:
        return [handle.ending for handle, _ in self._workers.values()]

    def _spawn(self, slot: int) -> None:
        worker = leases.register(self._db, self._db.now())
        place = ThreadWorker if slot == 0 and self._count.first == 1 else ProcessWorker
        config = replace(self._config, is_primary=False) if slot else self._config
        self._workers[worker] = place(config, worker), slot

    def _remove_ended(self) -> list[int]:
        """Remove the workers that have ended. Return the slots of those that died."""
        vacant = []
        for worker in [id for id, (handle, _) in self._workers.items() if handle.ending.done()]:
            handle, slot = self._workers.pop(worker)
            if slot >= self._count.first and self._lacks_extension(handle):
                record_end(self._db, worker)
                continue
            ending = handle.ending.result()
            if record_end(self._db, worker):
                self._deaths = 0  # their cause is set aside
            if ending:
                self._endings.append(ending)
            else:
                vacant.append(slot)
        return vacant

    def _lacks_extension(self, added: WorkerHandle) -> bool:
        """Return whether an added worker could not load an extension, and then add no more."""
        if not isinstance(error := added.ending.exception(), ExtensionLoadError):
            return False
        log.warning(f"The crawl goes on without adding workers, because in a new one {error}")
        self._count = self._count._replace(most=self._count.first)
        return True

    def _count_death(self) -> None:
        pages = workers.committed_pages(self._db)
        self._deaths = 1 if pages > self._pages_at_death else self._deaths + 1
        self._pages_at_death = pages
        if self._deaths > MAX_DEATHS_IN_A_ROW * self._count.first:
            raise SpinragError(
                f"{self._deaths} workers in a row died before they had stored a page; is memory"
                " short? What was stored is safe"
            )

    def _kill_silent(self) -> None:
        """Kill the workers that have let their leases run out, as they may never end."""
        for worker in self._workers.keys() - self._liveness.living_workers(self._db):
            self._workers[worker][0].kill()

    def _needs_another(self) -> bool:
        if self._endings or len(self._workers) >= self._count.most:
            return False
        reports = workers.statuses(self._db)
        load = min((reports[id].load for id in self._workers.keys() & reports.keys()), default=0)
        if load <= BUSY_LOAD or workers.waiting_hosts(self._db) <= len(reports):
            return False
        queued = sum(t.count for t in urls.state_counts(self._db) if t.state is State.QUEUED)
        left = (self._config.options.max_pages or math.inf) - workers.committed_pages(self._db)
        return min(queued, left) >= WORTHWHILE_URLS

    def _stop_all(self) -> None:
        if not self._workers:
            return
        self._endings.append(StopReason.INTERRUPTED)
        for handle, _ in self._workers.values():
            handle.stop()
        try:
            while wait(self._futures(), POLL_SECONDS).not_done:  # an upload may take long
                self._kill_silent()
        finally:
            for handle, _ in self._workers.values():
                handle.kill()
        self._remove_ended()
