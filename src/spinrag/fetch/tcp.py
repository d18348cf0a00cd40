"""Plain connections, for clients that speak their protocol themselves.

libcurl still opens the connection, so the address guard, TLS and the proxy apply as for any fetch.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

import pycurl

from spinrag.fetch.curl_handle import CurlHandle
from spinrag.fetch.failures import NO_CLOSE_NOTIFY, FailureError, failure_from
from spinrag.fetch.transfer import Transfer

CONNECT_POLL_SECONDS = 0.005  # this is short compared with a round trip
READ_BYTES = 64 * 1024  # other fetches get their turn between two reads


class TcpConnection:
    """An open connection. It records the latency and the duration of its transfer."""

    def __init__(self, curl: pycurl.Curl, transfer: Transfer) -> None:
        self._curl = curl
        self._transfer = transfer
        self._loop = asyncio.get_running_loop()
        self._sent_at = time.monotonic()

    async def send(self, data: bytes) -> None:
        while data:
            try:
                data = data[self._curl.send(data) :]
            except BlockingIOError:
                await self._wait_for_socket(self._loop.add_writer, self._loop.remove_writer)
        self._sent_at = time.monotonic()

    async def read(self) -> bytes:
        """Return the next bytes, or b"" once the server has closed the connection."""
        await asyncio.sleep(0)  # or a server that never pauses would block even the deadline
        while (data := self._read_available()) is None:
            await self._wait_for_socket(self._loop.add_reader, self._loop.remove_reader)
        self._transfer.duration = time.monotonic() - self._sent_at
        self._transfer.latency = self._transfer.latency or self._transfer.duration
        return data

    def _read_available(self) -> bytes | None:
        try:
            return bytes(self._curl.recv(READ_BYTES))
        except BlockingIOError:
            return None
        except pycurl.error as error:
            if failure_from(*error.args) is NO_CLOSE_NOTIFY:
                return b""
            raise

    async def _wait_for_socket(
        self, watch: Callable[[int, Callable[[], None]], None], unwatch: Callable[[int], object]
    ) -> None:
        descriptor, ready = self._curl.getinfo(pycurl.ACTIVESOCKET), asyncio.Event()
        watch(descriptor, ready.set)
        try:
            await ready.wait()
        finally:
            unwatch(descriptor)


class TcpConnector:
    """Opens connections on a multi handle of its own, as the asynchronous one would close them."""

    def __init__(self) -> None:
        self._multi = pycurl.CurlMulti()
        self._results: dict[pycurl.Curl, pycurl.error | None] = {}

    @asynccontextmanager
    async def connect(self, handle: CurlHandle, transfer: Transfer) -> AsyncIterator[TcpConnection]:
        """Connect `handle`, and close it afterwards. A network error raises FailureError."""
        curl = handle.curl
        curl.setopt(pycurl.CONNECT_ONLY, True)
        curl.setopt(pycurl.HTTP_VERSION, pycurl.CURL_HTTP_VERSION_1_1)
        self._multi.add_handle(curl)
        try:
            await self._wait_until_connected(curl)
            transfer.address, transfer.latency = handle.address, 0.0
            yield TcpConnection(curl, transfer)
        except pycurl.error as error:
            raise FailureError(handle.explain(error)) from None
        finally:
            self._multi.remove_handle(curl)
            self._results.pop(curl, None)
            curl.close()

    async def _wait_until_connected(self, curl: pycurl.Curl) -> None:
        while True:
            self._multi.perform()
            _, succeeded, failed = self._multi.info_read()
            self._results |= dict.fromkeys(succeeded)
            self._results |= {each: pycurl.error(code, text) for each, code, text in failed}
            if curl in self._results:
                break
            await asyncio.sleep(CONNECT_POLL_SECONDS)
        if error := self._results[curl]:
            raise error

    def close(self) -> None:
        self._multi.close()
