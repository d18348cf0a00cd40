"""A worker's side of the frontier: results go to the store in batches, and jobs come back.

Every job comes from the store, even a link that was found a moment ago. So there is one queue,
the durable one, and memory holds only a bounded part of it.

The times kept here are by `time.monotonic()`. Only the due times of retries are wall-clock times.
"""

import asyncio
import math
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import TypeVar

from spinrag.crawl.frontier.scheduler import Scheduler
from spinrag.crawl.frontier.sync import StoreSync, SyncRequest, SyncResult
from spinrag.crawl.hosts.host_queue import HostQueue
from spinrag.model.host import HostState
from spinrag.model.job import DiscoveredLink
from spinrag.model.network.exchange import Exchange
from spinrag.model.visit import Outcome
from spinrag.store.db.database import Database, Row
from spinrag.store.frontier.leases import LEASE_SECONDS
from spinrag.store.frontier.queue import RefillRequest
from spinrag.store.frontier.workers import QuotaRequest, WorkerStatus
from spinrag.store.write.batch import Batch

T = TypeVar("T")

BATCH_JOBS = 256
BATCH_BYTES = 4_000_000
BATCH_SECONDS = 0.5  # with the time that a commit takes, this bounds what a kill costs
BUFFER_JOBS = 256  # for one host,
ALL_BUFFERS_JOBS = 30_000  # unless there are so many hosts that they must share these
LINKS_AT_A_TIME = 1_000  # of a sitemap, between which other hosts get their turn
POLL_SECONDS = 1  # how soon a host's owner notices URLs that another worker queued
IDLE_POLL_SECONDS = 0.1  # and how soon a worker with nothing to do notices any
RENEWAL_SECONDS = LEASE_SECONDS / 4
IDLE_SECONDS = 10  # a host with nothing to do is kept this long, as more links often follow


@dataclass(slots=True)
class _LeasedHost:
    host: HostQueue
    busy_at: float
    refill_at: float = 0.0
    """When the store may have jobs for the host that the worker has not seen."""
    has_more: bool = True

    def expect_jobs(self) -> None:
        self.refill_at, self.has_more = 0.0, True


