"""--render: replacing the source of a page by what its scripts make of it in a browser."""

import time
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from functools import partial

from spinrag.crawl.extension import EngineExtension, Explain, PageEvent
from spinrag.crawl.pipeline.page import Page
from spinrag.crawl.pipeline.page_pipeline import parse_html
from spinrag.crawl.run.setup import RunSetup
from spinrag.crawl.workers.context import WorkerContext
from spinrag.extensions.render import queries, routes
from spinrag.extensions.render.browser_pool import BrowserPool
from spinrag.extensions.render.request_leases import RequestLeases
from spinrag.extensions.render.response_cache import CacheKey, ResponseCache
from spinrag.extensions.render.subrequests import PageRequests
from spinrag.extract.charset import html_encoding
from spinrag.extract.formats import reader_for
from spinrag.extract.html.app_shell import FEW_CHARACTERS, has_scripts, is_app_shell
from spinrag.extract.html.fields import matched_names
from spinrag.extract.html.links import resolve_links, resolve_requisites
from spinrag.extract.html.reader import read_html
from spinrag.extract.rewrite.requisites import read_html_with_requisites
from spinrag.fetch.browser import install
from spinrag.fetch.browser.messages import Rendered, RenderRequest
from spinrag.model.document import ParseResult, Selection, UnreadableError
from spinrag.model.job import NEXT_RUN, Job, Purpose
from spinrag.model.network.request import Request
from spinrag.model.network.response import Headers, Response
from spinrag.model.options import Options
from spinrag.model.schemes.hash_routes import route_of, shell_of, with_route
from spinrag.model.text import count, one_line
from spinrag.model.url import host_of, is_web
from spinrag.model.verdict import Flag, Reason, State, Verdict
from spinrag.model.visit import Outcome, Rendering, Visit
from spinrag.policy.politeness.block_detection import is_challenge, is_challenge_page
from spinrag.policy.politeness.retries import after_failure
from spinrag.policy.urls.file_extensions import binary_extension
from spinrag.store.db.database import Database
from spinrag.store.read import urls

LISTED = 3


