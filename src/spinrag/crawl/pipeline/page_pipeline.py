"""The page pipeline: the steps from a response to its verdict, its text and its links.

A crawl, an import and a reindex all read pages here. The pipeline queues and stores nothing: it
fills in a `Page`, and the caller decides what to do with that.
"""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

from spinrag.crawl.parsing.parser_pool import ParserPool
from spinrag.crawl.pipeline.page import Page
from spinrag.extract.formats import FORMATS, Reader, reader_for
from spinrag.extract.html.links import refresh_target, resolve_links
from spinrag.extract.html.reader import read_html, skim_html
from spinrag.extract.link_header import header_references
from spinrag.extract.rewrite.requisites import read_html_with_requisites
from spinrag.extract.sitemap.reader import Sitemap, sniff_sitemap
from spinrag.model.document import Link, ParseResult, Selection, UnreadableError
from spinrag.model.job import JobKind, Via
from spinrag.model.network.response import Failure, Response
from spinrag.model.options import Options
from spinrag.model.schemes.hash_routes import route_of, with_route
from spinrag.model.schemes.registry import scheme_for
from spinrag.model.text import count, one_line
from spinrag.model.url import MAX_URL_CHARACTERS, UrlResolver
from spinrag.model.verdict import Flag, Reason, State, Verdict
from spinrag.model.visit import Content, Visit, digest_of
from spinrag.policy.pages.indexable import why_not_indexable
from spinrag.policy.politeness.block_detection import CHALLENGE, is_challenge, is_challenge_page
from spinrag.policy.politeness.retries import failure_of
from spinrag.policy.recrawl.change_detection import NOT_MODIFIED
from spinrag.policy.robots.meta_tags import may_restrict

ENTRIES_AT_A_TIME = 1_000  # of a sitemap, between which other tasks get their turn


