"""A wire whose transfers run in threads, each handle with a connection of its own.

At the end of an FTP transfer libcurl blocks until the server confirms it. On the event loop, one
slow server would stop every other host, and every deadline too.
"""

import asyncio
import threading
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress

import pycurl

from spinrag.fetch.curl_handle import CurlHandle
from spinrag.fetch.guard import AddressGuard
from spinrag.fetch.transport import Transport
from spinrag.model.url import origin_of

MAX_THREADS = 200  # one for each request that can be under way; they only wait
MAX_IDLE = 50  # connections that are kept open


class ThreadedTransport(Transport):
    def __init__(
        self, multi: pycurl.AsyncCurlMulti, guard: AddressGuard, settings: Mapping[int, object]
    ) -> None:
        super().__init__(multi, guard, {**settings, pycurl.NOPROGRESS: False})
        self._threads = ThreadPoolExecutor(MAX_THREADS, "spinrag-wire")

    def _take(self, url: str) -> CurlHandle:
        """One that is connected there, if any is: a full server would refuse another."""
        origin = origin_of(url)
        for handle in reversed(self._idle):
            if origin_of(handle.url) == origin:
                self._idle.remove(handle)
                return handle
        return CurlHandle(self._guard, self._settings)

    def _put_back(self, handle: CurlHandle) -> None:
        if handle.curl.getinfo(pycurl.ACTIVESOCKET) < 0:
            handle.curl.close()
            return
        self._idle.append(handle)
        if len(self._idle) > MAX_IDLE:
            self._threads.submit(self._idle.pop(0).curl.close)  # saying goodbye blocks too

    async def _perform(self, curl: pycurl.Curl) -> None:
        is_unwanted = threading.Event()
        curl.setopt(pycurl.XFERINFOFUNCTION, lambda *progress: is_unwanted.is_set())
        running = self._threads.submit(curl.perform)
        try:
            await asyncio.wrap_future(running)
        except asyncio.CancelledError:
            is_unwanted.set()  # libcurl looks at least once a second
            await _end_of(running)
            raise

    def close(self) -> None:
        for handle in self._idle:
            self._threads.submit(handle.curl.close)
        self._threads.shutdown()


async def _end_of(running: Future[None]) -> None:
    """Until then the thread owns the handle and the transfer, however often we are cancelled."""
    while not running.done():
        with suppress(asyncio.CancelledError, pycurl.error):
            await asyncio.wrap_future(running)
