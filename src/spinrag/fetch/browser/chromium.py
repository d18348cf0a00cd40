"""A Chromium that has no access to the network, and renders one page at a time.

A page that crashes it therefore harms no other page. It is driven through a pipe, and ends when
that closes, so it cannot outlive a killed crawl.
"""

import asyncio
import os
import signal
from contextlib import suppress
from pathlib import Path

from playwright.async_api import Browser, CDPSession, Playwright, async_playwright

from spinrag.fetch.browser.install import find_chromium
from spinrag.fetch.browser.messages import Rendered, RenderRequest
from spinrag.fetch.browser.tab import Tab
from spinrag.model.errors import SpinragError
from spinrag.model.text import byte_size, one_line

MEMORY_BYTES = 1_000_000_000  # this limits the private memory of all its processes together
START_SECONDS = 60  # this is enough even on an overloaded machine
END_SECONDS = 5
WATCH_SECONDS = 0.2
PAGES_PER_START = 500  # it is restarted so that its own leaks do not count against a page

_ARGUMENTS = (
    # What is not intercepted goes to a proxy that has no address, and no name has one.
    "--proxy-server=http://nowhere.invalid:1",
    "--proxy-bypass-list=<-loopback>",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-quic",
    "--no-pings",
    "--block-new-web-contents",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
    "--disable-gpu",
    "--blink-settings=imagesEnabled=false",
)
_UNWANTED_DEFAULTS = ("--disable-popup-blocking", "--disable-ipc-flooding-protection")


class Chromium:
    """A browser that starts when it is first needed, and again after a page has crashed it."""

    def __init__(self, user_agent: str, is_sandboxed: bool) -> None:
        self._user_agent = user_agent
        self._is_sandboxed = is_sandboxed
        self._starting: asyncio.Task[tuple[Browser, CDPSession]] | None = None
        self._driver: Playwright | None = None
        self._browser: Browser | None = None
        self._pid = self._pages = 0

    async def render(self, render_request: RenderRequest) -> Rendered:
        """Render a page. If no browser starts, raise SpinragError, as no page is at fault."""
        if self._pages >= PAGES_PER_START or (self._browser and not self._browser.is_connected()):
            await self.close()
        self._starting = self._starting or asyncio.create_task(self._start())
        browser, session = await asyncio.shield(self._starting)  # half a start cannot be closed
        self._pages += 1
        tab = Tab(render_request)
        showing = asyncio.create_task(tab.show(browser, self._user_agent))
        watches = [asyncio.create_task(w) for w in (tab.until_stuck(), _until_too_large(session))]
        try:
            done, _ = await asyncio.wait([showing, *watches], return_when=asyncio.FIRST_COMPLETED)
        finally:
            for task in (showing, *watches):
                task.cancel()
            await asyncio.gather(showing, *watches, return_exceptions=True)
            await tab.drop_requests()
        if trouble := (showing if showing in done else done.pop()).result():
            await self.close()
        return tab.result(trouble)

    async def close(self) -> None:
        if self._starting:
            await asyncio.wait([self._starting])
            self._starting.exception()  # whoever wanted a page has been told
        if self._browser:
            try:
                await asyncio.wait_for(self._browser.close(), END_SECONDS)
            except Exception:  # a lost driver raises no narrower kind
                if self._pid and self._browser.is_connected():
                    with suppress(OSError):
                        os.kill(self._pid, signal.SIGKILL)
        if self._driver:
            with suppress(Exception):
                await asyncio.wait_for(self._driver.stop(), END_SECONDS)
        self._starting = self._driver = self._browser = None
        self._pid = self._pages = 0

    async def _start(self) -> tuple[Browser, CDPSession]:
        try:
            async with asyncio.timeout(START_SECONDS):
                self._driver = await async_playwright().start()
                self._browser = await _launch(self._driver, self._is_sandboxed)
                session = await self._browser.new_browser_cdp_session()
                self._pid = (await _processes(session))[0]
                return self._browser, session
        except SpinragError:
            raise
        except Exception as error:
            cause = one_line(str(error).partition("\n")[0], 200) or "it does not answer"
            raise SpinragError(f"cannot start {find_chromium()}: {cause}") from error


async def _launch(driver: Playwright, is_sandboxed: bool) -> Browser:
    try:
        return await driver.chromium.launch(
            executable_path=find_chromium(),
            args=_ARGUMENTS,
            ignore_default_args=_UNWANTED_DEFAULTS,
            chromium_sandbox=is_sandboxed,
            handle_sigint=False,  # Ctrl-C is for the crawl, which then winds the browser down
        )
    except Exception as error:
        cause = str(error).lower().replace("no-sandbox", "")
        if is_sandboxed and ("sandbox" in cause or "namespace" in cause):  # as in most containers
            raise SpinragError(
                f"cannot start {find_chromium()}: this system does not allow its sandbox. Allow"
                " unprivileged user namespaces or install Chromium's setuid sandbox"
                " (apt install chromium-sandbox). For sites that you trust,"
                " --browser-without-sandbox goes on without it"
            ) from error
        raise


async def _processes(session: CDPSession) -> list[int]:
    """Return the ids of the browser's processes, with the main one first."""
    found = (await session.send("SystemInfo.getProcessInfo"))["processInfo"]
    return [process["id"] for process in sorted(found, key=lambda p: p["type"] != "browser")]


async def _until_too_large(session: CDPSession) -> str:
    while True:
        await asyncio.sleep(WATCH_SECONDS)
        with suppress(Exception):  # the tab notices a browser that is gone
            if sum(map(_memory_of, await _processes(session))) > MEMORY_BYTES:
                return f"it takes more than {byte_size(MEMORY_BYTES)} of memory"


def _memory_of(pid: int) -> int:
    """Return a process's private memory on Linux. Elsewhere only Chromium's own limit applies."""
    try:
        _, resident, shared, *_ = Path(f"/proc/{pid}/statm").read_text().split()
    except OSError:
        return 0
    return (int(resident) - int(shared)) * os.sysconf("SC_PAGE_SIZE")
