"""HTTP/1.1 by hand, for servers whose response heads browsers accept and libcurl refuses.

libcurl still makes the connection, so the guard, TLS and the proxy hold as for any fetch.
"""

import asyncio
import time
from base64 import b64encode
from collections.abc import Callable

import pycurl

from spinrag.fetch.curl_handle import CurlHandle
from spinrag.fetch.failures import HEAD_CUT_SHORT, NO_TLS_GOODBYE, FailureError, failure_from
from spinrag.fetch.http.framing import body_after, split_head
from spinrag.fetch.transfer import Transfer
from spinrag.model.network.response import Failure
from spinrag.model.url import split
from spinrag.model.verdict import Reason

CONNECT_POLL_SECONDS = 0.005  # little beside a round trip
READ_BYTES = 64 * 1024  # between which other fetches get their turn


class LenientClient:
    """Has a multi handle of its own, as the asynchronous one hangs up once it has connected."""

    def __init__(self) -> None:
        self._multi = pycurl.CurlMulti()
        self._connected: dict[pycurl.Curl, pycurl.error | None] = {}

    async def perform(self, handle: CurlHandle, transfer: Transfer) -> Failure | None:
        """Fill `transfer`, and say what broke it. The handle is good for nothing afterwards."""
        curl = handle.curl
        curl.setopt(pycurl.CONNECT_ONLY, True)
        curl.setopt(pycurl.HTTP_VERSION, pycurl.CURL_HTTP_VERSION_1_1)
        self._multi.add_handle(curl)
        try:
            await self._connect(curl)
            transfer.address = handle.address
            await _send(curl, _request(handle))
            return await _receive(curl, transfer)
        except pycurl.error as error:
            return handle.explain(error)
        except FailureError as error:
            return error.failure
        finally:
            self._multi.remove_handle(curl)
            self._connected.pop(curl, None)

    async def _connect(self, curl: pycurl.Curl) -> None:
        while True:
            self._multi.perform()
            _, succeeded, failed = self._multi.info_read()
            self._connected |= dict.fromkeys(succeeded)
            self._connected |= {each: pycurl.error(code, text) for each, code, text in failed}
            if curl in self._connected:
                break
            await asyncio.sleep(CONNECT_POLL_SECONDS)
        if error := self._connected[curl]:
            raise error

    def close(self) -> None:
        self._multi.close()


def _request(handle: CurlHandle) -> bytes:
    origin, target = split(handle.url)
    lines = [line for line in handle.headers if not line.lower().startswith(b"connection:")]
    if not any(line.lower().startswith(b"host:") for line in lines):
        lines.insert(0, b"Host: " + origin.partition("//")[2].encode())
    if handle.detour and (proxy := handle.detour.proxy).relays(handle.url):
        target = handle.url
        if proxy.user or proxy.password:
            login = b64encode(proxy.user + b":" + proxy.password)
            lines.append(b"Proxy-Authorization: Basic " + login)
    return b"\r\n".join([f"GET {target} HTTP/1.1".encode(), *lines, b"Connection: close\r\n\r\n"])


async def _receive(curl: pycurl.Curl, transfer: Transfer) -> Failure | None:
    sent = time.monotonic()
    data = more = await _read(curl)
    transfer.latency = time.monotonic() - sent
    while not (head := split_head(data, is_all=not more)):
        if not more:
            return HEAD_CUT_SHORT
        more = await _read(curl)
        data += more
    lines, data = head
    transfer.head_lines += [*lines, b""]
    body = body_after(*transfer.head)
    data = data or (b"" if body.has_ended else await _read(curl))
    while True:
        transfer.duration = time.monotonic() - sent
        content = body.feed(data)
        if (content and transfer.receive(content) < len(content)) or body.has_ended:
            return None
        if not data:
            return Failure(Reason.DISCONNECTED, "the server hung up before the end of the body")
        data = await _read(curl)


async def _send(curl: pycurl.Curl, data: bytes) -> None:
    loop = asyncio.get_running_loop()
    while data:
        try:
            data = data[curl.send(data) :]
        except BlockingIOError:
            await _ready(curl, loop.add_writer, loop.remove_writer)


async def _read(curl: pycurl.Curl) -> bytes:
    """The next bytes, or none once the server has closed."""
    loop = asyncio.get_running_loop()
    await asyncio.sleep(0)  # or a server that never pauses would keep even the deadline waiting
    while True:
        try:
            return bytes(curl.recv(READ_BYTES))
        except BlockingIOError:
            await _ready(curl, loop.add_reader, loop.remove_reader)
        except pycurl.error as error:
            if failure_from(*error.args) is NO_TLS_GOODBYE:
                return b""
            raise


async def _ready(
    curl: pycurl.Curl,
    watch: Callable[[int, Callable[[], None]], None],
    unwatch: Callable[[int], object],
) -> None:
    descriptor, ready = curl.getinfo(pycurl.ACTIVESOCKET), asyncio.Event()
    watch(descriptor, ready.set)
    try:
        await ready.wait()
    finally:
        unwatch(descriptor)
