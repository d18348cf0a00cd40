"""--render: replacing the source of a page by what its scripts make of it in a browser."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace

from spinrag.crawl.extension import Explain, Extension, PageEvent
from spinrag.crawl.pipeline.page import Page
from spinrag.crawl.pipeline.page_pipeline import parse_html
from spinrag.crawl.run.setup import RunSetup
from spinrag.crawl.workers.context import WorkerContext
from spinrag.extensions.render import queries
from spinrag.extensions.render.browser_pool import BrowserPool
from spinrag.extensions.render.subrequests import PageRequests, ScriptCache
from spinrag.extract.charset import html_encoding
from spinrag.extract.formats import reader_for
from spinrag.extract.html.app_shell import FEW_CHARACTERS, is_app_shell
from spinrag.extract.html.links import resolve_links
from spinrag.extract.html.reader import read_html
from spinrag.fetch.browser import install
from spinrag.fetch.browser.messages import Rendered, RenderRequest
from spinrag.model.document import ParseResult
from spinrag.model.job import NEXT_RUN, Job, Purpose
from spinrag.model.network.request import Request
from spinrag.model.network.response import Headers, Response
from spinrag.model.options import Options
from spinrag.model.seed import Seed
from spinrag.model.text import count, one_line
from spinrag.model.url import is_web
from spinrag.model.verdict import Flag, Reason, State, Verdict
from spinrag.model.visit import Outcome, Rendering, Visit
from spinrag.policy.politeness.block_detection import is_challenge, is_challenge_page
from spinrag.policy.politeness.retries import after_failure
from spinrag.policy.urls.file_extensions import binary_extension
from spinrag.store.db.database import Database
from spinrag.store.read import urls

LISTED = 3


class Render(Extension):
    @classmethod
    def validate(cls, options: Options, seeds: Sequence[str]) -> None:
        install.check(options)

    @classmethod
    def needs_single_worker(cls, options: Options, seeds: Sequence[Seed]) -> str:
        """A page loads its scripts from hosts that its worker has not leased."""
        return "render" if options.render else "render_all"

    @classmethod
    def on_start(cls, db: Database, run: RunSetup) -> None:
        run.writes.append(lambda: queries.requeue_unrendered(db, run.stored_options, run.options))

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
        self._scripts = ScriptCache()
        self._browsers = BrowserPool(worker.options)
        worker.cleanup.push_async_callback(self._browsers.aclose)

    async def on_request(self, job: Job, request: Request) -> Request:
        await self._browsers.wait_for_room(job.url)
        return request

    async def on_response(self, page: Page) -> Outcome | None:
        if not (page.may_be_page and (source := await self._source_to_render(page.response))):
            return None
        page.release()  # the page's own requests need the connection
        served, options = page.response, self.worker.options
        requests = PageRequests(self.worker, self._scripts, page)
        request = RenderRequest(
            _labelled(served),
            requests.fetch,
            _is_download,
            requests.clock,
            options.timeout,
            options.page_bytes,
        )
        async with self._browsers.browser_for(served) as browser:
            rendered = await browser.render(request)
            shown = _shown(served, rendered)
            if page.is_probe:  # trap detection compares it with pages that were rendered
                page.response = replace(served, status=302) if rendered.moved_to else shown
                return None
            if not (parsed := await parse_html(self.worker.parsers, shown)):
                shown, parsed, rendered = served, source, replace(rendered, html=b"")
        if _is_nearly_empty(parsed, source, requests) and not rendered.moved_to:
            if outcome := _try_again(page.job, served, rendered, requests):
                for exchange in requests.exchanges:
                    exchange.payload.close()
                return outcome
        page.response, remark = _without_validators(shown), _remark(rendered, requests)
        page.rendering = Rendering(
            source, remark, _failure(rendered), rendered.moved_to, requests.exchanges
        )
        page.treat_as_page()
        return None

    def on_page(self, event: PageEvent) -> None:
        """Archive what the page loaded, if the page itself may be archived."""
        visit, rendering = event.visit, event.page and event.page.rendering
        for exchange in rendering.exchanges if rendering else ():
            if visit and not visit.noarchive and event.job.purpose is not Purpose.CHECK:
                self.worker.frontier.add_exchange(
                    replace(exchange, credentialed=visit.credentialed)
                )
            else:
                exchange.payload.close()

    async def _source_to_render(self, response: Response) -> ParseResult | None:
        """Return the parsed source, if the response is a page for the browser."""
        if not (response.is_success and response.is_complete and is_web(response.url)):
            return None
        if reader_for(response.headers.media_type, response.body, response.url) is not read_html:
            return None
        if is_challenge(response) or not (
            source := await parse_html(self.worker.parsers, response)
        ):
            return None
        if not self.worker.options.render_all:
            if not is_app_shell(response.body, response.headers.charset, source):
                return None
        links = resolve_links(
            response.url, source
        )  # a browser might pass a challenge, and must not try
        return None if is_challenge_page(response.url, source.document, links) else source


def _is_nearly_empty(parsed: ParseResult, source: ParseResult, requests: PageRequests) -> bool:
    """Return True if the scripts made nothing, or only an error message for what they lacked."""
    text = parsed.document.whole_text
    made_nothing = not text or text == source.document.whole_text
    return len(text) < FEW_CHARACTERS and (made_nothing or requests.lacks_its_own)


def _try_again(
    job: Job, response: Response, rendered: Rendered, requests: PageRequests
) -> Outcome | None:
    """Return the outcome of a nearly empty page if a passing fault may be the cause."""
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


def _labelled(response: Response) -> Response:
    """Label a page as we read it, or the browser might decode it otherwise or download it."""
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
    """ETag and Last-Modified describe the app shell, and not the data that it loads."""
    fields = {**response.headers.fields, "etag": [], "last-modified": []}
    return replace(response, headers=Headers(fields))
