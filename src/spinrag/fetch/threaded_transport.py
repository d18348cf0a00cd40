"""A transport whose transfers run in threads.

At the end of an FTP transfer libcurl blocks until the server confirms it. On the event loop, one
slow server would stop every other host, and every deadline too.
"""

import asyncio
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property

import pycurl

from spinrag.fetch.curl_handle import CurlHandle
from spinrag.fetch.transport import Transport
from spinrag.model.url import origin_of

MAX_THREADS = 200  # one for each request that can be under way; they only wait
MAX_IDLE = 50  # connections that are kept open


class ThreadedTransport(Transport):
    """Runs each transfer in a thread. Each handle keeps a connection of its own."""

    @cached_property
    def _threads(self) -> ThreadPoolExecutor:
        return ThreadPoolExecutor(MAX_THREADS, "spinrag-transport")

    def _acquire(self, url: str) -> CurlHandle:
        """Prefer a handle that is connected there, as a full server would refuse another."""
        origin = origin_of(url)
        for handle in reversed(self._idle):
            if origin_of(handle.url) == origin:
                self._idle.remove(handle)
                return handle
        return CurlHandle(self._guard, self._settings)

    def _release(self, handle: CurlHandle) -> None:
        if handle.curl.getinfo(pycurl.ACTIVESOCKET) < 0:
            handle.curl.close()
            return
        self._idle.append(handle)
        if len(self._idle) > MAX_IDLE:
            self._threads.submit(self._idle.pop(0).curl.close)  # closing a connection blocks too

    async def _perform(self, curl: pycurl.Curl) -> None:
        is_unwanted = threading.Event()
        curl.setopt(pycurl.NOPROGRESS, False)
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
    """Wait for the thread, even if cancelled again, as it still uses the handle and transfer."""
    while not running.done():
        with suppress(asyncio.CancelledError, pycurl.error):
            await asyncio.wrap_future(running)
