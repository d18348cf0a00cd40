"""One page in the browser: letting its scripts run to their end, and taking what it shows."""

import asyncio
import json
from html import escape
from importlib.resources import files
from typing import Any
from urllib.parse import unquote

from playwright.async_api import Browser, ViewportSize

from spinrag.fetch.browser.interception import MAX_EVENTS, Interception
from spinrag.fetch.browser.messages import Rendered, RenderRequest
from spinrag.model.text import byte_size, duration

POLL_SECONDS = 0.05
QUIET_SECONDS = 0.2  # without a request, a timer or a change: the page is done
# The most to wait, in all, for the timers and changes of a page with text, and of one without.
LINGER_SECONDS = 2
PATIENCE_SECONDS = 6
TEXT_CHARACTERS = 500
STUCK_SECONDS = 10  # without an answer from the page
GRACE_SECONDS = 3  # past its time, for taking what it shows
MAX_VIEWS = 50

_WINDOW = ViewportSize(width=1280, height=4000)  # tall, for what loads when it comes into view
_PROBE = files("spinrag.fetch.browser").joinpath("probe.js").read_text(encoding="utf-8")
_VIEWS = "<!--views-->"
_CRASHED = "it crashed the browser"
_UNREADABLE = "what its scripts left cannot be read"


class _LostError(Exception):
    """The message says why."""


def _cancel(task: asyncio.Task[None]) -> None:
    task.cancel()


class Tab:
    def __init__(self, order: RenderRequest) -> None:
        self._order = order
        self._clock = order.clock
        self._requests = Interception(order)
        self._opened_at: float | None = None
        self._heard_at = self._clock.read()
        self._html = ""
        self._views: list[str] = []
        self._is_done = self._was_late = False

    async def show(self, browser: Browser, user_agent: str) -> str:
        """Gives the reason, if the browser is not to be trusted with another page."""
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
            await self._requests.begin(self._session)
            async with asyncio.TaskGroup() as group:  # a call to a crashed page never returns
                reading = group.create_task(self._read())
                page.on("crash", lambda _: _cancel(reading))
            if reading.cancelled():
                return _CRASHED
            self._is_done = True
            await context.close()
        except ExceptionGroup as errors:
            [error] = errors.exceptions
            if isinstance(error, _LostError):
                return str(error)
            return _CRASHED if "closed" in str(error) else _UNREADABLE
        except Exception:  # a lost driver raises no narrower kind
            return _CRASHED
        return ""

    async def until_stuck(self) -> str:
        while True:
            await asyncio.sleep(POLL_SECONDS)
            now = self._clock.read()
            if self._requests.events > MAX_EVENTS:
                return f"it makes more than {MAX_EVENTS:,} requests"
            if self._requests.pending:  # which it may be blocked on
                self._heard_at = now
            is_hopeless = self._age > self._order.seconds + GRACE_SECONDS and not self._is_done
            patience = STUCK_SECONDS if self._opened_at is not None else 6 * STUCK_SECONDS
            if is_hopeless or now - self._heard_at > patience:
                return "its scripts do not end"

    async def drop_requests(self) -> None:
        await self._requests.end()

    def result(self, trouble: str) -> Rendered:
        if self._requests.error:
            raise self._requests.error
        if self._requests.moved_to and not self._html:
            return Rendered(moved_to=self._requests.moved_to)
        if self._is_done:
            trouble = f"still busy after {duration(self._order.seconds)}" if self._was_late else ""
        html = self._html.replace(_VIEWS, "".join(self._views), 1)
        return Rendered(html.encode(errors="replace"), trouble=trouble)

    @property
    def _age(self) -> float:
        return 0 if self._opened_at is None else self._clock.read() - self._opened_at

    async def _read(self) -> None:
        self._opened_at = self._heard_at = self._clock.read()
        await self._session.send("Page.navigate", {"url": self._order.source.url})
        await self._settle()
        if not self._requests.moved_to:
            self._html = await self._markup("page()", self._order.max_size)
            await self._read_views()

    async def _read_views(self) -> None:
        """Hash routes are no URLs of their own, so what they show is added to their page."""
        room = self._order.max_size - len(self._html.encode(errors="replace"))
        routes: dict[str, str] = {}
        for index in range(MAX_VIEWS):
            routes |= {r: name for r, name in await self._routes() if r not in routes}
            if index == len(routes) or self._was_late or self._requests.moved_to:
                return
            route = list(routes)[index]
            await self._ask(f"go({json.dumps(route)})")
            await self._settle()
            anchor = escape(unquote(route[1:]))
            view = await self._markup(f"view({json.dumps(anchor)})", room)
            self._views.append(f'<div><h1 id="{anchor}">{escape(routes[route])}</h1>{view}</div>')
            room -= len(self._views[-1].encode(errors="replace"))

    async def _routes(self) -> list[tuple[str, str]]:
        lines = (await self._ask("routes()")).splitlines()
        return [line.partition(" ")[::2] for line in lines]

    async def _settle(self) -> None:
        requests, last, idle = self._requests, None, 0.0
        now = changed_at = self._clock.read()
        while not requests.moved_to:
            await asyncio.sleep(POLL_SECONDS)
            is_due, characters, elements = map(int, (await self._ask("state()")).split())
            before, now = now, self._clock.read()
            if (state := (characters, elements, requests.events, len(requests.pending))) != last:
                last, changed_at = state, now
            has_text = characters >= TEXT_CHARACTERS
            if requests.pending:
                if has_text and now - changed_at > PATIENCE_SECONDS:  # it holds a request open
                    return
            else:
                idle += now - before
                is_quiet = not is_due and now - changed_at >= QUIET_SECONDS
                if is_quiet or idle > (LINGER_SECONDS if has_text else PATIENCE_SECONDS):
                    return
            if self._age > self._order.seconds:
                self._was_late = True
                return

    async def _markup(self, call: str, room: int) -> str:
        markup = await self._ask(call, room)
        if len(markup.encode(errors="replace")) > room:
            raise self._too_large()
        return markup

    async def _ask(self, call: str, room: int = 1_000_000) -> str:
        """Call the probe. The page may have tampered with it, so the answer is bounded here."""
        bounded = f"(s => typeof s == 'string' && s.length <= {room} ? s : 0)(__spinrag.{call})"
        answer: dict[str, Any] = await self._session.send(
            "Runtime.evaluate", {"expression": bounded}
        )
        self._heard_at = self._clock.read()
        if "exceptionDetails" in answer:
            raise _LostError(_UNREADABLE)
        if not isinstance(value := answer["result"].get("value"), str):
            raise self._too_large()
        return value

    def _too_large(self) -> _LostError:
        return _LostError(f"its scripts make more than {byte_size(self._order.max_size)}")
