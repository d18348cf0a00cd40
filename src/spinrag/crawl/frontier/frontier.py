"""A worker's side of the frontier: results go to the store in batches, and jobs come back.

Every job comes from the store, even a link that was found a moment ago. So there is one queue,
the durable one, and memory holds only a bounded window on it.

The times kept here are by `time.monotonic()`. Only the due times of retries are wall-clock times.
"""

import asyncio
import math
import time
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import TypeVar

from spinrag.crawl.extension import QueueScorer
from spinrag.crawl.frontier.aims import Aim
from spinrag.crawl.frontier.host_quota import host_quota
from spinrag.crawl.hosts.host_queue import HostQueue
from spinrag.extensions.focus.scheduler import FocusScheduler
from spinrag.model.host import HostState, Lease, RobotsFile
from spinrag.model.job import DiscoveredLink, Job, JobKind, Listed, Rating
from spinrag.model.network.exchange import Exchange
from spinrag.model.network.response import Failure, Response
from spinrag.model.options import Options
from spinrag.model.seed import Seed
from spinrag.model.visit import Outcome
from spinrag.store import settings
from spinrag.store.archive.writer import ArchiveWriter
from spinrag.store.db.database import Database, Row
from spinrag.store.frontier import leases, queue, workers
from spinrag.store.frontier.liveness import LivenessMonitor
from spinrag.store.frontier.workers import QuotaRequest, RunStatus, WorkerStatus
from spinrag.store.write.batch import Batch
from spinrag.store.write.commit import committing

T = TypeVar("T")

BATCH_JOBS = 256
BATCH_BYTES = 4_000_000
BATCH_SECONDS = 0.5  # with the time that a commit takes, this bounds what a kill costs
BUFFER_JOBS = 256  # for one host,
ALL_BUFFERS_JOBS = 30_000  # unless there are so many hosts that they must share these
POLL_SECONDS = 1  # how soon a host's owner notices URLs that another worker queued
IDLE_POLL_SECONDS = 0.1  # and how soon a worker with nothing to do notices any
RENEWAL_SECONDS = leases.LEASE_SECONDS / 4
IDLE_SECONDS = 10  # a host with nothing to do is kept this long, as more links often follow
# In a ranked queue, a job that is drawn early misses what the pages before it teach.
RANKED_JOBS = 2
RANKED_SHARE = 0.05  # of the jobs done, without a delay: by then each page teaches less
STALL_SECONDS = 2  # past its delay, a host that starts no request holds up no others,
EXAMPLE_SECONDS = 20  # unless they have only begun, and it may have an example


@dataclass(slots=True)
class _Holding:
    host: HostQueue
    busy_at: float
    ask_at: float = 0.0
    """When the store may have jobs for it that it has not seen."""
    has_more: bool = True
    fed_at: float = 0.0
    """When it was last given jobs after it had none."""


@dataclass(slots=True)
class SyncResult:
    """What an exchange with the store brought."""

    leases: list[Lease] = field(default_factory=list)
    released: list[str] = field(default_factory=list)
    seeds: list[Seed] = field(default_factory=list)
    """Those that are new or have changed."""
    refills: dict[str, queue.Refill] = field(default_factory=dict)
    roster: RunStatus = field(default_factory=RunStatus)
    surplus: Sequence[str] = ()
    """The hosts that it should leave to other workers."""
    leased_until: float = 0.0
    has_work: bool = True
    awaits_uploads: bool = False
    woken: Collection[str] = ()


