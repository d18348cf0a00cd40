"""Reads an imported response with the page pipeline of a crawl."""

from dataclasses import replace

from spinrag.crawl.parsing.parser_pool import ParserPool
from spinrag.crawl.pipeline.page import Page
from spinrag.crawl.pipeline.page_pipeline import PagePipeline, failed, visit_of
from spinrag.crawl.user_extensions.chain import ExtensionChain
from spinrag.extract.formats import is_worth_reading
from spinrag.fetch.gopher import reply
from spinrag.fetch.http.head import parse_head
from spinrag.maintenance.warc_import.queries import DEPTH
from spinrag.model.document import Link
from spinrag.model.job import Job, JobKind, ListedEntry, Via
from spinrag.model.network.exchange import Exchange
from spinrag.model.network.response import Failure, Headers, Response
from spinrag.model.options import Options
from spinrag.model.schemes import ftp, gopher
from spinrag.model.schemes.registry import scheme_for
from spinrag.model.text import byte_size
from spinrag.model.url import MAX_URL_CHARACTERS, UrlResolver, is_web
from spinrag.model.verdict import Flag, Reason, State, Verdict
from spinrag.system.decompress import DecompressionError, unpack

_TRUNCATED = "the archive held only its start"


class ImportReader:
    """Gives a recorded response the page and the verdict that a crawl would give it."""

    def __init__(self, options: Options) -> None:
        self._options = options
        self._parsers = ParserPool(options.timeout)
        self._extensions = ExtensionChain(options)
        self._pipeline = PagePipeline(
            replace(options, links_only=False),
            self._parsers,
            link_entries=_link_entries,
            reads_partial=True,
        )

    def close(self) -> None:
        self._parsers.close()

    async def read(self, exchange: Exchange) -> tuple[Page, Verdict]:
        response, fault = _response_of(exchange, self._options.page_bytes)
        job = Job(0, exchange.url, JobKind.PAGE, Via.LINK, DEPTH, 0)
        page = Page(job, response, self._options.robot_name)
        url, media_type = exchange.url, response.headers.media_type
        page.custom_reader = self._extensions.reader_for(url, media_type)
        is_wanted = page.custom_reader or is_worth_reading(media_type, response.body, url)
        if refusal := self._extensions.refusal(url):
            page.visit, verdict = visit_of(response, exchange.at), refusal
        elif fault and response.is_success and is_wanted:
            page.visit, verdict = visit_of(response, exchange.at), failed(page, fault)
        else:
            verdict = await self._pipeline.run(page, exchange.at)
            verdict, page.visit = self._extensions.change(url, verdict, page.visit)
        page.visit = replace(
            page.visit,
            size=response.size or exchange.size,
            credentialed=exchange.credentialed,
            noarchive=bool(page.robots.noarchive),
        )
        if not response.is_complete:
            # With these a server would confirm the page, and the rest would never be read.
            page.visit = replace(page.visit, etag="", last_modified="")
            if verdict.state is State.INDEXED or verdict.reason is Reason.EMPTY:
                verdict = replace(verdict, detail=_TRUNCATED, flag=Flag.TRUNCATED)
        return page, verdict


def _response_of(exchange: Exchange, limit: int) -> tuple[Response, Failure | None]:
    """Return the recorded response, and the reason why its body cannot be read if there is one."""
    exchange.payload.seek(0)
    payload, fault = exchange.payload.read(limit + 1), None
    headers = parse_head(exchange.head.splitlines())[1]
    if not is_web(exchange.url):
        headers = Headers({"content-type": [_media_type(exchange, payload)]})
    try:
        body, finished = unpack(payload, ",".join(headers.all("content-encoding")), limit)
    except DecompressionError as error:
        body, finished, fault = b"", False, Failure(Reason.BAD_RESPONSE, str(error))
    if max(len(body), len(payload)) > limit:
        fault = Failure(Reason.TOO_LARGE, f"more than {byte_size(limit)}")
    is_whole = not (fault or exchange.truncated or (payload and finished is False))
    response = Response(
        exchange.url, exchange.status, headers, body, is_whole, exchange.address, 0, 0
    )
    return response, fault


def _media_type(exchange: Exchange, body: bytes) -> str:
    """FTP and Gopher name no media type, so the one that another tool wrote may be anything."""
    url, written = exchange.url, exchange.media_type
    if gopher.is_gopher(url):
        type = gopher.type_of(gopher.item_at(url))
        return reply.media_type_of(type, body[: reply.SNIFF_BYTES])
    if not scheme_for(url).serves_files:
        return written
    if ftp.is_folder(url):
        return written if written in (ftp.MLSD_TYPE, "text/html") else ftp.LIST_TYPE
    promised = ftp.media_type_of(url)
    return written if promised is None else promised


def _link_entries(page: Page) -> tuple[Link, ...]:
    """In an import every entry of a directory or a menu is a link, as nothing is followed."""
    assert page.parsed
    resolve = UrlResolver(page.job.url).resolve
    entries = [
        ListedEntry(url[: MAX_URL_CHARACTERS + 1], name, type, size, modified, None)
        for href, name, type, size, modified, _ in page.parsed.items
        if href and (url := resolve(href))
    ]
    page.entries = [entry for entry in entries if not is_web(entry.url)]
    return tuple({entry.url: Link(entry.url, Via.LINK, entry.name) for entry in entries}.values())