class Frontier:
    """Collects a worker's results for the next commit, and fills the queues of its hosts."""

    def __init__(self, store: StoreSync, max_hosts: int) -> None:
        self.batch = Batch()
        """What will be written by the next commit."""
        self.scheduler = Scheduler()
        self.checkpoint: Callable[[], Sequence[Row]] = tuple
        """Returns the state of the extensions, which each batch takes along."""
        self._store = store
        self._max_hosts = max_hosts
        self._thread = ThreadPoolExecutor(1, "spinrag-store")
        self._leased: dict[str, _LeasedHost] = {}
        self._sync_requested = asyncio.Event()
        self._has_room = asyncio.Event()
        self._visits_allowed = math.inf
        """How many visits the batch may have before the consumer of a stream must catch up."""
        self._consumer_caught_up = asyncio.Event()

    def close(self) -> None:
        self._thread.shutdown()

    @property
    def hosts(self) -> list[HostQueue]:
        return [leased.host for leased in self._leased.values()]

    @property
    def has_unsaved_work(self) -> bool:
        return bool(self.batch.job_ids or self.batch.links or self.batch.seeds)

    def add_host(self, host: HostQueue) -> None:
        self._leased[host.name] = _LeasedHost(host, time.monotonic())
        self.request_sync()

    def add_outcome(self, host: HostQueue, outcome: Outcome) -> None:
        self.batch.add_outcome(outcome)
        if not host.has_next_job or self._is_full(1):
            self.request_sync()

    def add_links(self, links: Iterable[DiscoveredLink]) -> None:
        for link in links:
            self.batch.add_link(link)

    async def add_many_links(self, links: Iterable[DiscoveredLink]) -> None:
        """Add links that may be too many for one batch."""
        rest = iter(links)
        while some := list(islice(rest, LINKS_AT_A_TIME)):
            self.add_links(some)
            await asyncio.sleep(0)
            await self.wait_for_room()

    def add_exchange(self, exchange: Exchange) -> None:
        """Archive a response that belongs to no job, such as robots.txt, if it has changed."""
        self.batch.add_exchange(replace(exchange, only_if_changed=True))

    def on_job_taken(self, host: HostQueue) -> None:
        """Ask for more of a host's queue before its buffer is empty."""
        if self._is_low(host) and self._leased[host.name].refill_at <= time.monotonic():
            self.request_sync()

    async def wait_for_room(self) -> None:
        """Wait while the store is far behind."""
        while self._is_full(2):
            self.request_sync()
            self._has_room.clear()
            await self._has_room.wait()

    async def wait_for_consumer(self) -> None:
        """Wait while the consumer of a stream is far behind. The syncs go on, and renew leases."""
        while len(self.batch.visits) >= self._visits_allowed:
            if self.batch.visits:
                self.request_sync()
            self._consumer_caught_up.clear()
            await self._consumer_caught_up.wait()

    def request_sync(self) -> None:
        self._sync_requested.set()

    def request_refill(self) -> None:
        """Look for jobs of all hosts at once, as some were queued outside a batch."""
        for leased in self._leased.values():
            leased.expect_jobs()
        self.request_sync()

    async def wait_until_sync_is_due(self, waiting_for: int) -> None:
        """An idle worker that is `waiting_for` others polls less often, the more there are."""
        seconds = min(IDLE_POLL_SECONDS * waiting_for, POLL_SECONDS) or BATCH_SECONDS
        if self._visits_allowed <= len(self.batch.visits):
            seconds = IDLE_POLL_SECONDS
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._sync_requested.wait()

    async def in_store(self, work: Callable[[Database], T]) -> T:
        """Use the store without blocking the event loop."""
        return await asyncio.wrap_future(self._thread.submit(work, self._store.db))

    async def in_store_renewing(self, work: Callable[[Database], T]) -> T:
        """Do the same as `in_store`, for work that may take longer than a lease lasts."""
        task = asyncio.ensure_future(self.in_store(work))
        while (await asyncio.wait([task], timeout=RENEWAL_SECONDS))[1]:
            await asyncio.to_thread(self._store.renew_from_another_thread)
        return task.result()

    async def rotate_archive(self) -> None:
        await self.in_store_renewing(lambda _: self._store.archive.rotate())

    async def sync(self, status: WorkerStatus, quota: QuotaRequest) -> SyncResult:
        """Commit the batch, give up idle hosts, lease new ones, and refill the buffers."""
        now = time.monotonic()
        batch, states = self._take_batch()
        self._visits_allowed -= len(batch.visits)
        idle = self._drop_idle_hosts(now)
        request = SyncRequest(
            batch=batch,
            states=states,
            status=status,
            quota=quota,
            hosts=self.hosts,
            idle=idle,
            refills=self._refills_due(now),
            vacancies=self._max_hosts - len(self._leased),
        )
        result = await self.in_store(lambda _: self._store.run(request, self.scheduler))
        self._visits_allowed = result.room
        if result.room:
            self._consumer_caught_up.set()
        for name, refill in result.refills.items():
            leased = self._leased[name]
            leased.has_more = refill.next_due is not None
            leased.refill_at = now + POLL_SECONDS
            if refill.next_due is not None:
                due_at = time.monotonic() + refill.next_due - time.time()
                leased.refill_at = min(leased.refill_at, due_at)
            leased.host.add_jobs(refill.jobs)
        for name in self._leased.keys() & result.woken:
            self._leased[name].expect_jobs()
            self.request_sync()
        for name in self._leased.keys() & result.surplus:
            self._leased[name].host.close()
        return result

    async def finish(self, quota: QuotaRequest) -> None:
        batch, states = self._take_batch()[0], [host.state for host in self.hosts]
        await self.in_store(lambda _: self._store.finish(batch, states, quota))
        await self.rotate_archive()

    async def abandon(self) -> None:
        """After a commit was lost, save only the pauses that hosts have asked for."""
        states = [host.state for host in self.hosts]
        await self.in_store(lambda _: self._store.save_pauses(states))

    def _is_full(self, batches: int) -> bool:
        batch = self.batch
        return len(batch.job_ids) >= batches * BATCH_JOBS or batch.size >= batches * BATCH_BYTES

    @property
    def buffer_size(self) -> int:
        usual = min(BUFFER_JOBS, max(8, ALL_BUFFERS_JOBS // (len(self._leased) or 1)))
        return usual if self._store.only else self.scheduler.buffer_size(usual)

    def _is_low(self, host: HostQueue) -> bool:
        return len(host.buffer) <= self.buffer_size // 2

    def _refills_due(self, now: float) -> dict[str, RefillRequest]:
        hosts = (leased.host for leased in self._leased.values() if leased.refill_at <= now)
        return {
            host.name: RefillRequest(list(host.held), self.buffer_size - len(host.buffer))
            for host in hosts
            if self._is_low(host) and not host.is_closed
        }

    def _take_batch(self) -> tuple[Batch, list[HostState]]:
        """Start a new batch. Return the old one, and the states of the hosts that it touches."""
        self.batch.extension_state = self.checkpoint()
        batch, self.batch = self.batch, Batch()
        self._sync_requested.clear()
        self._has_room.set()
        states = []
        for name, leased in self._leased.items():
            if name in batch.hosts or leased.host.is_closed:
                leased.host.held -= batch.job_ids
                leased.expect_jobs()
                states.append(leased.host.state)
        return batch, states

    def _drop_idle_hosts(self, now: float) -> list[str]:
        is_crowded = len(self._leased) >= self._max_hosts
        idle = []
        for name, leased in self._leased.items():
            host = leased.host
            if host.is_in_use or (not host.is_closed and (host.held or leased.has_more)):
                leased.busy_at = now
            elif is_crowded or host.is_closed or now - leased.busy_at > IDLE_SECONDS:
                idle.append(name)
        for name in idle:
            del self._leased[name]
        return idle
