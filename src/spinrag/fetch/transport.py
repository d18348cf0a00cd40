"""The connections that a protocol's client is given."""

from collections.abc import Iterator, Mapping
from contextlib import AbstractAsyncContextManager, contextmanager

import pycurl

from spinrag.fetch.curl_handle import CurlHandle, ProxyRoute
from spinrag.fetch.guard import AddressGuard
from spinrag.fetch.tcp import TcpConnection, TcpConnector
from spinrag.fetch.transfer import Transfer
from spinrag.model.schemes.registry import scheme_for
from spinrag.model.url import host_and_port, is_web


class Transport:
    """Gives a client guarded libcurl handles, or plain connections for other protocols."""

    def __init__(
        self,
        multi: pycurl.AsyncCurlMulti,
        connector: TcpConnector,
        guard: AddressGuard,
        settings: Mapping[int, object],
    ) -> None:
        self._multi = multi
        self._connector = connector
        self._guard = guard
        self._settings = settings
        self._idle: list[CurlHandle] = []

    def connect(
        self, transfer: Transfer, route: ProxyRoute | None
    ) -> AbstractAsyncContextManager[TcpConnection]:
        """Open a connection to the server of `transfer`. A network error raises FailureError."""
        url = transfer.request.url
        if not is_web(url):  # libcurl only connects for the schemes that it knows
            host, port = host_and_port(url)
            url = f"{'https' if scheme_for(url).uses_tls else 'http'}://{host}:{port}/"
        handle = CurlHandle(self._guard, self._settings)
        handle.prepare(url, (), route)
        return self._connector.connect(handle, transfer)

    @contextmanager
    def handle(
        self, url: str, route: ProxyRoute | None, headers: tuple[bytes, ...] = ()
    ) -> Iterator[CurlHandle]:
        """Lend a handle that is prepared for `url`. It keeps the options that its last user set."""
        handle = self._acquire(url)
        try:
            handle.prepare(url, headers, route)
            yield handle
        finally:
            self._release(handle)

    async def run(self, handle: CurlHandle, transfer: Transfer) -> pycurl.error | None:
        """Download the body into `transfer`. It is no error if the transfer itself stops early."""
        handle.curl.setopt(pycurl.WRITEFUNCTION, transfer.receive)
        try:
            await self._perform(handle.curl)
        except pycurl.error as error:
            return None if transfer.was_stopped else error
        finally:
            transfer.address = handle.address
            transfer.latency, transfer.duration = handle.timing
        return None

    def _acquire(self, url: str) -> CurlHandle:
        return self._idle.pop() if self._idle else CurlHandle(self._guard, self._settings)

    def _release(self, handle: CurlHandle) -> None:
        self._idle.append(handle)

    async def _perform(self, curl: pycurl.Curl) -> None:
        await self._multi.add_handle(curl)

    def close(self) -> None:
        for handle in self._idle:
            handle.curl.close()
