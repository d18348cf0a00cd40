"""The limits on connections that all hosts of a worker share. Hosts are served in turn."""

import asyncio
import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Protocol
from weakref import WeakValueDictionary

from spinrag.fetch.fetcher import MAX_CONNECTIONS

if TYPE_CHECKING:
    from spinrag.crawl.hosts.host_queue import HostQueue

PER_ADDRESS = 8  # many names can be one machine


class ConnectionSlot(Protocol):
    """A semaphore that a request holds while it is under way."""

    async def acquire(self) -> bool: ...
    def release(self) -> None: ...


class ConnectionLimits:
    """Limits the connections of a worker, in all and to each IP address."""

    def __init__(self, per_host: int) -> None:
        self.leased_until = math.inf
        """When, by `time.monotonic()`, requests must stop until the lease has been renewed."""
        self.may_request: Callable[[HostQueue], bool] | None = None
        """An extension that sends requests to the hosts of other workers sets this.

        Each request then waits until it returns True. It is asked again when `changed` is set.
        """
        self._per_host = per_host
        self._per_address = max(PER_ADDRESS, per_host)
        self._all = asyncio.Semaphore(MAX_CONNECTIONS)
        self._addresses: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()

    def share_among(self, workers: int) -> None:
        """Divide the limit of an address, as each worker may have some of its host names."""
        if (per_address := max(PER_ADDRESS // workers, self._per_host)) != self._per_address:
            self._per_address = per_address
            self._addresses.clear()

    def slots_for(self, address: str) -> list[ConnectionSlot]:
        """Return what a request must hold. `address` is empty until the host has first answered."""
        if not address:
            return [self._all]
        if (shared := self._addresses.get(address)) is None:
            shared = self._addresses[address] = asyncio.Semaphore(self._per_address)
        return [shared, self._all]
