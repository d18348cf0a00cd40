"""Rendering one page: running its scripts to their end, and taking the resulting HTML."""

import asyncio
from importlib.resources import files
from typing import Any

from playwright.async_api import Browser, ViewportSize

from spinrag.fetch.browser.interception import MAX_EVENTS, Interception
from spinrag.fetch.browser.messages import Rendered, RenderRequest
from spinrag.model.schemes.hash_routes import shell_of, with_route
from spinrag.model.text import byte_size, duration

POLL_SECONDS = 0.05
QUIET_SECONDS = 0.2  # a page is done after this long without a request, a timer or a change
# The most to wait, in all, for the timers and changes of a page with text, and of one without.
TEXT_PAGE_WAIT_SECONDS = 2
EMPTY_PAGE_WAIT_SECONDS = 6
TEXT_CHARACTERS = 500
STUCK_SECONDS = 10  # a page that does not answer for this long has hung
GRACE_SECONDS = 3  # this is allowed past the time limit, for reading the page's HTML

_WINDOW = ViewportSize(width=1280, height=4000)  # tall, for what loads when it comes into view
_PROBE = files("spinrag.fetch.browser").joinpath("probe.js").read_text(encoding="utf-8")
_CRASHED = "it crashed the browser"
_UNREADABLE = "the page that its scripts produced cannot be read"


class _RenderError(Exception):
    """Rendering failed. The message says why."""


def _cancel(task: asyncio.Task[None]) -> None:
    task.cancel()


class Tab:
    """The browser tab in which one page is rendered."""

    def __init__(self, render_request: RenderRequest) -> None:
        self._request = render_request
        self._clock = render_request.clock
        self._interception = Interception(render_request)
        self._opened_at: float | None = None
        self._last_reply_at = self._clock.read()
        self._html = self._fragment = ""
        self._is_done = self._timed_out = False

    async def show(self, browser: Browser, user_agent: str) -> str:
        """Render the page. Return "", or the reason why the browser must be restarted."""
        try:
            context = await browser.new_context(
                user_agent=user_agent,
                viewport=_WINDOW,
                service_workers="block",
                accept_downloads=False,
            )
            page = await context.new_page()
            self._session = await context.new_cdp_session(page)
            await self._session.send("Page.enable")
            await self._session.send("Page.addScriptToEvaluateOnNewDocument", {"source": _PROBE})
            await self._interception.begin(self._session)
            async with asyncio.TaskGroup() as group:  # a call to a crashed page never returns
                reading = group.create_task(self._read())
                page.on("crash", lambda _: _cancel(reading))
            if reading.cancelled():
                return _CRASHED
            self._is_done = True
            await context.close()
        except ExceptionGroup as errors:
            [error] = errors.exceptions
            if isinstance(error, _RenderError):
                return str(error)
            return _CRASHED if "closed" in str(error) else _UNREADABLE
        except Exception:  # a lost driver raises no narrower kind
            return _CRASHED
        return ""

    async def until_stuck(self) -> str:
        """Wait until the page hangs or makes too many requests, and return the reason."""
        while True:
            await asyncio.sleep(POLL_SECONDS)
            now = self._clock.read()
            if self._interception.events > MAX_EVENTS:
                return f"it makes more than {MAX_EVENTS:,} requests"
            if self._interception.pending:  # which it may be blocked on
                self._last_reply_at = now
            is_overdue = self._age > self._request.seconds + GRACE_SECONDS and not self._is_done
            silence_limit = STUCK_SECONDS if self._opened_at is not None else 6 * STUCK_SECONDS
            if is_overdue or now - self._last_reply_at > silence_limit:
                return "its scripts do not end"

    async def drop_requests(self) -> None:
        await self._interception.end()

    def result(self, trouble: str) -> Rendered:
        if self._interception.error:
            raise self._interception.error
        if self._interception.moved_to and not self._html:
            return Rendered(moved_to=self._interception.moved_to)
        if self._is_done:
            trouble = (
                f"still busy after {duration(self._request.seconds)}" if self._timed_out else ""
            )
        html = self._html.encode(errors="replace")
        return Rendered(html, fragment=self._fragment, trouble=trouble)

    @property
    def _age(self) -> float:
        return 0 if self._opened_at is None else self._clock.read() - self._opened_at

    async def _read(self) -> None:
        self._opened_at = self._last_reply_at = self._clock.read()
        url = with_route(shell_of(self._request.source.url), self._request.route)
        await self._session.send("Page.navigate", {"url": url})
        await self._wait_until_idle()
        if not self._interception.moved_to:
            self._fragment = await self._call_probe("fragment()")
            self._html = await self._markup()

    async def _wait_until_idle(self) -> None:
        requests, last, idle = self._interception, None, 0.0
        now = changed_at = self._clock.read()
        while not requests.moved_to:
            await asyncio.sleep(POLL_SECONDS)
            is_due, characters, elements = map(int, (await self._call_probe("state()")).split())
            before, now = now, self._clock.read()
            if (state := (characters, elements, requests.events, len(requests.pending))) != last:
                last, changed_at = state, now
            has_text = characters >= TEXT_CHARACTERS
            if requests.pending:
                if has_text and now - changed_at > EMPTY_PAGE_WAIT_SECONDS:  # a long poll
                    return
            else:
                idle += now - before
                is_quiet = not is_due and now - changed_at >= QUIET_SECONDS
                limit = TEXT_PAGE_WAIT_SECONDS if has_text else EMPTY_PAGE_WAIT_SECONDS
                if is_quiet or idle > limit:
                    return
            if self._age > self._request.seconds:
                self._timed_out = True
                return

    async def _markup(self) -> str:
        max_size = self._request.max_size
        markup = await self._call_probe("page()", max_size)
        if len(markup.encode(errors="replace")) > max_size:
            raise self._too_large()
        return markup

    async def _call_probe(self, call: str, max_size: int = 1_000_000) -> str:
        """Call the probe. The page may have tampered with it, so the answer is bounded here."""
        bounded = f"(s => typeof s == 'string' && s.length <= {max_size} ? s : 0)(__spinrag.{call})"
        answer: dict[str, Any] = await self._session.send(
            "Runtime.evaluate", {"expression": bounded}
        )
        self._last_reply_at = self._clock.read()
        if "exceptionDetails" in answer:
            raise _RenderError(_UNREADABLE)
        if not isinstance(value := answer["result"].get("value"), str):
            raise self._too_large()
        return value

    def _too_large(self) -> _RenderError:
        return _RenderError(f"its scripts make more than {byte_size(self._request.max_size)}")