class Frontier:
    def __init__(
        self,
        db: Database,
        archive: ArchiveWriter,
        worker: int,
        max_hosts: int,
        aim: Aim,
        only: JobKind | None,
    ) -> None:
        """`only` is the one kind of job to draw."""
        self._db = db
        self._archive = archive
        self._only = only
        self._sieve = aim.sieve
        self._max_hosts = max_hosts
        self._thread = ThreadPoolExecutor(1, "spinrag-store")
        self._worker = worker
        self._liveness = LivenessMonitor()
        self._seeds_version = 0
        self._batch = Batch()
        self._unsaved: Callable[[], Sequence[Row]] = tuple
        self._holdings: dict[str, _Holding] = {}
        self._urgent = asyncio.Event()
        self._has_room = asyncio.Event()
        self._ranking: FocusScheduler | None = None
        self._delay = 0.0
        self._done = 0

    def close(self) -> None:
        self._thread.shutdown()

    @property
    def hosts(self) -> list[HostQueue]:
        return [holding.host for holding in self._holdings.values()]

    @property
    def has_unsaved_work(self) -> bool:
        return bool(self._batch.job_ids or self._batch.sightings or self._batch.seeds)

    def saves(self, unsaved: Callable[[], Sequence[Row]]) -> None:
        """Have every batch take along what the strategies have learnt from it."""
        self._unsaved = unsaved

    def follow(self, ranker: QueueScorer, options: Options) -> None:
        """Draw jobs a few at a time, the best of all hosts first."""
        if not self._only:
            self._ranking, self._delay = FocusScheduler(ranker), options.delay

    def rate(self, ratings: Sequence[Rating]) -> None:
        if self._ranking:
            self._batch.add_ratings(ratings)

    def hold(self, host: HostQueue) -> None:
        self._holdings[host.name] = _Holding(host, time.monotonic())
        self.hurry()

    def record(self, host: HostQueue, outcome: Outcome) -> None:
        self._batch.add_outcome(outcome)
        if not host.buffer or self._is_full(1):
            self.hurry()

    def sight(self, sighting: DiscoveredLink) -> None:
        self._batch.add_sighting(sighting)

    def describe(self, listing: Job, found: Sequence[Listed]) -> None:
        self._batch.add_items(listing, found)

    def hear(self, url: str, result: Response | Failure, asked_for_tls: bool) -> None:
        self._batch.contacts.hear(url, result, asked_for_tls)

    def save_robots(self, file: RobotsFile) -> None:
        self._batch.robots.append(file)

    def save_copy(self, exchange: Exchange) -> None:
        self._batch.add_exchange(replace(exchange, only_if_changed=True))

    def save_entries(self, sitemap: Job, urls: Sequence[str]) -> None:
        self._batch.entries[sitemap.id] = "\n".join(urls).encode()

    def date(self, url: str, modified: float) -> None:
        self._batch.dates[url] = modified

    def save_seed(self, seed: Seed) -> None:
        self._batch.seeds.append(seed)

    def taken_from(self, host: HostQueue) -> None:
        """Fetch more of a host's queue before its buffer runs dry."""
        if self._is_low(host) and self._holdings[host.name].ask_at <= time.monotonic():
            self.hurry()

    async def room(self) -> None:
        """Hold producers back when the store falls behind."""
        while self._is_full(2):
            self.hurry()
            self._has_room.clear()
            await self._has_room.wait()

    def hurry(self) -> None:
        self._urgent.set()

    async def until_exchange_is_due(self, waits_for: int) -> None:
        """If it `waits_for` others to find it work, it asks less often the more there are."""
        with suppress(TimeoutError):
            async with asyncio.timeout(
                min(IDLE_POLL_SECONDS * waits_for, POLL_SECONDS) or BATCH_SECONDS
            ):
                await self._urgent.wait()

    def _is_full(self, batches: int) -> bool:
        batch = self._batch
        return len(batch.job_ids) >= batches * BATCH_JOBS or batch.size >= batches * BATCH_BYTES

    @property
    def _buffer_jobs(self) -> int:
        jobs = min(BUFFER_JOBS, max(8, ALL_BUFFERS_JOBS // (len(self._holdings) or 1)))
        if self._ranking:
            return min(jobs, RANKED_JOBS + (0 if self._delay else int(RANKED_SHARE * self._done)))
        return jobs

    def _is_low(self, host: HostQueue) -> bool:
        return len(host.buffer) <= self._buffer_jobs // 2

    async def in_store(self, work: Callable[[Database], T]) -> T:
        """Use the store without stalling the event loop."""
        return await asyncio.wrap_future(self._thread.submit(work, self._db))

    async def at_length(self, work: Callable[[Database], T]) -> T:
        """As `in_store`, for work that may take longer than a lease lasts."""
        task = asyncio.ensure_future(self.in_store(work))
        while (await asyncio.wait([task], timeout=RENEWAL_SECONDS))[1]:
            await asyncio.to_thread(self._renew_aside)
        return task.result()

    def _renew_aside(self) -> None:
        with self._db.another() as db:
            leases.renew(db, self._worker, db.now())

    async def seal(self) -> None:
        await self.at_length(lambda _: self._archive.seal())

    async def exchange(self, report: WorkerStatus, claim: QuotaRequest) -> SyncResult:
        """Commit the batch, give up idle hosts, lease new ones, and refill the buffers."""
        now = time.monotonic()
        batch, states = self._take_batch()
        idle = self._drop_idle(now)
        hungry = {
            name: (list(holding.host.held), self._buffer_jobs - len(holding.host.buffer))
            for name, holding in self._holdings.items()
            if holding.ask_at <= now and self._is_low(holding.host) and not holding.host.is_closed
        }
        vacancies = self._max_hosts - len(self._holdings)
        leaders = self._leaders(now) if self._ranking else []
        self._done += len(batch.job_ids)

        def in_store(db: Database) -> SyncResult:
            news, bar, drawn = SyncResult(released=idle), math.inf, set(hungry)
            with committing(db, self._archive, batch, states):
                renewed_at = time.monotonic()
                leases.renew(db, self._worker, db.now())
                news.awaits_uploads = self._archive.awaits_others(db)
                news.woken = self._sieve(db, batch.hosts | hungry.keys(), time.monotonic())
                leases.release(db, idle)
                news.leased_until = renewed_at + leases.LEASE_SECONDS - leases.MARGIN_SECONDS
                news.roster = workers.check_in(db, self._worker, report, claim)
                room, news.surplus = host_quota(db, self._worker, news.roster, report, vacancies)
                for silent in self._liveness.silent_workers(db):
                    leases.unregister(db, silent, db.now())
                news.leases = leases.take(db, self._worker, room, self._only)
                if self._ranking:
                    wanted = {name: len(held) + limit for name, (held, limit) in hungry.items()}
                    leaders.extend(lease.state.name for lease in news.leases)
                    bar, drawn = self._ranking.renew(db, wanted, leaders, len(batch.job_ids))
                news.has_work = queue.has_work(db, self._only)
            for name in drawn:
                held, limit = hungry[name]
                refill = queue.refill(db, name, held, limit, time.time(), self._only, bar)
                news.refills[name] = refill
            if (version := settings.seeds_version(db)) != self._seeds_version:
                news.seeds = settings.load_seeds(db, self._seeds_version)
                self._seeds_version = version
            return news

        news = await self.in_store(in_store)
        for name, refill in news.refills.items():
            holding = self._holdings[name]
            holding.has_more = refill.next_due is not None
            holding.ask_at = now + POLL_SECONDS
            if refill.next_due is not None:
                due_at = time.monotonic() + refill.next_due - time.time()
                holding.ask_at = min(holding.ask_at, due_at)
            if not holding.host.held:
                holding.fed_at = now
            if not holding.host.is_closed:
                holding.host.supply(refill.jobs)
        for name in self._holdings.keys() & news.woken:
            self._holdings[name].ask_at, self._holdings[name].has_more = 0.0, True
            self.hurry()
        for name in self._holdings.keys() & news.surplus:
            self._holdings[name].host.close()
        return news

    def _leaders(self, now: float) -> list[str]:
        """The hosts that get on with their work, so that worse links may wait for theirs."""
        patience = self._delay + (STALL_SECONDS if self._done else EXAMPLE_SECONDS)
        return [
            name
            for name, holding in self._holdings.items()
            if not (host := holding.host).parked
            and not (host.held and now - max(holding.fed_at, host.pace.last_start) > patience)
        ]

    async def finish(self, claim: QuotaRequest) -> None:
        """Commit what is left, and free the hosts for other workers."""
        batch, _ = self._take_batch()
        states = [host.state for host in self.hosts]

        def in_store(db: Database) -> None:
            with committing(db, self._archive, batch, states):
                leases.renew(db, self._worker, db.now())
                workers.check_in(db, self._worker, WorkerStatus(), claim)
                leases.release_all(db, self._worker)

        await self.in_store(in_store)
        await self.seal()

    async def abandon(self) -> None:
        """After a batch broke off."""
        states = [host.state for host in self.hosts]

        def in_store(db: Database) -> None:
            with db.transaction():
                leases.prolong_rests(db, self._worker, states)

        await self.in_store(in_store)

    def _take_batch(self) -> tuple[Batch, list[HostState]]:
        batch, self._batch = self._batch, Batch()
        batch.learnt = self._unsaved()
        self._urgent.clear()
        self._has_room.set()
        done, states = batch.job_ids, []
        for name, holding in self._holdings.items():
            if name in batch.hosts or holding.host.is_closed:
                holding.host.held -= done
                holding.ask_at, holding.has_more = 0.0, True
                states.append(holding.host.state)
        return batch, states

    def _drop_idle(self, now: float) -> list[str]:
        is_crowded = len(self._holdings) >= self._max_hosts
        idle = []
        for name, holding in self._holdings.items():
            host = holding.host
            if host.in_flight or (not host.is_closed and (host.held or holding.has_more)):
                holding.busy_at = now
            elif is_crowded or host.is_closed or now - holding.busy_at > IDLE_SECONDS:
                idle.append(name)
        for name in idle:
            del self._holdings[name]
        return idle
