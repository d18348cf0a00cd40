"""What an imported answer says, by the readers and the rules of a crawl."""

import time
from dataclasses import dataclass, replace

from spinrag.crawl.parsing.parser_pool import ParserPool
from spinrag.crawl.pipeline.response_heads import challenge, location_link, refresh_link, visit_of
from spinrag.extract.formats import Reader as ReadBody
from spinrag.extract.formats import is_worth_reading, reader_for
from spinrag.extract.html.links import links_at
from spinrag.extract.sitemap.reader import Sitemap, sniff_listing
from spinrag.fetch.gopher import reply
from spinrag.fetch.http.head import parse_head
from spinrag.model.document import Link, ParseResult, UnreadableError
from spinrag.model.job import JobKind, Listed, Via
from spinrag.model.network.exchange import Exchange
from spinrag.model.network.response import Failure, Headers, Response
from spinrag.model.options import Options
from spinrag.model.schemes import ftp, gopher
from spinrag.model.text import byte_size, count
from spinrag.model.url import MAX_URL_CHARACTERS, Base, is_web
from spinrag.model.verdict import Reason, State, Verdict
from spinrag.model.visit import Content, Visit
from spinrag.policy.pages.indexable import why_not_indexable
from spinrag.policy.politeness.block_detection import is_challenge, reads_as_challenge
from spinrag.policy.politeness.retries import failure_of
from spinrag.policy.robots.meta_tags import RobotsMeta, directives_for
from spinrag.policy.traps.novelty import PageSample
from spinrag.system.decompress import DecompressionError, unpack

CUT_SHORT = "the archive held only its start"


@dataclass(frozen=True, slots=True)
class Read:
    response: Response
    verdict: Verdict
    visit: Visit
    kind: JobKind = JobKind.PAGE
    items: tuple[Listed, ...] = ()
    entries: tuple[Link, ...] = ()
    """Of a sitemap or a feed."""


class ImportReader:
    def __init__(self, options: Options) -> None:
        self._options = options
        self._readings = ParserPool(options)

    def close(self) -> None:
        self._readings.close()

    async def read(self, exchange: Exchange) -> Read:
        response, fault = _response(exchange, self._options.page_bytes)
        headers, url = response.headers, response.url
        visit = replace(
            visit_of(response, exchange.at),
            size=response.size or exchange.size,
            credentialed=exchange.credentialed,
            noarchive=bool(self._directives(response).noarchive),
        )
        if not response.whole:  # a server would confirm it, and the rest would never be read
            visit = replace(visit, etag="", last_modified="")
        read = Read(response, Verdict(State.NOTED, Reason.BINARY, visit.content_type), visit)
        if is_challenge(response):
            return _failed(read, challenge(response.status))
        if response.is_redirect:
            return _moved(read)
        if not response.is_success:
            return _failed(read, failure_of(response))
        if fault and is_worth_reading(headers.media_type, response.body, url):
            return _failed(read, fault)
        if response.whole and not ftp.is_ftp(url) and (listing := sniff_listing(response.body)):
            return _listed(read, is_feed=listing == "feed")
        if (reader := reader_for(headers.media_type, response.body, url)) is None:
            return replace(read, kind=JobKind.REQUISITE if is_web(url) else JobKind.PAGE)
        try:
            return await self._page(read, reader)
        except UnreadableError as error:
            state = State.NOTED if error.reason is Reason.BINARY else State.FAILED
            return replace(read, verdict=Verdict(state, error.reason, str(error)))

    def _directives(self, response: Response, reading: ParseResult | None = None) -> RobotsMeta:
        meta, header = (
            reading.document.meta if reading else (),
            response.headers.all("x-robots-tag"),
        )
        return directives_for(self._options.robot_name, meta, header, time.time())

    async def _page(self, read: Read, reader: ReadBody) -> Read:
        response, url = read.response, read.response.url
        digest, reading = await self._readings.read(response, reader)
        selected = await self._readings.selected(response, reading)
        document, items = reading.document, _items(url, reading)
        links = links_at(url, reading) + refresh_link(response)
        links += tuple({item.url: Link(item.url, Via.LINK, item.name) for item in items}.values())
        if reads_as_challenge(url, document, links):
            return _failed(read, challenge(response.status))
        directives, content = self._directives(response, reading), None
        links = directives.applied_to(links)
        is_static = bool(read.visit.etag and read.visit.last_modified)
        page = PageSample(url, document.title, document.text, links, is_static)
        if objection := why_not_indexable(page, reading, directives):
            is_cut = objection.reason is Reason.EMPTY and not response.whole
            verdict = replace(objection, detail=CUT_SHORT) if is_cut else objection
        else:
            verdict = Verdict(
                State.INDEXED, detail=selected.remark if response.whole else CUT_SHORT
            )
            content = Content(digest, response.body, selected.document, response.headers.charset)
        visit = replace(
            read.visit,
            links=links,
            content=content,
            snippet_limit=directives.snippet_limit,
            noarchive=bool(directives.noarchive),
            expires=directives.expires,
        )
        named = tuple(item for item in items if not is_web(item.url))
        return replace(read, verdict=verdict, visit=visit, items=named)


