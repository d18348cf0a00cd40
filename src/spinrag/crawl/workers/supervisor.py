"""The workers on this machine: how many there are, and a new one for each that dies."""

import logging
import math
import threading
import time
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import replace
from typing import NamedTuple

from spinrag.crawl.workers.config import StopReason, WorkerConfig, ending_of_all
from spinrag.crawl.workers.handles import ProcessWorker, ThreadWorker, WorkerHandle
from spinrag.extensions.backlinks.extension import Backlinks
from spinrag.model.errors import SpinragError
from spinrag.model.options import MAX_WORKERS, Options, flag
from spinrag.model.text import count
from spinrag.model.verdict import State
from spinrag.store import settings
from spinrag.store.db.database import Database, with_retry
from spinrag.store.frontier import leases, requeue, workers
from spinrag.store.frontier.in_flight import recover_in_flight
from spinrag.store.frontier.liveness import LivenessMonitor
from spinrag.store.read import urls
from spinrag.store.write import extension_state
from spinrag.system.process import cores

log = logging.getLogger("spinrag")

POLL_SECONDS = 0.1
MAX_DEFAULT_WORKERS = 8  # one store, and one indexer, keep up with no more
BUSY_LOAD = 0.5
# The last core is the indexer's, unless the workers still have a core each when it is well away.
LAST_CORE_LOAD = 0.9
LAST_CORE_SECONDS = 3
WORTHWHILE_URLS = 500  # in the queue: fewer are done before another process has started
WORKER_CONNECTIONS = 3  # to the store: its own, its crew's on Ray, and one for an upload
OWN_CONNECTIONS = 2  # the indexer's
MAX_FRUITLESS_DEATHS = 12  # more than one page can cause before it is set aside

_ALONE = ("topic", "like", "forms", "render", "render_all", "survey")
"""These learn from all hosts at once, or fetch from hosts that they have not leased."""


class WorkerCount(NamedTuple):
    first: int
    most: int


def needs_one_worker(db: Database, options: Options) -> str | None:
    """The option that does, if any."""
    if any(seed.options.ascend for seed in settings.load_seeds(db)):
        return "ascend"
    if extension_state.has_any(db, Backlinks.name):
        return "backlinks"
    return next((name for name in _ALONE if getattr(options, name)), None)


def room_for_workers(db: Database) -> int:
    room = (db.spare_connections() - OWN_CONNECTIONS) / WORKER_CONNECTIONS
    return int(max(1, min(room, MAX_WORKERS)))


def size_for(db: Database, order: WorkerConfig) -> WorkerCount:
    options = order.options
    if order.mission.is_witness:
        return WorkerCount(1, 1)
    needs_one = needs_one_worker(db, options)
    if needs_one and (options.workers or 1) > 1:
        log.warning(f"{flag(needs_one)} needs all hosts in one hand: this run has one worker.")
    if needs_one or (options.credentials and not options.workers):  # cookies stay with a worker
        return WorkerCount(1, 1)
    room = room_for_workers(db)
    if not options.workers:
        return WorkerCount(1, min(cores(), MAX_DEFAULT_WORKERS, room))
    if options.workers > room:
        raise SpinragError(
            f"the database has connections left for {count(room, 'worker')}, not"
            f" {options.workers}: give fewer --workers, or raise its max_connections"
        )
    return WorkerCount(options.workers, options.workers)


def blame(db: Database, worker: int | None) -> int:
    """Dismiss a worker that has ended, or with None see to all that have, in this folder.

    Counts the pages that are set aside for killing them.
    """
    wreckage = recover_in_flight(db.folder, worker)

    def record() -> int:
        with db.transaction():
            if worker:
                leases.unregister(db, worker, db.now())
            return requeue.record_crashes(db, wreckage, time.time())

    return with_retry(record)


def work_here(db: Database, order: WorkerConfig, stop: threading.Event) -> StopReason:
    return WorkerSupervisor(db, order, size_for(db, order)).run(stop)