class Render(EngineExtension):
    prefers_single_worker = True  # Each worker has browsers of its own.

    @classmethod
    def validate(cls, options: Options, seeds: Sequence[str]) -> None:
        install.check(options)

    @classmethod
    def on_start(cls, db: Database, run: RunSetup) -> None:
        run.writes.append(lambda: queries.requeue_unrendered(db, run.stored_options, run.options))
        run.writes.append(lambda: queries.clear_leases(db))

    @classmethod
    def summary(cls, db: Database, options: Options, explain: Explain) -> list[str]:
        return [
            f"{count(host.flagged, 'page')} could be read only as served, such as {host.example}:"
            f" {host.subject}"
            for host in urls.flagged_hosts(db, Flag.RENDER_FAILED)[:LISTED]
        ]

    def __init__(self, worker: WorkerContext, saved: Mapping[str, str]) -> None:
        super().__init__(worker, saved)
        install.check(worker.options)  # on a cluster, this may be another machine
        self._cache = ResponseCache()
        self._field_reader = partial(read_html, selection=Selection(fields=worker.options.field))
        self._browsers = BrowserPool(worker.options)
        self._leases = RequestLeases(worker.frontier, worker.id)
        worker.limits.may_request = self._leases.may_request
        worker.cleanup.push_async_callback(self._leases.release_all)
        worker.cleanup.push_async_callback(self._browsers.aclose)

    async def run_in_background(self) -> None:
        await self._leases.run()

    async def on_request(self, job: Job, request: Request) -> Request | Response:
        """Answer for a hash route with its shell, if that has been fetched."""
        await self._browsers.wait_for_room(job.url)
        if not route_of(job.url):
            return request
        if not self._cache.get(shell := CacheKey(request.url)):  # it may be on its way
            await (await self.worker.hosts.look_up(host_of(job.url))).host.wait_until_idle()
        return self._cache.get(shell) or request

    async def on_response(self, page: Page) -> Outcome | None:
        served, options = page.response, self.worker.options
        if not (page.may_be_page and (source := await self._source_of(served))):
            return None
        is_shell = options.render_all or is_app_shell(served.body, served.headers.charset, source)
        if is_shell or route_of(page.job.url):
            self._cache.add(CacheKey(served.url), served)
        if is_shell or await self._needs_browser_for_fields(page.job, served):
            return await self._read_as_rendered(page, source)
        if served.exchange and has_scripts(served.body):
            await self._record_requests(page)
        return None

    def on_page(self, event: PageEvent) -> None:
        """Archive what the page loaded, if the page itself may be archived."""
        page, visit = event.page, event.visit
        if not (page and page.subrequests):
            return
        if visit and not visit.noarchive and event.job.purpose is not Purpose.CHECK:
            for exchange in page.subrequests:
                self.worker.frontier.add_exchange(
                    replace(exchange, credentialed=visit.credentialed)
                )
        else:
            self._drop_subrequests(page)

    def _drop_subrequests(self, page: Page) -> None:
        """Archive nothing that a page loaded. Another page that needs it fetches it again."""
        self._cache.discard({exchange.url for exchange in page.subrequests})
        for exchange in page.subrequests:
            exchange.payload.close()
        page.subrequests = ()

    async def _source_of(self, response: Response) -> ParseResult | None:
        """Return the parsed source, if the response is a page that a browser may be given."""
        if not (response.is_success and response.is_complete and is_web(response.url)):
            return None
        if reader_for(response.headers.media_type, response.body, response.url) is not read_html:
            return None
        if is_challenge(response) or not (
            source := await parse_html(self.worker.parsers, response)
        ):
            return None
        # A browser might pass a challenge, and must not try.
        links = resolve_links(response.url, source)
        return None if is_challenge_page(response.url, source.document, links) else source

    async def _needs_browser_for_fields(self, job: Job, served: Response) -> bool:
        """Return whether a --field has no value in a page whose scripts might give it one.

        A recrawl reads a page in the way it was stored, or a new field would look like an edit.
        """
        options = self.worker.options
        if not (options.field and has_scripts(served.body)):
            return False
        if job.is_recrawled and job.last and job.last.has_text:
            return job.last.needed_browser
        with suppress(UnreadableError):
            charset = served.headers.charset
            _, parsed = await self.worker.parsers.parse(self._field_reader, served.body, charset)
            return len(matched_names(parsed.document.fields)) < len(options.field)
        return False

    @asynccontextmanager
    async def _in_browser(
        self, page: Page, is_read: bool
    ) -> AsyncIterator[tuple[Rendered, PageRequests]]:
        """Run a page's scripts. The block keeps the browser, which bounds the pages in memory."""
        page.release()  # the page's own requests need the connection
        options = self.worker.options
        requests = PageRequests(self.worker, self._cache, page, is_read)
        request = RenderRequest(
            _with_declared_type(page.response),
            route_of(page.job.url),
            requests.fetch,
            _is_download,
            requests.clock,
            options.timeout,
            options.page_bytes,
        )
        page.subrequests = requests.exchanges
        async with self._browsers.browser_for(page.response) as browser:
            rendered = await browser.render(request)
            if self.worker.recording:
                page.requisites = await self._requisites_of(page.response, rendered)
            yield rendered, requests

    async def _record_requests(self, page: Page) -> None:
        """Run a page that is read as served, so that the archive gets what its scripts load."""
        async with self._in_browser(page, is_read=False):
            pass

    async def _requisites_of(self, served: Response, rendered: Rendered) -> list[str]:
        urls: list[str] = []
        for version in (served, _shown(served, rendered.html)):
            with suppress(UnreadableError):
                _, parsed = await self.worker.parsers.parse(
                    read_html_with_requisites, version.body, version.headers.charset
                )
                urls += resolve_requisites(served.url, parsed)
        return urls

    async def _read_as_rendered(self, page: Page, source: ParseResult) -> Outcome | None:
        served, url = page.response, page.job.url
        async with self._in_browser(page, is_read=True) as (rendered, requests):
            moved_to = rendered.moved_to
            if rendered.html:
                moved_to = routes.redirect_of(url, rendered.fragment)
            shown = _shown(served, rendered.html)
            if not (parsed := await parse_html(self.worker.parsers, shown)):
                shown, parsed, rendered = served, source, replace(rendered, html=b"")
        # A shell that moves on to `#/home` gets that route's title, so that the two are one page.
        if rendered.html and route_of(with_route(shell_of(url), rendered.fragment)):
            html = routes.with_own_title(rendered.html, parsed.document, source.document)
            is_missing = routes.is_missing(url, parsed.document, requests.statuses)
            shown = replace(_shown(served, html), status=404 if is_missing else served.status)
        if page.is_probe:  # trap detection compares it with pages that were rendered
            self._drop_subrequests(page)
            page.response = replace(served, status=302) if moved_to else shown
            return None
        if _is_nearly_empty(parsed, source, requests) and not moved_to:
            if outcome := _retry_outcome(page.job, served, rendered, requests):
                self._drop_subrequests(page)
                return outcome
        page.response = _without_validators(shown)
        page.rendering = Rendering(
            source, _remark(rendered, requests), _failure(rendered), moved_to
        )
        page.treat_as_page()
        return None


