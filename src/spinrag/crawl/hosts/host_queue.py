"""The jobs that a worker holds for one host, and the throttle that their requests pass.

A host is in one of these states, and `acquire` waits until it is ready:

| State       | Means                                                                      |
|-------------|----------------------------------------------------------------------------|
| ready       | A request may start.                                                       |
| busy        | All its connections are in use, or the last request has not yet been sent. |
| delayed     | --delay or Crawl-delay has not passed since the last request.              |
| backing off | It asked for a pause, or cannot be reached. `note` says why.               |
| closed      | This worker starts no more of its jobs, as another is to have the host.    |
| suspended   | It is closed for the rest of the run, for the reason in `suspension`.      |
"""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Sequence
from typing import Self

from spinrag.crawl.hosts.connection_limits import ConnectionLimits, ConnectionSlot
from spinrag.crawl.hosts.postponed_jobs import PostponedJobs
from spinrag.model.host import HostState, Lease
from spinrag.model.job import Job
from spinrag.model.network.response import Failure, Response
from spinrag.model.options import Options
from spinrag.model.text import duration
from spinrag.model.verdict import Reason, State, Verdict
from spinrag.policy.low_yield.yields import Prospect
from spinrag.policy.politeness.backoff import OUTAGE_SECONDS, Backoff
from spinrag.policy.politeness.throttle import MAX_WAIT_SECONDS, Throttle, retry_after
from spinrag.policy.traps.pattern_stats import HostPatternStats

SAMPLES = 300  # pages that a later run reads again, so as not to take similar ones for new
RENEWAL_POLL_SECONDS = 0.05  # how often a request looks whether an expired lease is renewed
MAX_HOLD_SECONDS = 1  # for which a slow page holds up the postponed jobs
MAX_ERRORS_IN_A_ROW = 100  # on different URLs: by then it is the server, not the pages

# A timeout wastes as much time as many quick errors.
_ERROR_WEIGHTS = {Reason.SERVER_ERROR: 1, Reason.DISCONNECTED: 1, Reason.TIMEOUT: 10}


class HostSuspendedError(Exception):
    """The host gets no more requests from this worker."""


class Permit:
    """The right to have one request under way to a host, until its `with` block ends."""

    def __init__(self, host: "HostQueue", slots: Sequence[ConnectionSlot]) -> None:
        self._host = host
        self._slots = slots
        host.in_flight += 1
        host.throttle.on_sent(time.monotonic())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.on_sent()
        self._host.in_flight -= 1
        self._host.changed.set()
        for slot in self._slots:
            slot.release()

    def hold_others_until_sent(self) -> None:
        """Count the delay from when the request is sent, which may be long after it starts."""
        if self._host.throttle.interval:
            self._host.unsent = self

    def on_sent(self) -> None:
        if self._host.unsent is self:
            self._host.unsent = None
            self._host.throttle.on_sent(time.monotonic())
            self._host.changed.set()


