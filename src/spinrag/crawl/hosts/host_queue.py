"""A leased host: the head of its queue, and the gate that its requests pass."""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Sequence

from spinrag.crawl.hosts.connection_limits import ConnectionLimits, ConnectionSlot
from spinrag.model.host import HostState, Lease
from spinrag.model.job import Job
from spinrag.model.network.response import Failure, Response
from spinrag.model.options import Options
from spinrag.model.text import duration
from spinrag.model.verdict import Reason, State, Verdict
from spinrag.policy.politeness.backoff import OUTAGE_SECONDS, Backoff
from spinrag.policy.politeness.throttle import MAX_WAIT_SECONDS, Throttle, retry_after
from spinrag.policy.traps.pattern_stats import HostPatternStats

SAMPLES = 300  # pages that a later run reads again, so as not to take their like for new
RENEWAL_POLL_SECONDS = 0.05
MAX_ERRORS_IN_A_ROW = 100  # on different URLs: by then it is the server, not the pages


class HostSuspendedError(Exception):
    """The host gets no more requests from this worker."""


class HostQueue:
    """Invariant: every job in `held` is still queued in the store, so a crash loses none."""

    def __init__(self, lease: Lease, options: Options, slots: ConnectionLimits) -> None:
        state = lease.state
        self.name = state.name
        self.pace = Throttle(options.delay, options.per_host, state.last_start, state.rest_until)
        self.take_up(lease)
        self.parked = state.parked
        self.is_closed = bool(state.parked)
        """Whether this worker starts no more requests to it."""
        self.note = ""
        """Why it is resting."""
        self.buffer: deque[Job] = deque()
        self.held: set[int] = set()
        """The jobs that are buffered, being fetched, or done and not yet committed."""
        self._slots = slots
        self._address = ""
        self.in_flight = 0
        self._errors_in_a_row = 0
        self._refusals = Backoff()
        self._urgent = 0
        self._unsent: object = None
        self._changed = asyncio.Event()

    def take_up(self, lease: Lease) -> None:
        """A browser may have been here before the lease, so the pace goes on as it is."""
        state = lease.state
        self.robots_files = {file.origin: file for file in lease.robots}
        self.ledger = HostPatternStats.parse(state.ledger)
        self.samples = deque(state.samples, maxlen=SAMPLES)
        self.recalled = lease.samples
        self.pace.started(state.last_start)
        self.pace.rest(0, state.rest_until)
        self.pace.take_over(state.slowdown)

    @property
    def state(self) -> HostState:
        pace, samples = self.pace, tuple(self.samples if self.ledger.has_debt else ())
        times = pace.last_start, pace.rest_until
        return HostState(self.name, *times, self.parked, str(self.ledger), samples, pace.slowdown)

    def supply(self, jobs: Sequence[Job]) -> None:
        self.buffer += jobs
        self.held.update(job.id for job in jobs)
        self._changed.set()

    async def next_job(self) -> Job:
        while not self.buffer:
            await self._change()
        return self.buffer.popleft()

    async def turn(
        self, also: Sequence[ConnectionSlot] = (), is_urgent: bool = False
    ) -> Callable[[], None]:
        """Wait until a request may start. The result must be called when it has ended.

        `also` is acquired last thing, and is the caller's to release. An urgent request, which a
        browser is waiting for, goes before the others.
        """
        self._urgent += is_urgent
        try:
            slots = await self._until_admitted(also, is_urgent)
        finally:
            if is_urgent:
                self._urgent -= 1
                self._changed.set()
        self.pace.started(time.monotonic())
        self.in_flight += 1

        def end() -> None:
            self.in_flight -= 1
            self._changed.set()
            for semaphore in slots:
                semaphore.release()

        return end

    def departure(self) -> Callable[[], None] | None:
        """For the request that has just had its turn, to call when it is sent, and when it ends.

        The interval counts from then, and no other gets a turn before.
        """
        if not self.pace.interval:
            return None
        self._unsent = this = object()

        def sent() -> None:
            if self._unsent is this:
                self._unsent = None
                self.pace.started(time.monotonic())
                self._changed.set()

        return sent

    @property
    def _is_free(self) -> bool:
        return self.in_flight < self.pace.connections and self._unsent is None

    async def until_quiet(self) -> None:
        while self.in_flight:
            await self._change()

    async def _until_admitted(
        self, also: Sequence[ConnectionSlot], is_urgent: bool
    ) -> list[ConnectionSlot]:
        while True:
            await self._until_ready(is_urgent)
            slots, held = self._slots.needed_for(self._address), []
            try:
                for semaphore in (*also, *slots):
                    await semaphore.acquire()
                    held.append(semaphore)
                # A 429 may have come meanwhile, or another request may have started.
                is_free = self._is_free and not self.is_closed
                if is_free and self.pace.ready_at <= time.monotonic() < self._slots.leased_until:
                    held = []
                    return slots
            finally:
                for semaphore in held:
                    semaphore.release()

    async def _until_ready(self, is_urgent: bool) -> None:
        while True:
            self._park_if_wait_is_too_long()
            if self.is_closed:
                raise HostSuspendedError
            if not self._is_free or (self._urgent and not is_urgent):
                await self._change()
            elif (wait := self.pace.ready_at - time.monotonic()) > 0:
                await asyncio.sleep(min(wait, 1))  # an answer may change the pace meanwhile
            elif time.monotonic() >= self._slots.leased_until:
                await asyncio.sleep(RENEWAL_POLL_SECONDS)
            else:
                return

    async def _change(self) -> None:
        self._changed.clear()
        await self._changed.wait()

    def hear(self, result: Response | Failure, is_retry: bool) -> None:
        """Adapt the pace to how a request went."""
        now = time.monotonic()
        if isinstance(result, Response):
            self._address = result.address
            self.pace.answered(result, now)
            asked = retry_after(result, time.time()) if result.status >= 300 else None
            if result.is_full_house:
                self.pace.make_room(self.in_flight)
            if result.status in (429, 503):
                self._back_off(result.wording, asked, now)
                return
            self._refusals.restore()
            if asked and (result.is_redirect or result.status >= 500):
                self.rest(asked, "asked for a pause")
            if result.status < 500:
                self._errors_in_a_row = 0
                return
        if not is_retry:
            self._count_error(result)

    def _count_error(self, result: Response | Failure) -> None:
        if isinstance(result, Response):
            result = Failure(Reason.SERVER_ERROR, result.wording)
        # A timeout wastes as much as many quick errors.
        weights = {Reason.SERVER_ERROR: 1, Reason.DISCONNECTED: 1, Reason.TIMEOUT: 10}
        self._errors_in_a_row += weights.get(result.reason, 0)
        if self._errors_in_a_row >= MAX_ERRORS_IN_A_ROW:
            self.park(result.reason, f"it fails on page after page ({result.detail})")

    def _back_off(self, answer: str, asked: float | None, now: float) -> None:
        if self.pace.is_resting(now):  # sent before the rest began, so this is no news
            seconds: float | None = 0.0
        else:
            self.pace.throttle()
            seconds = self._refusals.next_rest(now, MAX_WAIT_SECONDS if asked else OUTAGE_SECONDS)
        if seconds is None:
            self.park(Reason.RATE_LIMITED, f"it keeps answering {answer}")
        self.rest(asked or seconds or 0.0, f"answered {answer}")

    def rest(self, seconds: float, why: str) -> None:
        self.pace.rest(seconds, time.monotonic())
        self.note = why
        if seconds > MAX_WAIT_SECONDS:
            self._park_if_wait_is_too_long()

    def _park_if_wait_is_too_long(self) -> None:
        now = time.monotonic()
        if not self.pace.is_too_long_to_wait(now):
            return
        ready_at = time.time() + self.pace.ready_at - now  # by the wall clock, for the message
        until = time.strftime("%Y-%m-%d %H:%M", time.localtime(min(ready_at + 59, 2**33)))
        if self.pace.rest_until == self.pace.ready_at:
            wait = duration(self.pace.rest_until - now)
            self.park(Reason.RATE_LIMITED, f"its Retry-After asks us to wait {wait}, until {until}")
        else:
            delay = self.pace.crawl_delay
            self.park(Reason.CRAWL_DELAY, f"its Crawl-delay of {delay:g} s lasts until {until}")

    def park(self, reason: Reason, detail: str) -> None:
        self.parked = self.parked or Verdict(State.QUEUED, reason, detail)
        self.close()

    def close(self) -> None:
        self.is_closed = True
        self.buffer.clear()
        self._changed.set()
