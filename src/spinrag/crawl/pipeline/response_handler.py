"""What a response makes of its job."""

import re
import time
from dataclasses import replace
from functools import partial

from spinrag.crawl.frontier.frontier import Frontier
from spinrag.crawl.frontier.link_filter import LinkFilter
from spinrag.crawl.parsing.parser_pool import ParserPool
from spinrag.crawl.pipeline.directory_entries import DirectoryEntries
from spinrag.crawl.pipeline.ftp_folders import FtpFolders
from spinrag.crawl.pipeline.redirects import TRUSTED_HOPS, after_redirect
from spinrag.crawl.pipeline.response_heads import challenge, refresh_link, visit_of
from spinrag.crawl.pipeline.sitemaps import read_sitemap
from spinrag.crawl.pipeline.trap_detector import TrapDetector
from spinrag.extensions.archive.extension import Archiver
from spinrag.extract.formats import Reader, is_worth_reading, reader_for
from spinrag.extract.html.action_links import action_links
from spinrag.extract.html.app_shell import is_shell
from spinrag.extract.html.links import links_at, rebased
from spinrag.extract.html.reader import read_html, skim_html
from spinrag.extract.sitemap.reader import sniff_listing
from spinrag.extract.sitemap.text import MAX_SITEMAP_BYTES
from spinrag.model.document import Document, Link, ParseResult, UnreadableError
from spinrag.model.job import Job, JobKind, Via
from spinrag.model.network.request import Request
from spinrag.model.network.response import Failure, Headers, Response
from spinrag.model.options import Options
from spinrag.model.schemes.ftp import is_folder, is_ftp
from spinrag.model.text import one_line
from spinrag.model.url import Base, is_web
from spinrag.model.verdict import QUEUED, Reason, State, Verdict
from spinrag.model.visit import NEEDS_SCRIPTS, Content, Outcome, Rendering, Seen, Visit
from spinrag.policy.pages.indexable import why_not_indexable
from spinrag.policy.politeness.block_detection import is_challenge, reads_as_challenge
from spinrag.policy.politeness.retries import after_failure, failure_of
from spinrag.policy.recrawl.change_detection import NOT_MODIFIED, telling_date
from spinrag.policy.traps.novelty import PageSample
from spinrag.policy.urls.scope import may_be_a_leaf

SIGNPOST_CHARACTERS = 300  # a seed with a meta refresh and less text than this is a redirect

_CODE = re.compile(r"\.(?:css|m?js|json|map|vtt)(?:\?|$)", re.IGNORECASE)  # also if served as text


