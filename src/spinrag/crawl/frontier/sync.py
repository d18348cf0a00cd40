"""One exchange between a worker and the store. It runs on the store's thread."""

import math
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from spinrag.crawl.frontier.scheduler import Demand, HostChoice, Scheduler
from spinrag.crawl.hosts.host_queue import HostQueue
from spinrag.model.host import HostState, Lease
from spinrag.model.job import JobKind
from spinrag.model.seed import Seed
from spinrag.store import settings
from spinrag.store.archive.writer import ArchiveWriter
from spinrag.store.db.database import Database
from spinrag.store.frontier import leases, queue, workers
from spinrag.store.frontier.liveness import LivenessMonitor
from spinrag.store.frontier.queue import RefillRequest
from spinrag.store.frontier.workers import QuotaRequest, RunStatus, WorkerStatus
from spinrag.store.write.batch import Batch
from spinrag.store.write.commit import committing
from spinrag.store.write.host_access import HostOwner

LEASED_AT_ONCE = 200  # as many hosts as a worker has connections
FULL_LOAD = 0.95  # at which a worker takes no more hosts
TOLERATED_SHARE = 1.1  # of a fair share of the hosts, since one that moves loses its connections
WATCH_SECONDS = 0.5  # between looks at the other workers' heartbeats


@dataclass(frozen=True, slots=True, kw_only=True)
class SyncRequest:
    batch: Batch
    states: Sequence[HostState]
    status: WorkerStatus
    quota: QuotaRequest
    hosts: Sequence[HostQueue]
    idle: Sequence[str]
    """The hosts whose leases the worker gives up."""
    refills: Mapping[str, RefillRequest]
    vacancies: int
    """How many more hosts the worker has room for."""


@dataclass(slots=True)
class SyncResult:
    released: Sequence[str]
    leases: Sequence[Lease] = ()
    leased_until: float = 0.0
    surplus: Sequence[str] = ()
    """The hosts that the worker should leave to others."""
    woken: Collection[str] = ()
    """The hosts that the scheduler or another worker has given work."""
    refills: dict[str, queue.Refill] = field(default_factory=dict)
    seeds: Sequence[Seed] = ()
    """The seeds that are new or have changed."""
    run: RunStatus = field(default_factory=RunStatus)
    has_work: bool = True
    awaits_uploads: bool = False
    room: float = math.inf
    """The worker's share of the pages that may be stored before the crawl has to pause."""


class StoreSync:
    """Commits a batch, renews and exchanges leases, and takes the next jobs from the queue."""

    def __init__(
        self,
        db: Database,
        archive: ArchiveWriter,
        worker: int,
        only: JobKind | None,
        room: Callable[[Database], float],
    ) -> None:
        """With `only`, no other kind of job is taken, and the scheduler chooses nothing."""
        self.db = db
        self.archive = archive
        self.worker = worker
        self.only = only
        self._room = room
        self._liveness = LivenessMonitor()
        self._watched_at = -math.inf
        self._seeds_version = 0

    def run(self, request: SyncRequest, scheduler: Scheduler) -> SyncResult:
        db, result = self.db, SyncResult(request.idle)
        self._unregister_silent_workers()
        choice = self._commit(request, scheduler, result)
        granted = workers.grant_pages(db, self.worker, result.run, request.quota)
        result.run = replace(result.run, granted=granted)
        result.awaits_uploads = self.archive.has_pending_uploads(db)
        result.room = self._room(db) / result.run.workers
        chosen = {name: request.refills[name] for name in choice.hosts}
        result.refills = queue.refill(db, chosen, time.time(), self.only, choice.threshold)
        has_jobs = any(refill.jobs for refill in result.refills.values())
        result.has_work = has_jobs or queue.has_work(db, self.only)
        if (version := settings.seeds_version(db)) != self._seeds_version:
            result.seeds = settings.load_seeds(db, self._seeds_version)
            self._seeds_version = version
        return result

    def _commit(self, request: SyncRequest, scheduler: Scheduler, result: SyncResult) -> HostChoice:
        db, batch = self.db, request.batch
        batch.is_exclusive |= scheduler.is_exclusive
        owner = HostOwner(self.worker, [*(host.name for host in request.hosts), *request.idle])
        with committing(db, self.archive, batch, request.states, owner) as linked:
            result.leased_until = time.monotonic() + leases.LEASE_SECONDS - leases.MARGIN_SECONDS
            leases.renew(db, self.worker, db.now())
            scheduled = scheduler.after_commit(db, batch.hosts | request.refills.keys())
            result.woken = {*scheduled, *linked}
            self._exchange_leases(request, result)
            wanted = {name: len(held) + limit for name, (held, limit) in request.refills.items()}
            leased = [lease.state.name for lease in result.leases]
            demand = Demand(wanted, request.hosts, leased, len(batch.job_ids))
            return HostChoice(wanted.keys()) if self.only else scheduler.choose(db, demand)

    def _exchange_leases(self, request: SyncRequest, result: SyncResult) -> None:
        """Release the idle hosts, and lease more up to this worker's share of them."""
        db, status, room = self.db, request.status, request.vacancies
        leases.release(db, request.idle)
        workers.record_status(db, self.worker, status, request.quota)
        result.run = run = workers.run_status(db, self.worker)
        if run.workers != 1:
            if run.owned > run.share * TOLERATED_SHARE:
                result.surplus = sorted(leases.owned_hosts(db, self.worker))[run.share :]
            is_full = status.load > FULL_LOAD and status.hosts >= LEASED_AT_ONCE
            room = 0 if is_full else min(run.share - run.owned, LEASED_AT_ONCE, room)
        if room > 0:
            result.leases = leases.acquire(db, self.worker, room, self.only)

    def _unregister_silent_workers(self) -> None:
        db = self.db
        if time.monotonic() - self._watched_at < WATCH_SECONDS:
            return
        self._watched_at = time.monotonic()
        if self._liveness.silent_workers(db) - {self.worker}:
            with db.transaction():  # one may have been committing, so they are looked at again
                for silent in self._liveness.silent_workers(db) - {self.worker}:
                    leases.unregister(db, silent, db.now())

    def finish(self, batch: Batch, states: Sequence[HostState], quota: QuotaRequest) -> None:
        """Commit the last batch, and free the hosts for other workers."""
        db = self.db
        with committing(db, self.archive, batch, states):
            leases.renew(db, self.worker, db.now())
            workers.record_status(db, self.worker, WorkerStatus(), quota)
            leases.release_all(db, self.worker)

    def save_pauses(self, states: Sequence[HostState]) -> None:
        with self.db.transaction():
            leases.save_back_offs(self.db, self.worker, states)

    def renew_from_another_thread(self) -> None:
        with self.db.another() as db:
            leases.renew(db, self.worker, db.now())
