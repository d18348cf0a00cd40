"""Answering the requests of a page.

This speaks Chromium's own protocol. Playwright's routes do not see the target of a redirect, and
open every answer to every origin.
"""

import asyncio
from base64 import b64encode
from contextlib import suppress
from typing import Any

from playwright.async_api import CDPSession

from spinrag.fetch.browser.messages import RenderRequest, Subrequest
from spinrag.model.network.response import Response
from spinrag.model.schemes.hash_routes import shell_of, with_route
from spinrag.model.url import UrlResolver

MAX_EVENTS = 3_000  # a page that makes more requests than this, refused or not, is in a loop

_CODE = ("Script", "Stylesheet")
_DATA = ("XHR", "Fetch", "Other")
# The crawler sets these headers itself, or they could make a GET mean something else.
_NOT_SENT = (
    *("user-agent", "accept-encoding", "cookie", "host", "connection", "content-length", "range"),
    *("transfer-encoding", "if-", "sec-", "proxy-", "upgrade", "x-http-method", "x-method"),
)
# These headers describe only the transfer, or give orders that the browser must not follow.
_NOT_SHOWN = (
    *("content-encoding", "content-length", "transfer-encoding", "content-disposition"),
    *("set-cookie", "refresh", "alt-svc", "report-to", "reporting-endpoints", "nel"),
    *("www-authenticate", "speculation-rules"),
)


class Interception:
    """Answers the requests of one page with responses that the crawler fetches."""

    def __init__(self, render_request: RenderRequest) -> None:
        self.moved_to = ""
        self.events = 0
        self.pending: set[asyncio.Task[None]] = set()
        self.error: BaseException | None = None
        """The crawler's fetch function raised this, so it is no fault of the page."""
        self._render_request = render_request
        self._frame = ""
        self._is_served = self._is_refreshing = self._is_closed = False

    async def begin(self, session: CDPSession) -> None:
        self._session = session
        self._frame = (await session.send("Page.getFrameTree"))["frameTree"]["frame"]["id"]
        session.on("Fetch.requestPaused", self._on_request)
        session.on("Page.frameRequestedNavigation", self._on_navigation)
        await session.send("Fetch.enable")

    async def end(self) -> None:
        self._is_closed = True
        for task in self.pending:
            task.cancel()
        await asyncio.gather(*self.pending, return_exceptions=True)

    def _on_navigation(self, event: dict[str, Any]) -> None:
        if event["frameId"] == self._frame:  # a meta refresh is a link, with or without a browser
            self._is_refreshing = event["reason"] == "metaTagRefresh"

    def _on_request(self, event: dict[str, Any]) -> None:
        self.events += 1
        if self.events <= MAX_EVENTS and not self._is_closed:
            self.pending.add(task := asyncio.create_task(self._answer(event)))
            task.add_done_callback(self._on_answered)

    def _on_answered(self, task: asyncio.Task[None]) -> None:
        self.pending.discard(task)
        if not task.cancelled():
            self.error = self.error or task.exception()

    async def _answer(self, event: dict[str, Any]) -> None:
        if answer := await self._answer_to(event):
            command = "Fetch.fulfillRequest"
        else:  # any other reason would put an error page in the place of one that tried to leave
            command, answer = "Fetch.failRequest", {"errorReason": "Aborted"}
        with suppress(Exception):  # the page no longer wants it, or is gone
            await self._session.send(command, {"requestId": event["requestId"], **answer})

    async def _answer_to(self, event: dict[str, Any]) -> dict[str, Any] | None:
        kind, request, source = event["resourceType"], event["request"], self._render_request.source
        url, method = UrlResolver(source.url).resolve(request["url"]), request["method"]
        headers = {name.lower(): value for name, value in request["headers"].items()}
        if kind == "Document" and event["frameId"] == self._frame:
            if not self._is_served:
                self._is_served = True
                return _to_cdp_response(source) | {"responseCode": 200}
            is_elsewhere = url != shell_of(source.url) and not self._is_refreshing
            is_move = is_elsewhere and method == "GET"
            if url and is_move and not self._render_request.is_download(url):
                self.moved_to = self.moved_to or with_route(url, request.get("urlFragment", "")[1:])
            return None
        if method == "OPTIONS" and "access-control-request-method" in headers:
            return _preflight_response(headers)
        if not url or kind not in (*_CODE, *_DATA) or _is_unneeded(headers):
            return None
        sent = tuple(field for field in headers.items() if not field[0].startswith(_NOT_SENT))
        response = await self._render_request.fetch(Subrequest(url, method, sent, kind in _CODE))
        return _to_cdp_response(response) if response else None


def _is_unneeded(headers: dict[str, str]) -> bool:
    purpose = headers.get("sec-purpose") or headers.get("purpose") or ""
    is_stream_or_icon = headers.get("accept", "").startswith(("image/", "text/event-stream"))
    return "prefetch" in purpose or is_stream_or_icon or "next-router-prefetch" in headers


def _to_cdp_response(response: Response) -> dict[str, Any]:
    fields = [
        {"name": name, "value": value}
        for name, values in response.headers.fields.items()
        for value in values
        if name not in _NOT_SHOWN and name.replace("-", "").isalnum() and value.isprintable()
    ]
    return {
        "responseCode": response.status,
        "responsePhrase": "Status",  # or one that Chromium does not know is refused
        "responseHeaders": fields,
        "body": b64encode(response.body).decode(),
    }


def _preflight_response(headers: dict[str, str]) -> dict[str, Any]:
    """Allow a CORS preflight. The real response must still say that the page may read it."""
    allowed = {
        "origin": headers.get("origin", "*"),
        "methods": headers["access-control-request-method"],
        "headers": headers.get("access-control-request-headers", "*"),
        "credentials": "true",
    }
    fields = [{"name": f"access-control-allow-{k}", "value": v} for k, v in allowed.items()]
    return {"responseCode": 204, "responseHeaders": fields}
