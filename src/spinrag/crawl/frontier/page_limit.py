"""Keeping to --max-pages exactly: a page is reserved before its request, and counted after it."""

import asyncio

from spinrag.store.frontier.workers import QuotaRequest, RunStatus


class PageLimit:
    """One worker's quota of the limit, which it renews from the store with each commit."""

    def __init__(self, limit: int | None) -> None:
        self._limit = limit
        self._left = limit
        """The pages left to all workers together, as far as this one knows."""
        self._unreserved = _AdjustableSemaphore()
        self._quota = 0
        self._spent = 0
        self._is_shared = False

    @property
    def is_reached(self) -> bool:
        return self._left == 0

    @property
    def has_room(self) -> bool:
        return self._limit is None or self._unreserved.free > 0

    @property
    def semaphores(self) -> list["_AdjustableSemaphore"]:
        """What the request for a page has to acquire. `settle` gives it back or spends it."""
        return [] if self._limit is None else [self._unreserved]

    def settle(self, is_counted: bool) -> None:
        self._spent += is_counted
        if self._left is not None:
            self._left -= is_counted
            self._quota -= is_counted
            self._unreserved.add(not is_counted)

    def request_quota(self, connections: int) -> QuotaRequest:
        """Beside other workers, keep no more than will soon be used, so that they get some."""
        enough = connections and connections + 2 * self._spent
        if self._is_shared:
            surplus = max(0, min(self._unreserved.free, self._quota - enough))
            self._unreserved.add(-surplus)
            self._quota -= surplus
        spent, self._spent = self._spent, 0
        return QuotaRequest(spent, self._quota, max(0, enough - self._quota), self._limit)

    def receive_quota(self, run: RunStatus) -> None:
        self._is_shared = run.workers > 1
        if self._limit is not None:
            self._left = self._limit - run.pages - self._spent
            self._quota += run.granted
            self._unreserved.add(run.granted)


class _AdjustableSemaphore:
    """A semaphore whose count can be changed by any number. Waiters are served in turn."""

    def __init__(self) -> None:
        self.free = 0
        self._turn = asyncio.Lock()
        self._added = asyncio.Event()

    async def acquire(self) -> bool:
        async with self._turn:
            while not self.free:
                self._added.clear()
                await self._added.wait()
            self.free -= 1
        return True

    def release(self) -> None:
        self.add(1)

    def add(self, number: int) -> None:
        self.free += number
        self._added.set()
