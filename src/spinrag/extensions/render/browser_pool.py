"""The browsers of one worker."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

from spinrag.fetch.browser.install import reason_for_no_sandbox
from spinrag.fetch.identity import user_agent
from spinrag.model.network.response import Response
from spinrag.model.options import Options
from spinrag.model.url import host_of

if TYPE_CHECKING:
    from spinrag.fetch.browser.chromium import Chromium

log = logging.getLogger("spinrag")

BROWSERS = 4
PER_HOST = 2  # One host may use this many, so that one with a long delay leaves some to others.
BACKLOG_BYTES = 100_000_000  # This limits the pages that wait for a browser.


class BrowserPool:
    """No browser starts until a page needs it."""

    def __init__(self, options: Options) -> None:
        self._options = options
        self._all: list[Chromium] = []
        self._idle: list[Chromium] = []
        self._free = asyncio.Semaphore(BROWSERS)
        self._by_host: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()
        self._backlog = 0

    async def aclose(self) -> None:
        await asyncio.gather(*(browser.close() for browser in self._all))

    async def wait_for_room(self, url: str) -> None:
        """Wait while another page of this URL's host would only wait for a browser."""
        async with self._share_of(url):
            if self._backlog > BACKLOG_BYTES:
                async with self._free:
                    pass

    @asynccontextmanager
    async def browser_for(self, page: Response) -> AsyncIterator["Chromium"]:
        async with self._share_of(page.url):
            self._backlog += len(page.body)
            try:
                async with self._free:
                    browser = self._idle.pop() if self._idle else self._start()
                    try:
                        yield browser
                    finally:
                        self._idle.append(browser)
            finally:
                self._backlog -= len(page.body)

    def _share_of(self, url: str) -> asyncio.Semaphore:
        return self._by_host.setdefault(host_of(url), asyncio.Semaphore(PER_HOST))

    def _start(self) -> "Chromium":
        from spinrag.fetch.browser.chromium import Chromium  # which needs the extra `render`

        reason = reason_for_no_sandbox(self._options)
        if reason and not self._all:
            log.warning(
                f"Chromium runs without its sandbox, because {reason}."
                " Render sites that you do not trust as an ordinary user, with the sandbox."
            )
        self._all.append(Chromium(user_agent(self._options), is_sandboxed=not reason))
        return self._all[-1]