class WorkerSupervisor:
    def __init__(self, db: Database, order: WorkerConfig, size: WorkerCount) -> None:
        self._db = db
        self._size = size
        self._order = order
        self._hands: dict[int, tuple[WorkerHandle, int]] = {}
        """By their ids in the store, each with its seat. One that dies leaves that to the next."""
        self._endings: list[StopReason] = []
        self._liveness = LivenessMonitor()
        self._saturated_since = time.monotonic()
        self._deaths = self._pages_at_death = 0

    def run(self, stop: threading.Event) -> StopReason:
        try:
            for seat in range(self._size.first):
                self._hire(seat)
            while self._hands and not stop.is_set():
                wait(self._futures(), POLL_SECONDS, FIRST_COMPLETED)
                self._kill_silent()  # first, as one of them may hold the store's lock
                for seat in self._dismiss_ended():
                    self._count_death()
                    self._hire(seat)
                if self._needs_another():
                    self._hire(len(self._hands))
        finally:
            self._wind_down()
        return ending_of_all(self._endings)

    def _futures(self) -> list[Future[StopReason | None]]:
        return [hand.ending for hand, _ in self._hands.values()]

    def _hire(self, seat: int) -> None:
        worker = leases.register(self._db, self._db.now())
        place = ThreadWorker if seat == 0 and self._size.first == 1 else ProcessWorker
        order = replace(self._order, has_last_word=False) if seat else self._order
        self._hands[worker] = place(order, worker), seat

    def _dismiss_ended(self) -> list[int]:
        """Gives the seats of those that died."""
        vacant = []
        for worker in [id for id, (hand, _) in self._hands.items() if hand.ending.done()]:
            hand, seat = self._hands.pop(worker)
            ending = hand.ending.result()
            if blame(self._db, worker):
                self._deaths = 0  # their cause is set aside
            if ending:
                self._endings.append(ending)
            else:
                vacant.append(seat)
        return vacant

    def _count_death(self) -> None:
        pages = workers.pages(self._db)
        self._deaths = 1 if pages > self._pages_at_death else self._deaths + 1
        self._pages_at_death = pages
        if self._deaths > MAX_FRUITLESS_DEATHS * self._size.first:
            raise SpinragError(
                f"{self._deaths} workers in a row died before they had stored a page; is memory"
                " short? What was stored is safe"
            )

    def _kill_silent(self) -> None:
        """One that has let its lease run out may never end by itself."""
        for worker in self._hands.keys() - self._liveness.living_workers(self._db):
            self._hands[worker][0].kill()

    def _needs_another(self) -> bool:
        if self._endings or len(self._hands) >= self._size.most:
            return False
        reports = workers.reports(self._db)
        load = min((reports[id].load for id in self._hands.keys() & reports.keys()), default=0)
        if load < LAST_CORE_LOAD:
            self._saturated_since = time.monotonic()
        is_saturated = time.monotonic() - self._saturated_since > LAST_CORE_SECONDS
        needs_last_core = len(self._hands) + 1 == cores() and not self._order.options.links_only
        if not (is_saturated if needs_last_core else load > BUSY_LOAD):
            return False
        if workers.waiting_hosts(self._db) <= len(reports):
            return False
        queued = sum(t.count for t in urls.tallies(self._db) if t.state is State.QUEUED)
        left = (self._order.options.max_pages or math.inf) - workers.pages(self._db)
        return min(queued, left) >= WORTHWHILE_URLS

    def _wind_down(self) -> None:
        if not self._hands:
            return
        self._endings.append(StopReason.INTERRUPTED)
        for hand, _ in self._hands.values():
            hand.stop()
        try:
            while wait(self._futures(), POLL_SECONDS).not_done:  # an upload may take long
                self._kill_silent()
        finally:
            for hand, _ in self._hands.values():
                hand.kill()
        self._dismiss_ended()
