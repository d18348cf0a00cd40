"""What --render adds to a visit: the page as its scripts leave it, in the place of its source."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

from spinrag.crawl.frontier.frontier import Frontier
from spinrag.crawl.parsing.parser_pool import ParserPool
from spinrag.extensions.archive.extension import Archiver
from spinrag.extensions.render.subrequests import PageRequests, SubrequestContext
from spinrag.extract.charset import html_encoding
from spinrag.extract.formats import reader_for
from spinrag.extract.html.app_shell import FEW_CHARACTERS, is_shell
from spinrag.extract.html.links import links_at
from spinrag.extract.html.reader import read_html
from spinrag.fetch.browser.install import reason_for_no_sandbox
from spinrag.fetch.browser.messages import Rendered, RenderRequest
from spinrag.fetch.identity import user_agent
from spinrag.model.document import ParseResult, UnreadableError
from spinrag.model.job import NEXT_RUN, Job, Purpose
from spinrag.model.network.response import Headers, Response
from spinrag.model.options import Options
from spinrag.model.text import one_line
from spinrag.model.url import is_web
from spinrag.model.verdict import Reason, State, Verdict
from spinrag.model.visit import NOT_RENDERED, RENDERED, Outcome, Rendering, Visit
from spinrag.policy.politeness.block_detection import is_challenge, reads_as_challenge
from spinrag.policy.politeness.retries import after_failure
from spinrag.policy.urls.file_extensions import binary_extension

if TYPE_CHECKING:
    from spinrag.fetch.browser.chromium import Chromium

log = logging.getLogger("spinrag")

BROWSERS = 4
PER_HOST = 2  # of those, so that a host with a slow pace leaves some to the others
BACKLOG_BYTES = 100_000_000  # of the pages that wait for one

Finish = Callable[[Response, Rendering], Awaitable[Outcome]]


class BrowserPool:
    """Those of a worker. None starts until a page needs it."""

    def __init__(self, options: Options) -> None:
        self._user_agent = user_agent(options)
        self._options = options
        self._all: list[Chromium] = []
        self._idle: list[Chromium] = []
        self._free = asyncio.Semaphore(BROWSERS)
        self._backlog = 0

    async def aclose(self) -> None:
        await asyncio.gather(*(browser.close() for browser in self._all))

    async def room(self) -> None:
        if self._backlog > BACKLOG_BYTES:
            async with self._free:
                pass

    @asynccontextmanager
    async def one_for(self, page: Response) -> AsyncIterator["Chromium"]:
        self._backlog += len(page.body)
        try:
            async with self._free:
                browser = self._idle.pop() if self._idle else self._another()
                try:
                    yield browser
                finally:
                    self._idle.append(browser)
        finally:
            self._backlog -= len(page.body)

    def _another(self) -> "Chromium":
        from spinrag.fetch.browser.chromium import Chromium  # which needs the extra

        reason = reason_for_no_sandbox(self._options)
        if reason and not self._all:
            log.warning(
                f"Chromium runs without its sandbox, because {reason}."
                " Render sites that you do not trust as an ordinary user, with the sandbox."
            )
        self._all.append(Chromium(self._user_agent, is_sandboxed=not reason))
        return self._all[-1]


class Renderer:
    """Of one host."""

    def __init__(
        self,
        options: Options,
        browsers: BrowserPool,
        supplier: SubrequestContext,
        frontier: Frontier,
        readings: ParserPool,
        copies: Archiver,
    ) -> None:
        self._options = options
        self._browsers = browsers
        self._supplier = supplier
        self._frontier = frontier
        self._readings = readings
        self._copies = copies
        self._share = asyncio.Semaphore(PER_HOST)

    async def room(self) -> None:
        """Wait while another page of this host would only wait for a browser."""
        async with self._share:
            await self._browsers.room()

    async def reading_if_wanted(self, response: Response) -> ParseResult | None:
        """What the source says, if this is a page for the browser."""
        if not (response.is_success and response.whole and is_web(response.url)):
            return None
        if reader_for(response.headers.media_type, response.body, response.url) is not read_html:
            return None
        if is_challenge(response) or not (source := await self._read(response)):
            return None
        if not self._options.render_all:
            if not is_shell(response.body, response.headers.charset, source):
                return None
        links = links_at(response.url, source)  # a browser might pass, and is not to try
        return None if reads_as_challenge(response.url, source.document, links) else source

    async def outcome_of(
        self,
        job: Job,
        response: Response,
        source: ParseResult,
        finish: Finish,
        is_credentialed: bool,
    ) -> Outcome:
        """The caller must hold no turn, as the page's requests need theirs."""
        requests = PageRequests(self._supplier, job, lambda answer: self._may_copy(job, answer))
        try:
            async with self._share, self._browsers.one_for(response) as browser:
                rendered = await browser.render(self._order(response, requests))
                page = _shown(response, rendered)
                if not (reading := await self._read(page)):
                    page, reading, rendered = response, source, replace(rendered, html=b"")
                if _is_wanting(reading, source, requests) and not rendered.moved_to:
                    if setback := _setback(job, response, rendered, requests):
                        return setback
                rendering = Rendering(source, _remark(rendered, requests), rendered.moved_to)
                outcome = await finish(_without_validators(page), rendering)
            if (visit := outcome.visit) and not visit.noarchive and job.errand is not Purpose.CHECK:
                while requests.copies:
                    copy = requests.copies.pop(0)
                    self._frontier.save_copy(replace(copy, credentialed=is_credentialed))
            return outcome
        finally:
            for copy in requests.copies:
                copy.payload.close()

    async def as_shown(self, probe: Job, response: Response) -> Response:
        """For a URL that the trap rules made up: they hold its page against rendered ones."""
        if not await self.reading_if_wanted(response):
            return response
        requests = PageRequests(self._supplier, probe, lambda answer: False)
        async with self._share, self._browsers.one_for(response) as browser:
            rendered = await browser.render(self._order(response, requests))
        return replace(response, status=302) if rendered.moved_to else _shown(response, rendered)

    def _order(self, response: Response, requests: PageRequests) -> RenderRequest:
        limits = (self._options.timeout, self._options.page_bytes)
        return RenderRequest(
            _labelled(response), requests.fetch, _is_download, requests.clock, *limits
        )

    async def _read(self, page: Response) -> ParseResult | None:
        try:
            return (await self._readings.read(page, self._copies.reader(read_html)))[1]
        except UnreadableError:
            return None

    def _may_copy(self, page: Job, answer: Response) -> bool:
        job = replace(page, url=answer.url)
        return not self._copies.directives(job, answer, (), time.time()).noarchive