def _response(exchange: Exchange, limit: int) -> tuple[Response, Failure | None]:
    """With the reason why its body cannot be read, if there is one."""
    exchange.payload.seek(0)
    packed, fault = exchange.payload.read(limit + 1), None
    headers = parse_head(exchange.head.splitlines())[1]
    if not is_web(exchange.url):
        headers = Headers({"content-type": [_media_type(exchange, packed)]})
    try:
        body, finished = unpack(packed, ",".join(headers.all("content-encoding")), limit)
    except DecompressionError as error:
        body, finished, fault = b"", False, Failure(Reason.BAD_RESPONSE, str(error))
    if max(len(body), len(packed)) > limit:
        fault = Failure(Reason.TOO_LARGE, f"more than {byte_size(limit)}")
    is_whole = not (fault or exchange.truncated or (packed and finished is False))
    response = Response(
        exchange.url, exchange.status, headers, body, is_whole, exchange.address, 0, 0
    )
    return response, fault


def _media_type(exchange: Exchange, body: bytes) -> str:
    """FTP and Gopher name none, and so other tools write any."""
    url, written = exchange.url, exchange.media_type
    if gopher.is_gopher(url):
        type = gopher.type_of(gopher.item_at(url))
        return reply.media_type_of(type, body[: reply.TELLING_BYTES])
    if ftp.is_folder(url):
        return written if written in (ftp.MLSD_TYPE, "text/html") else ftp.LIST_TYPE
    promised = ftp.media_type_of(url)
    return written if promised is None else promised


def _failed(read: Read, failure: Failure) -> Read:
    return replace(read, verdict=Verdict(State.FAILED, failure.reason, failure.detail))


def _moved(read: Read) -> Read:
    links = location_link(read.response)
    if not links:
        return _failed(read, Failure(Reason.BAD_REDIRECT, "it has no Location that is a URL"))
    verdict = Verdict(State.REDIRECT, Reason.MOVED, links[0].url)
    return replace(read, verdict=verdict, visit=replace(read.visit, links=links))


def _listed(read: Read, is_feed: bool) -> Read:
    via, reason = (Via.FEED, Reason.FEED) if is_feed else (Via.SITEMAP, Reason.SITEMAP)
    listing = Sitemap(read.response.body, read.response.url)
    entries = tuple(Link(entry.url[: MAX_URL_CHARACTERS + 1], via) for entry in listing)
    verdict = Verdict(State.FETCHED, reason, f"lists {count(len(entries), 'URL')}")
    return replace(
        read, verdict=verdict, kind=JobKind.PAGE if is_feed else JobKind.SITEMAP, entries=entries
    )


def _items(url: str, reading: ParseResult) -> list[Listed]:
    resolve = Base(url).resolve
    return [
        Listed(target[: MAX_URL_CHARACTERS + 1], name, type, size, modified, None)
        for href, name, type, size, modified, _ in reading.items
        if href and (target := resolve(href))
    ]
