"""What the client of a protocol other than HTTP is, and what it is given."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Protocol

import pycurl

from spinrag.fetch.curl_handle import CurlHandle, ProxyRoute
from spinrag.fetch.guard import AddressGuard
from spinrag.fetch.transfer import Transfer
from spinrag.model.network.response import Failure


class ProtocolClient(Protocol):
    async def perform(self, transfer: Transfer, detour: ProxyRoute | None) -> Failure | None:
        """Declare a head for `transfer` and fill it. Say what broke it, if anything did."""


class Transport:
    """Guarded handles that speak one scheme, on the connections that all schemes share."""

    def __init__(
        self, multi: pycurl.AsyncCurlMulti, guard: AddressGuard, settings: Mapping[int, object]
    ) -> None:
        self._multi = multi
        self._guard = guard
        self._settings = settings
        self._idle: list[CurlHandle] = []

    @contextmanager
    def handle(self, url: str, detour: ProxyRoute | None) -> Iterator[CurlHandle]:
        """One that is aimed at `url`. It keeps the options that its last user set."""
        handle = self._take(url)
        try:
            handle.aim(url, (), detour)
            yield handle
        finally:
            self._put_back(handle)

    async def run(self, handle: CurlHandle, transfer: Transfer) -> pycurl.error | None:
        """Fill the body of `transfer`. It is no error if the transfer itself has had enough."""
        handle.curl.setopt(pycurl.WRITEFUNCTION, transfer.receive)
        try:
            await self._perform(handle.curl)
        except pycurl.error as error:
            return None if transfer.was_cut else error
        finally:
            transfer.address = handle.address
            transfer.latency, transfer.duration = handle.timing
        return None

    def _take(self, url: str) -> CurlHandle:
        return self._idle.pop() if self._idle else CurlHandle(self._guard, self._settings)

    def _put_back(self, handle: CurlHandle) -> None:
        self._idle.append(handle)

    async def _perform(self, curl: pycurl.Curl) -> None:
        await self._multi.add_handle(curl)

    def close(self) -> None:
        for handle in self._idle:
            handle.curl.close()