def _is_wanting(reading: ParseResult, source: ParseResult, requests: PageRequests) -> bool:
    """Whether the scripts made nothing, or no more than an apology for what they did not get."""
    text = reading.document.text
    made_nothing = not text or text == source.document.text
    return len(text) < FEW_CHARACTERS and (made_nothing or requests.lacks_its_own)


def _setback(
    job: Job, response: Response, rendered: Rendered, requests: PageRequests
) -> Outcome | None:
    """For a page that stayed nearly empty: a fault that may pass is not to replace its text."""
    visit = Visit(time.time(), response.status, one_line(response.headers.media_type, 100))
    has_text = job.is_recrawled and job.last is not None and job.last.has_text
    if requests.fault and (has_text or not job.attempts):
        return after_failure(job, requests.fault, visit)
    if (outage := requests.outage) and (has_text or outage.reason is Reason.RATE_LIMITED):
        return Outcome(job, replace(outage, state=State.QUEUED), due=NEXT_RUN)
    if has_text and not rendered.html:
        verdict = Verdict(State.FAILED, Reason.TOO_COMPLEX, _remark(rendered, requests))
        return Outcome(job, verdict, visit, NEXT_RUN)
    return None


def _remark(rendered: Rendered, requests: PageRequests) -> str:
    if not rendered.html:
        return NOT_RENDERED + (rendered.trouble or "its scripts make too much to read")
    remark = f"{RENDERED}, as far as it got: {rendered.trouble}" if rendered.trouble else RENDERED
    if missed := requests.missed:
        url = min(missed)  # the same one each time, whichever came first
        others = f" and {len(missed) - 1} more" if len(missed) > 1 else ""
        remark += f"; it did not get {one_line(url, 200)} ({one_line(missed[url], 200)}){others}"
    return remark


def _is_download(url: str) -> bool:
    return bool(binary_extension(url))


def _labelled(response: Response) -> Response:
    """As we read it, where the browser would guess otherwise, or download it."""
    headers = response.headers
    media_type = "application/xhtml+xml" if "xhtml" in headers.media_type else "text/html"
    encoding = html_encoding(response.body, headers.charset)
    return _retyped(response, f"{media_type}; charset={encoding}", response.body)


def _shown(source: Response, rendered: Rendered) -> Response:
    return _retyped(source, "text/html; charset=utf-8", rendered.html) if rendered.html else source


def _retyped(response: Response, content_type: str, body: bytes) -> Response:
    fields = {**response.headers.fields, "content-type": [content_type]}
    return replace(response, headers=Headers(fields), body=body)


def _without_validators(response: Response) -> Response:
    """They speak for the shell, and not for the data behind it."""
    fields = {**response.headers.fields, "etag": [], "last-modified": []}
    return replace(response, headers=Headers(fields))