class ResponseHandler:
    def __init__(
        self,
        options: Options,
        frontier: Frontier,
        discovery: LinkFilter,
        readings: ParserPool,
        lookout: TrapDetector,
        items: DirectoryEntries,
        copies: Archiver,
    ) -> None:
        self._options = options
        self._renders = options.render or options.render_all
        self._may_skim = not (self._renders or options.has_topic or options.forms)
        self._frontier = frontier
        self._discovery = discovery
        self._readings = readings
        self._lookout = lookout
        self._items = items
        self._copies = copies
        self._folders = FtpFolders(frontier, discovery, items)

    def request_for(self, job: Job) -> Request:
        request, last = self._copies.request(self._plain_request_for(job)), job.last
        if not (last and job.is_recrawled) or job.attempts or (last.lacks_copy and request.copying):
            return request
        return replace(request, etag=last.etag, last_modified=telling_date(last))

    def _plain_request_for(self, job: Job) -> Request:
        if job.kind is JobKind.SITEMAP:
            return Request(job.url, MAX_SITEMAP_BYTES, truncate=True)
        if is_folder(job.url):
            return self._folders.request_for(job)
        wanted = is_worth_reading if job.depth else _is_worth_reading_as_seed
        return Request(job.url, self._options.page_bytes, partial(wanted, url=job.url))

    async def outcome_of(self, job: Job, result: Response | Failure) -> Outcome:
        if isinstance(result, Response) and result.is_success and not is_challenge(result):
            return await self._after_success(job, result, visit_of(result, time.time()))
        outcome = self._without_body(job, result)
        is_just_moved = outcome.verdict.state is State.REDIRECT and len(job.trail) < TRUSTED_HOPS
        if outcome.due is None and not is_just_moved:
            self._lookout.count(job, is_fruitful=False)
        return outcome

    async def after_rendering(self, job: Job, page: Response, rendering: Rendering) -> Outcome:
        job = job if job.kind.counts else replace(job, kind=JobKind.PAGE)
        if not rendering.moved_to:
            return await self._read(job, page, visit_of(page, time.time()), read_html, rendering)
        visit = visit_of(page, time.time())
        directives = self._copies.directives(job, page, rendering.source.document.meta, visit.at)
        visit = replace(visit, noarchive=bool(directives.noarchive))
        move = replace(page, status=302, headers=Headers({"location": [rendering.moved_to]}))
        outcome = after_redirect(job, move, visit, self._discovery)
        if len(job.trail) >= TRUSTED_HOPS:
            self._lookout.count(job, is_fruitful=False)
        return outcome

    def may_be_a_page(self, job: Job) -> bool:
        return job.kind.counts or (self._is_page(job) and not _CODE.search(job.url))

    def _without_body(self, job: Job, result: Response | Failure) -> Outcome:
        if isinstance(result, Failure):
            return after_failure(job, result, Visit(time.time()))
        visit = visit_of(result, time.time())
        if result.status == 304 and _is_conditional(self.request_for(job)):
            directives = self._copies.directives(job, result, (), visit.at)
            barred = Verdict(State.FETCHED, Reason.NOINDEX, one_line(directives.noindex))
            visit = replace(visit, snippet_limit=directives.snippet_limit)
            return Outcome(job, barred if directives.noindex else NOT_MODIFIED, visit)
        if is_challenge(result):
            return _challenged(job, visit)
        if result.is_full_house:  # the host rests, and gives up in the end
            verdict = Verdict(State.QUEUED, Reason.RATE_LIMITED, result.wording)
            return Outcome(job, verdict, due=visit.at, attempts=job.attempts)
        if result.is_redirect:
            if is_folder(job.url):
                self._folders.found_a_file(job, result)
            return after_redirect(job, result, visit, self._discovery)
        return self._after_error(job, result, visit)

    async def _after_success(self, job: Job, result: Response, visit: Visit) -> Outcome:
        reader = reader_for(result.headers.media_type, result.body, job.url)
        if job.kind is JobKind.REQUISITE:
            if not (reader and self._is_page(job)) or _CODE.search(job.url):
                return await self._copies.of_file(job, result, visit, reader)
            job = replace(job, kind=JobKind.PAGE)  # or the links to it would find it taken
        is_file = is_ftp(job.url) and job.kind is JobKind.PAGE
        listing = None if is_file else sniff_listing(result.body)
        if (
            job.kind is JobKind.SITEMAP
            and not listing
            and reader is read_html
            and self._is_page(job)
        ):
            job = replace(job, kind=JobKind.PAGE)  # or the links to it would find it taken
        if job.kind is JobKind.SITEMAP or (listing and result.whole):
            verdict, is_fruitful = await read_sitemap(
                job, result.body, listing == "feed", self._discovery, self._frontier
            )
            self._lookout.count(job, is_fruitful)
            return Outcome(job, verdict, visit)
        if reader is None or not result.whole:
            self._lookout.count(job, is_fruitful=result.exchange is not None)
            return await self._copies.of_file(job, result, visit, reader)
        return await self._read(job, result, visit, reader)

    def _is_page(self, job: Job) -> bool:
        verdict = self._discovery.admission.verdict_on(replace(job, kind=JobKind.PAGE))
        return job.via is not Via.CONVENTION and verdict is QUEUED

    def _after_error(self, job: Job, response: Response, visit: Visit) -> Outcome:
        failure = failure_of(response)
        if job.via is Via.CONVENTION and failure.reason is not Reason.RATE_LIMITED:
            return Outcome(job, Verdict(State.SKIPPED, Reason.NO_SITEMAP, failure.detail), visit)
        if job.via is Via.SEED and response.status == 404 and may_be_a_leaf(job.url):
            # /docs means /docs/, also where the server does not say so
            if "?" not in job.url and is_web(job.url):
                self._discovery.offer(job, job.url + "/", JobKind.PAGE, Via.REDIRECT, 0)
        return after_failure(job, failure, visit)

    async def _read(
        self,
        job: Job,
        response: Response,
        visit: Visit,
        reader: Reader,
        rendering: Rendering | None = None,
    ) -> Outcome:
        is_only_noted = self._options.links_only and job.is_only_noted
        exact = self._copies.reader(reader)
        if exact is read_html and is_only_noted and self._may_skim:
            exact = skim_html
        try:
            digest, reading = await self._readings.read(response, exact)
        except UnreadableError as error:
            self._lookout.count(job, is_fruitful=False)
            state = State.NOTED if error.reason is Reason.BINARY else State.FAILED
            return Outcome(job, Verdict(state, error.reason, str(error)), visit)
        if is_folder(job.url) and (loop := self._folders.refusal(job, response, reading.items)):
            return Outcome(job, loop, visit)
        selected = reading if is_only_noted else await self._readings.selected(response, reading)
        document = reading.document
        links = links_at(job.url, reading) + refresh_link(response)
        links += self._items.take(job, reading.items)
        if reads_as_challenge(job.url, document, links):
            return _challenged(job, visit)
        meta = document.meta + rendering.source.document.meta if rendering else document.meta
        directives = self._copies.directives(job, response, meta, visit.at)
        links = directives.applied_to(links)
        if self._discovery.admission.has_logins:
            links = self._discovery.with_harm_marked(links, _actions_in(response, reading))
        if job.depth == 0 and not is_ftp(job.url):
            self._shape_scope(job, response, document, links)
        page = PageSample(
            job.url, document.title, document.text, links, bool(visit.etag and visit.last_modified)
        )
        self._folders.look_ahead(job, links)
        barren, charset = self._lookout.read(job, page), response.headers.charset
        seen = Seen(document, links, response.body, charset, barren, not directives.nofollow)
        if not directives.noarchive:
            self._copies.complete(job, reading)
            if rendering:
                self._copies.complete(job, rendering.source)

        content = None
        if objection := why_not_indexable(
            page, reading, directives, bool(job.depth) and not is_ftp(job.url)
        ):
            verdict = objection
        elif is_only_noted:
            verdict = Verdict(State.NOTED, Reason.LINKS_ONLY)
        else:
            verdict = Verdict(State.INDEXED, detail=selected.remark or response.reply)
            content = Content(digest, response.body, selected.document, charset)
        if rendering:
            verdict = _remarked(verdict, rendering.remark)
        elif reader is read_html and is_web(job.url) and not self._renders:
            if is_shell(response.body, charset, reading):
                verdict = _remarked(verdict, NEEDS_SCRIPTS)
        visit = replace(
            visit,
            links=links,
            content=content,
            snippet_limit=directives.snippet_limit,
            noarchive=bool(directives.noarchive),
            expires=directives.expires,
            unindexed=document if job.is_recrawled and not content else None,
        )
        return Outcome(job, verdict, visit, seen=seen)

    def _shape_scope(
        self, job: Job, response: Response, document: Document, links: tuple[Link, ...]
    ) -> None:
        refresh = next((link.url for link in links if link.via is Via.REFRESH), None)
        if (
            refresh
            and len(document.text) < SIGNPOST_CHARACTERS
            and b"<noscript" not in response.body.lower()
        ):
            self._discovery.seed_moved(job, refresh, response.address)
        else:
            self._discovery.seed_read(job, links)


def _actions_in(response: Response, reading: ParseResult) -> set[str]:
    """Return the URLs that the markup of a page shows to be actions, such as "Delete"."""
    if reading.document.filetype != "html":
        return set()
    base = Base(rebased(response.url, reading.base), reading.query_codec)
    return action_links(response.body, response.headers.charset, base)


def _remarked(verdict: Verdict, remark: str) -> Verdict:
    return replace(verdict, detail=f"{remark}; {verdict.detail}" if verdict.detail else remark)


def _is_conditional(request: Request) -> bool:
    return bool(request.etag or request.last_modified)


def _challenged(job: Job, visit: Visit) -> Outcome:
    return after_failure(job, challenge(visit.status), visit)


def _is_worth_reading_as_seed(media_type: str, start: bytes, url: str = "") -> bool:
    """A seed may also be a packed sitemap."""
    return is_worth_reading(media_type, start, url) or sniff_listing(start) is not None