def _is_nearly_empty(parsed: ParseResult, source: ParseResult, requests: PageRequests) -> bool:
    """Return True if the scripts made nothing, or only an error message for what they lacked."""
    text = parsed.document.whole_text
    made_nothing = not text or text == source.document.whole_text
    return len(text) < FEW_CHARACTERS and (made_nothing or requests.lacks_essentials)


def _retry_outcome(
    job: Job, response: Response, rendered: Rendered, requests: PageRequests
) -> Outcome | None:
    """Return the outcome of a nearly empty page if a transient failure may be the cause."""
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


def _failure(rendered: Rendered) -> str:
    return (
        "" if rendered.html else rendered.trouble or "its scripts produce too much content to parse"
    )


def _remark(rendered: Rendered, requests: PageRequests) -> str:
    if not rendered.html:
        return f"read as served, since rendering failed: {_failure(rendered)}"
    remark = "rendered in a browser"
    if rendered.trouble:
        remark += f", as far as it got: {rendered.trouble}"
    if missed := requests.missed:
        url = min(missed)  # the same one each time, whichever came first
        others = f" and {len(missed) - 1} more" if len(missed) > 1 else ""
        remark += f"; it did not get {one_line(url, 200)} ({one_line(missed[url], 200)}){others}"
    return remark


def _is_download(url: str) -> bool:
    return bool(binary_extension(url))


def _with_declared_type(response: Response) -> Response:
    """Label a page as we read it, or the browser might decode it otherwise or download it."""
    headers = response.headers
    media_type = "application/xhtml+xml" if "xhtml" in headers.media_type else "text/html"
    encoding = html_encoding(response.body, headers.charset)
    return _retyped(response, f"{media_type}; charset={encoding}", response.body)


def _shown(source: Response, html: bytes) -> Response:
    return _retyped(source, "text/html; charset=utf-8", html) if html else source


def _retyped(response: Response, content_type: str, body: bytes) -> Response:
    fields = {**response.headers.fields, "content-type": [content_type]}
    return replace(response, headers=Headers(fields), body=body)


def _without_validators(response: Response) -> Response:
    """ETag and Last-Modified describe the app shell, and not the data that it loads."""
    fields = {**response.headers.fields, "etag": [], "last-modified": []}
    return replace(response, headers=Headers(fields))
