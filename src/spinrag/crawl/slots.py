"""The limits that all hosts of a worker share. Waiters are served in turn, so hosts are too."""

import asyncio
from weakref import WeakValueDictionary

from spinrag.fetch.fetcher import MAX_CONNECTIONS

PER_ADDRESS = 8  # many names can be one machine


class Slots:
    def __init__(self, per_host: int) -> None:
        self._per_address = max(PER_ADDRESS, per_host)
        self._all = asyncio.Semaphore(MAX_CONNECTIONS)
        self._addresses: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()

    def needed_for(self, address: str) -> list[asyncio.Semaphore]:
        """What a request must hold. `address` is empty until the host has first answered."""
        if not address:
            return [self._all]
        if (shared := self._addresses.get(address)) is None:
            shared = self._addresses[address] = asyncio.Semaphore(self._per_address)
        return [shared, self._all]


class PageBudget:
    """--max-pages, exactly: a page is reserved before its request, and counted after it."""

    def __init__(self, limit: int | None) -> None:
        self.spent = 0
        self._limit = limit
        self._unreserved = None if limit is None else asyncio.Semaphore(limit)

    @property
    def is_spent(self) -> bool:
        return self.spent == self._limit

    def needed(self) -> list[asyncio.Semaphore]:
        return [self._unreserved] if self._unreserved else []

    def settle(self, counts: bool) -> None:
        if counts:
            self.spent += 1
        elif self._unreserved:
            self._unreserved.release()
