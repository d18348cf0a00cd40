"""Keeping a host's pace when the pages of several workers load files from it.

Under --render a worker needs the *request lease* of a host for every request to it, also if it owns
that host. One worker holds it at a time, so the host's throttle works as it does with one worker.
The holder passes the lease on when another worker waits for it, together with the host's pace.
"""

import asyncio
import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from spinrag.crawl.frontier.frontier import Frontier
from spinrag.crawl.hosts.host_queue import HostQueue
from spinrag.extensions.render import queries
from spinrag.extensions.render.queries import HostPace
from spinrag.store.db.database import Database, with_retry

POLL_SECONDS = 0.05  # This applies while any worker waits for a lease, or lately did.
QUIET_POLL_SECONDS = 0.25
MIN_HOLD_SECONDS = 0.05  # This starts when the host is ready, so each holder can make a request.
IDLE_SECONDS = 10  # A lease that is not used for this long is given up.


@dataclass(slots=True)
class _HeldLease:
    host: HostQueue
    kept_until: float
    is_wanted: bool = False
    """Whether another worker waits for it."""

    @property
    def is_ending(self) -> bool:
        return self.is_wanted and time.monotonic() >= self.kept_until

    @property
    def is_over(self) -> bool:
        """A pause that the host has asked for ends a lease too, so that a kill cannot lose it."""
        now, throttle = time.monotonic(), self.host.throttle
        is_idle = now > max(self.kept_until, throttle.ready_at) + IDLE_SECONDS
        has_new_pause = throttle.back_off_until > max(now, self.kept_until)
        is_paused = has_new_pause or throttle.is_too_long_to_wait(now)
        return not self.host.in_flight and (self.is_ending or is_idle or is_paused)


class RequestLeases:
    """The request leases that one worker holds or waits for."""

    def __init__(self, frontier: Frontier, worker: int) -> None:
        self._frontier = frontier
        self._worker = worker
        self._held: dict[str, _HeldLease] = {}
        self._waiting: set[HostQueue] = set()
        self._has_new_waiter = asyncio.Event()
        self._contended_until = 0.0

    def may_request(self, host: HostQueue) -> bool:
        """Return whether a request may start. If not, ask for the lease, and wake the host then."""
        lease = self._held.get(host.name)
        if lease and lease.host is host and not lease.is_ending:
            return True
        if lease:
            lease.is_wanted = True
        if host not in self._waiting:
            self._waiting.add(host)
            self._has_new_waiter.set()
        return False

    async def run(self) -> None:
        """Take and pass on leases, until this is cancelled."""
        while True:
            is_contended = self._waiting or time.monotonic() < self._contended_until
            with suppress(TimeoutError):
                async with asyncio.timeout(POLL_SECONDS if is_contended else QUIET_POLL_SECONDS):
                    await self._has_new_waiter.wait()
            self._has_new_waiter.clear()
            if self._held:
                await self._notice_other_waiters()
            await self._exchange([name for name, lease in self._held.items() if lease.is_over])

    async def release_all(self) -> None:
        self._waiting.clear()
        await self._exchange(list(self._held))
        await self._frontier.in_store(partial(queries.stop_waiting, worker=self._worker))

    async def _notice_other_waiters(self) -> None:
        wanted = await self._frontier.in_store(partial(queries.wanted_leases, worker=self._worker))
        for name in self._held.keys() & wanted:
            self._held[name].is_wanted = True
            self._contended_until = time.monotonic() + IDLE_SECONDS

    async def _exchange(self, over: Sequence[str]) -> None:
        released = [_pace_of(self._held.pop(name).host) for name in over]
        asked = {host.name: host for host in self._waiting if host.name not in self._held}
        if released or asked:
            exchange = partial(self._exchange_in_store, released=released, asked=asked.keys())
            for pace in await self._frontier.in_store(exchange):
                self._hold(asked[pace.state.name], pace)

    def _exchange_in_store(
        self, db: Database, released: Sequence[HostPace], asked: Collection[str]
    ) -> list[HostPace]:
        return with_retry(lambda: queries.exchange_leases(db, self._worker, released, asked))

    def _hold(self, host: HostQueue, pace: HostPace) -> None:
        throttle = host.throttle
        throttle.on_sent(pace.state.last_start)
        throttle.back_off(0, pace.state.rest_until)
        throttle.restore_slowdown(pace.state.slowdown)
        throttle.crawl_delay = max(throttle.crawl_delay, pace.crawl_delay)
        kept_until = max(time.monotonic(), throttle.ready_at) + MIN_HOLD_SECONDS
        self._held[host.name] = _HeldLease(host, kept_until)
        self._waiting.discard(host)
        host.changed.set()


def _pace_of(host: HostQueue) -> HostPace:
    return HostPace(host.state, host.throttle.crawl_delay)