class PagePipeline:
    """Runs the steps on a page, until one of them gives it a verdict."""

    def __init__(
        self,
        options: Options,
        parsers: ParserPool,
        *,
        link_entries: Callable[[Page], tuple[Link, ...]] = lambda page: (),
        may_skim: bool = False,
        reads_partial: bool = False,
    ) -> None:
        """`link_entries` returns those entries of a directory or a menu that count as its links.

        With `may_skim`, --links-only parses HTML in a quicker way that gets its text only roughly.
        With `reads_partial`, the start of a body that was cut short is read as a page.
        """
        self._options = options
        self._parsers = parsers
        self._link_entries = link_entries
        self._may_skim = may_skim
        self._reads_partial = reads_partial
        self._selecting_reader: Reader | None = None
        if options.selection != Selection():
            self._selecting_reader = partial(read_html, selection=options.selection)
        # Fields are read in the first pass, since they tell a page from its copies.
        self._field_readers: dict[Reader, Reader] = {
            reader: partial(reader, selection=Selection(fields=options.field))
            for reader in (read_html, read_html_with_requisites)
            if options.field
        }

    async def run(self, page: Page, at: float) -> Verdict:
        """Take a page through the steps. The first that gives a verdict ends them."""
        page.visit = visit_of(page.response, at)
        return (
            self._check_status(page)
            or await self._choose_reader(page)
            or await self._parse(page)
            or self._extract_links(page)
            or self._apply_robots_meta(page)
            or await self._extract_content(page)
        )

    def _check_status(self, page: Page) -> Verdict | None:
        """Settle a response that has no body to read: a 304, a redirect or an error."""
        response = page.response
        if response.status == 304 and page.is_conditional:
            robots = page.robots
            page.visit = replace(page.visit, snippet_limit=robots.snippet_limit)
            noindex = Verdict(State.FETCHED, Reason.NOINDEX, one_line(robots.noindex))
            return noindex if robots.noindex else NOT_MODIFIED
        if is_challenge(response):
            return _challenged(page)
        if page.rendering and page.rendering.moved_to:
            page.visit = replace(page.visit, noarchive=bool(page.robots.noarchive))
            return _redirected(page, page.rendering.moved_to, route_of(page.rendering.moved_to))
        if response.is_redirect:
            location = response.headers.get("location")
            route = location.partition("#")[2] or route_of(page.job.url)  # RFC 9110, 10.2.2
            return _redirected(page, location, route if self._options.runs_scripts else "")
        return None if response.is_success else failed(page, failure_of(response))

    async def _choose_reader(self, page: Page) -> Verdict | None:
        """Find the reader for a page. A sitemap, a feed or any other file is settled here."""
        response, kind = page.response, page.job.kind
        page.reader = reader = page.custom_reader or reader_for(
            response.headers.media_type, response.body, response.url
        )
        if kind is JobKind.REQUISITE and not (reader and page.may_be_page):
            return await self._note_file(page)
        is_plain_file = kind is not JobKind.SITEMAP and scheme_for(page.job.url).serves_files
        root = None if is_plain_file or page.custom_reader else sniff_sitemap(response.body)
        if kind is not JobKind.SITEMAP or (reader is read_html and page.may_be_page and not root):
            page.treat_as_page()
        if page.job.kind is JobKind.SITEMAP or (root and response.is_complete):
            return await _read_sitemap(page, is_feed=root == "feed")
        if reader is None or not (response.is_complete or self._reads_partial):
            return await self._note_file(page)
        return None

    async def _note_file(self, page: Page) -> Verdict:
        page.is_file = True
        # A frame is parsed although it is not searched, as it has requisites of its own.
        if page.reader is read_html and page.response.is_complete:
            page.parsed = await parse_html(self._parsers, page.response)
        return Verdict(State.NOTED, Reason.BINARY, page.visit.content_type)

    async def _parse(self, page: Page) -> Verdict | None:
        assert page.reader
        reader, response, charset = page.reader, page.response, page.response.headers.charset
        if reader is read_html:
            is_skimmed = self._may_skim and self._is_only_noted(page)
            reader = skim_html if is_skimmed else _html_reader(response)
            reader = self._field_readers.get(reader, reader)
        try:
            if page.custom_reader:  # it knows the URL, and cannot go to another process
                page.digest, page.parsed = digest_of(response.body), reader(response.body, charset)
            else:
                page.digest, page.parsed = await self._parsers.parse(reader, response.body, charset)
        except UnreadableError as error:
            state = State.NOTED if error.reason is Reason.BINARY else State.FAILED
            return Verdict(state, error.reason, str(error))
        return None

    def _extract_links(self, page: Page) -> Verdict | None:
        assert page.parsed
        url, headers = page.job.url, page.response.headers
        in_headers = header_references(url, headers.all("link"))
        page.links = resolve_links(url, page.parsed, in_headers, self._options.runs_scripts)
        if refresh := headers.get("refresh"):
            page.links += _header_link(url, refresh_target(refresh), Via.REFRESH)
        if page.parsed.items:
            page.links += self._link_entries(page)
        is_challenged = is_challenge_page(url, page.parsed.document, page.links)
        return _challenged(page) if is_challenged else None

    def _apply_robots_meta(self, page: Page) -> Verdict | None:
        """Apply nofollow and the other directives. Settle a page that is not to be indexed."""
        assert page.parsed
        job, robots = page.job, page.robots
        page.links, page.is_read = robots.apply_nofollow(page.links), True
        page.visit = replace(
            page.visit,
            links=page.links,
            snippet_limit=robots.snippet_limit,
            noarchive=bool(robots.noarchive),
            expires=robots.expires,
        )
        may_be_soft_404 = bool(job.depth) and not scheme_for(job.url).serves_files
        return why_not_indexable(page.sample, page.parsed, robots, may_be_soft_404)

    async def _extract_content(self, page: Page) -> Verdict:
        assert page.parsed
        if self._is_only_noted(page):
            return Verdict(State.NOTED, Reason.LINKS_ONLY)
        response, parsed, charset = page.response, page.parsed, page.response.headers.charset
        selects_text = self._options.content_selector or self._options.drop_selector
        if selects_text and page.reader is read_html:
            parsed = await self.read_again("html", response.body, charset) or parsed
        content = Content(page.digest, response.body, parsed.document, charset)
        page.visit = replace(page.visit, content=content)
        remark = parsed.remark or response.reply
        return Verdict(State.INDEXED, detail=remark, flag=Flag.PARTIAL if remark else Flag.NONE)

    async def read_again(self, filetype: str, body: bytes, charset: str) -> ParseResult | None:
        """Read a body for its text, with the selectors. Links and traps go by the whole page."""
        with suppress(UnreadableError):
            reader = (filetype == "html" and self._selecting_reader) or FORMATS[filetype].reader
            return (await self._parsers.parse(reader, body, charset))[1]
        return None

    def _is_only_noted(self, page: Page) -> bool:
        return self._options.links_only and page.job.is_only_noted


