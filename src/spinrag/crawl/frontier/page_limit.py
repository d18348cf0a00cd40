"""--max-pages, exactly: a page is reserved before its request, and counted after it."""

import asyncio

from spinrag.store.frontier.workers import QuotaRequest, RunStatus


class PageLimit:
    """One worker's part of the limit, which it claims from the store with each commit."""

    def __init__(self, limit: int | None) -> None:
        self._limit = limit
        self._left = limit
        """To all workers together, as far as this one knows."""
        self._unreserved = _Pages()
        self._quota = 0
        self._spent = 0
        self._is_shared = False

    @property
    def is_spent(self) -> bool:
        return self._left == 0

    @property
    def has_room(self) -> bool:
        return self._limit is None or self._unreserved.free > 0

    def needed(self) -> list["_Pages"]:
        return [] if self._limit is None else [self._unreserved]

    def settle(self, counts: bool) -> None:
        self._spent += counts
        if self._left is not None:
            self._left -= counts
            self._quota -= counts
            self._unreserved.add(not counts)

    def claim(self, connections: int) -> QuotaRequest:
        """Among others, it keeps no more than it will soon use, or they might starve."""
        enough = connections and connections + 2 * self._spent
        if self._is_shared:
            surplus = max(0, min(self._unreserved.free, self._quota - enough))
            self._unreserved.add(-surplus)
            self._quota -= surplus
        spent, self._spent = self._spent, 0
        return QuotaRequest(spent, self._quota, max(0, enough - self._quota), self._limit)

    def receive(self, roster: RunStatus) -> None:
        self._is_shared = roster.workers > 1
        if self._limit is not None:
            self._left = self._limit - roster.pages - self._spent
            self._quota += roster.granted
            self._unreserved.add(roster.granted)


class _Pages:
    """A semaphore whose count can be moved by any number. Waiters are served in turn."""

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