class HostQueue:
    """Hands out the jobs of one host, and the permits for its requests.

    Invariant: every job in `held` is still queued in the store, so a crash loses none.
    """

    def __init__(self, lease: Lease, options: Options, limits: ConnectionLimits) -> None:
        state = lease.state
        self.name = state.name
        self.throttle = Throttle(
            options.delay, options.per_host, state.last_start, state.rest_until
        )
        self.suspension = state.suspension
        self.adopt(lease)
        self.note = ""
        self.buffer: deque[Job] = deque()
        self.refilled_at = 0.0
        """When the host was last refilled after it had no jobs."""
        self.in_flight = 0
        self.open_visits: set[asyncio.Task[None]] = set()
        """The jobs that have started and have no outcome yet. One may outlast its request."""
        self.unsent: Permit | None = None
        """No other request starts until the one with this permit has been sent."""
        self.changed = asyncio.Event()
        """This is set whenever a waiting job or request may be able to go on."""
        self._postponed = PostponedJobs()
        self._limits = limits
        self._address = ""
        self._errors_in_a_row = 0
        self._backoff = Backoff()
        self._urgent_waiters = 0

    def adopt(self, lease: Lease) -> None:
        """Take in what the store knows of the host. Requests made before the lease still count."""
        state = lease.state
        self.is_closed = bool(self.suspension)
        self.held: set[int] = set()
        """The jobs that are buffered, postponed, being fetched, or done and not yet committed."""
        self.robots_files = {file.origin: file for file in lease.robots}
        self.pattern_stats = HostPatternStats.parse(state.pattern_stats)
        self.sample_ids = deque(state.samples, maxlen=SAMPLES)
        self.stored_samples = lease.samples
        self.throttle.on_sent(state.last_start)
        self.throttle.back_off(0, state.rest_until)
        self.throttle.restore_slowdown(state.slowdown)

    @property
    def state(self) -> HostState:
        return HostState(
            self.name,
            self.throttle.last_start,
            self.throttle.back_off_until,
            self.suspension,
            str(self.pattern_stats),
            tuple(self.sample_ids if self.pattern_stats.debt else ()),
            self.throttle.slowdown,
        )

    @property
    def is_in_use(self) -> bool:
        """Whether the worker must keep its lease. A closed host waits only for its own jobs."""
        is_shared = self.is_closed and self._limits.may_request
        return bool(self.open_visits or (self.in_flight and not is_shared))

    def add_jobs(self, jobs: Sequence[Job]) -> None:
        if not self.held:
            self.refilled_at = time.monotonic()
        self._postponed.forget_all_but(self.held)
        if not self.is_closed:
            self.buffer += jobs
            self.held.update(job.id for job in jobs)
            self.changed.set()

    @property
    def has_next_job(self) -> bool:
        return bool(self.buffer) or self._postponed.is_ready

    async def next_job(self, rate: Callable[[Job], Prospect], max_postponed: int) -> Job:
        """Return the most promising job. Of each prospect, `max_postponed` may wait."""
        deadline = asyncio.get_running_loop().time() + MAX_HOLD_SECONDS
        while not (job := self._postponed.take(self.buffer, rate, max_postponed)):
            try:
                async with asyncio.timeout_at(deadline if self._postponed else None):
                    await self._wait_for_change()
            except TimeoutError:
                self._postponed.stop_waiting()
        return job

    async def wait_until_idle(self) -> None:
        while self.in_flight:
            await self._wait_for_change()

    async def acquire(
        self, also: Sequence[ConnectionSlot] = (), is_urgent: bool = False, is_job: bool = False
    ) -> Permit:
        """Wait until a request may start. Urgent requests go before the others.

        `also` is acquired together with the permit, and is the caller's to release.
        """
        self._urgent_waiters += is_urgent
        try:
            while True:
                await self._wait_until_ready(is_urgent, is_job)
                if permit := await self._acquire_slots(also, is_job):
                    return permit
        finally:
            if is_urgent:
                self._urgent_waiters -= 1
                self.changed.set()

    @property
    def _is_busy(self) -> bool:
        return self.in_flight >= self.throttle.connections or self.unsent is not None

    def _refuses(self, is_job: bool) -> bool:
        """With `may_request`, only a job needs the host to be this worker's own."""
        return self.is_closed and bool(self.suspension or is_job or not self._limits.may_request)

    def _may_request(self) -> bool:
        return not self._limits.may_request or self._limits.may_request(self)

    async def _wait_until_ready(self, is_urgent: bool, is_job: bool) -> None:
        while True:
            self._suspend_if_wait_is_too_long()
            if self._refuses(is_job):
                raise HostSuspendedError
            if self._is_busy or (self._urgent_waiters and not is_urgent):
                await self._wait_for_change()
            elif (wait := self.throttle.ready_at - time.monotonic()) > 0:
                await asyncio.sleep(min(wait, 1))  # a response may change the delay meanwhile
            elif time.monotonic() >= self._limits.leased_until:
                await asyncio.sleep(RENEWAL_POLL_SECONDS)
            elif not self._may_request():
                await self._wait_for_change()
            else:
                return

    async def _acquire_slots(self, also: Sequence[ConnectionSlot], is_job: bool) -> Permit | None:
        """Return None if the host is no longer ready once the worker has a connection to spare."""
        slots, held = self._limits.slots_for(self._address), []
        try:
            for slot in (*also, *slots):
                await slot.acquire()
                held.append(slot)
            is_due = self.throttle.ready_at <= time.monotonic() < self._limits.leased_until
            if self._is_busy or self._refuses(is_job) or not (is_due and self._may_request()):
                return None
            held = []
            return Permit(self, slots)
        finally:
            for slot in held:
                slot.release()

    async def _wait_for_change(self) -> None:
        self.changed.clear()
        await self.changed.wait()

    def on_response(self, result: Response | Failure, is_retry: bool) -> None:
        """Adapt the throttle to how a request went."""
        now = time.monotonic()
        if isinstance(result, Response):
            self._address = result.address
            self.throttle.on_response(result, now)
            asked = retry_after(result, time.time()) if result.status >= 300 else None
            if result.is_too_many_connections:
                self.throttle.reduce_connections(self.in_flight)
            if result.status in (429, 503):
                self._on_rate_limit(result.status_text, asked, now)
                return
            self._backoff.reset()
            if asked and (result.is_redirect or result.status >= 500):
                self.back_off(asked, "asked for a pause")
            if result.status < 500:
                self._errors_in_a_row = 0
                return
            result = Failure(Reason.SERVER_ERROR, result.status_text)
        if not is_retry:
            self._errors_in_a_row += _ERROR_WEIGHTS.get(result.reason, 0)
            if self._errors_in_a_row >= MAX_ERRORS_IN_A_ROW:
                self.suspend(result.reason, f"it fails on many pages in a row ({result.detail})")

    def _on_rate_limit(self, status: str, asked: float | None, now: float) -> None:
        seconds: float | None = 0.0
        # During a pause, the answer is to a request from before it, and must not lengthen it.
        if not self.throttle.is_backing_off(now):
            self.throttle.slow_down()
            seconds = self._backoff.next_wait(now, MAX_WAIT_SECONDS if asked else OUTAGE_SECONDS)
        if seconds is None:
            self.suspend(Reason.RATE_LIMITED, f"it keeps answering {status}")
        self.back_off(asked or seconds or 0.0, f"answered {status}")

    def back_off(self, seconds: float, note: str) -> None:
        self.throttle.back_off(seconds, time.monotonic())
        self.note = note
        if seconds > MAX_WAIT_SECONDS:
            self._suspend_if_wait_is_too_long()

    def _suspend_if_wait_is_too_long(self) -> None:
        throttle, now = self.throttle, time.monotonic()
        if not throttle.is_too_long_to_wait(now):
            return
        ready_at = time.time() + throttle.ready_at - now  # by the wall clock, for the message
        until = time.strftime("%Y-%m-%d %H:%M", time.localtime(min(ready_at + 59, 2**33)))
        if throttle.back_off_until == throttle.ready_at:
            wait = duration(throttle.back_off_until - now)
            detail = f"its Retry-After asks us to wait {wait}, until {until}"
            self.suspend(Reason.RATE_LIMITED, detail)
        else:
            detail = f"its Crawl-delay of {throttle.crawl_delay:g} s lasts until {until}"
            self.suspend(Reason.CRAWL_DELAY, detail)

    def suspend(self, reason: Reason, detail: str) -> None:
        self.suspension = self.suspension or Verdict(State.QUEUED, reason, detail)
        self.close()

    def close(self) -> None:
        self.is_closed = True
        self.buffer.clear()
        self._postponed = PostponedJobs()
        self.changed.set()