async def parse_html(parsers: ParserPool, response: Response) -> ParseResult | None:
    """Parse HTML as the pipeline does, so that both share the cached result."""
    with suppress(UnreadableError):
        reader = _html_reader(response)
        return (await parsers.parse(reader, response.body, response.headers.charset))[1]
    return None


def _html_reader(response: Response) -> Reader:
    """A page that is being copied is also searched for the files that it needs to display."""
    return read_html_with_requisites if response.exchange else read_html


def visit_of(response: Response, at: float) -> Visit:
    headers = response.headers
    robots_header = one_line(", ".join(tags)) if (tags := headers.all("x-robots-tag")) else ""
    return Visit(
        at=at,
        status=response.status,
        content_type=one_line(headers.media_type, 100),
        size=response.size,
        etag=headers.get("etag")[:500],
        last_modified=headers.get("last-modified")[:100],
        robots_header=robots_header if robots_header and may_restrict(robots_header) else "",
    )


def failed(page: Page, failure: Failure) -> Verdict:
    page.failure = failure
    return failure.verdict(State.FAILED)


def _challenged(page: Page) -> Verdict:
    detail = f"{CHALLENGE}, HTTP {page.response.status}"
    return failed(page, Failure(Reason.BLOCKED, detail, flag=Flag.CHALLENGE))


def _redirected(page: Page, location: str, route: str) -> Verdict:
    if not (links := _header_link(page.job.url, location, Via.REDIRECT, route)):
        detail = (
            f"its Location, {location[:200]!r}, is not a URL" if location else "it has no Location"
        )
        return Verdict(State.FAILED, Reason.BAD_REDIRECT, detail)
    page.links, page.visit = links, replace(page.visit, links=links)
    return Verdict(State.REDIRECT, Reason.MOVED, links[0].url, subject=links[0].url)


def _header_link(base: str, href: str | None, via: Via, route: str = "") -> tuple[Link, ...]:
    url = href and UrlResolver(base).resolve(href)
    return (Link(with_route(url, route)[: MAX_URL_CHARACTERS + 1], via),) if url else ()


async def _read_sitemap(page: Page, is_feed: bool) -> Verdict:
    sitemap, entries = Sitemap(page.response.body, page.job.url), []
    for entry in sitemap:
        entries.append(entry)
        if len(entries) % ENTRIES_AT_A_TIME == 0:
            await asyncio.sleep(0)
    problem = one_line(sitemap.problem)
    if problem and not entries:
        if page.job.via is Via.CONVENTION:
            return Verdict(State.SKIPPED, Reason.NO_SITEMAP, problem)
        return Verdict(State.FAILED, Reason.BAD_LISTING, problem)
    page.sitemap = entries
    detail = f"lists {count(len(entries), 'URL')}. {problem}".rstrip(". ")
    return Verdict(State.FETCHED, Reason.FEED if is_feed else Reason.SITEMAP, detail)
