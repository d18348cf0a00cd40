"""The kinds of source, told apart by their content."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import gettempdir

from spinrag.extensions.backlinks import access_log, queries
from spinrag.extensions.backlinks.source_context import Page, Source, SourceContext
from spinrag.extract.formats import reader_for
from spinrag.extract.html.links import resolve_links
from spinrag.extract.html.reader import read_html
from spinrag.extract.signatures import ZIP_MAGIC
from spinrag.fetch.http.head import parse_head
from spinrag.model.document import Link, UnreadableError
from spinrag.model.errors import SpinragError, UsageError
from spinrag.model.job import Via
from spinrag.model.network.exchange import Exchange
from spinrag.model.options import PAGE_BYTES
from spinrag.model.url import UrlResolver
from spinrag.store.db.sqlite.connection import MAGIC, ReadOnly
from spinrag.store.location import CollectionLocation
from spinrag.system import decompress
from spinrag.warc import files
from spinrag.warc.responses import DamagedWarcError, WarcResponses

_KINDS = "a collection, a WARC or WACZ file, or an access log"


def source_at(path: Path) -> Source:
    """Raises UsageError unless `path` can be read as a source."""
    try:
        return _recognised(path.resolve())
    except SpinragError as error:
        raise UsageError(f"--backlinks: {error}") from None
    except (*files.READ_ERRORS, RuntimeError) as error:
        cause = getattr(error, "strerror", "") or str(error) or "it is cut short"
        raise UsageError(f"--backlinks: cannot read {path}: {cause}") from None


def _recognised(path: Path) -> Source:
    store = CollectionLocation(path if path.is_dir() else path.parent).store
    if path.is_dir() and not store.is_file():
        raise UsageError(f"the folder {path} holds no collection; name {_KINDS}")
    if path.exists() and not (path.is_dir() or path.is_file()):
        raise UsageError(f"{path} is no plain file; save it first, as it is read more than once")
    # Closing a store that was opened as a plain file would drop the locks that we hold on it.
    if path.is_dir() or path == store:
        return _collection(store)
    with files.open_warc(files.WarcSource(path)) as stream:
        start = stream.read(len(MAGIC))
    if not start:
        raise UsageError(f"{path} is empty")
    if start == MAGIC:
        return _collection(path)
    if start.lstrip().startswith((b"WARC/", b"filedesc:", ZIP_MAGIC)):
        return partial(_pages_in_warcs, files.find_warc_sources(path))
    if access_log.is_one(path):
        return partial(access_log.pages, path)
    raise UsageError(
        f"{path} is not {_KINDS} (combined format, JSON lines or W3C; plain or gzipped)"
    )


def _collection(store: Path) -> Source:
    ReadOnly(store).close()

    def pages(witness: SourceContext) -> Iterator[Page]:
        with ReadOnly(store) as db:
            yield from queries.public_links(db)

    return pages


def _pages_in_warcs(warcs: list[files.WarcSource], witness: SourceContext) -> Iterator[Page]:
    for warc in warcs:
        try:
            for answer in WarcResponses(warc, Path(gettempdir()), PAGE_BYTES):
                with answer.exchange.payload:
                    if not answer.exchange.credentialed:
                        yield answer.exchange.url, _links_in(answer.exchange)
        except DamagedWarcError as damage:
            witness.remark(f"{damage}. What stands before that was used")


def _links_in(exchange: Exchange) -> tuple[Link, ...]:
    url, headers = exchange.url, parse_head(exchange.head.splitlines())[1]
    if 300 <= exchange.status < 400 and (location := headers.get("location")):
        target = UrlResolver(url).resolve(location)
        return (Link(target, Via.REDIRECT),) if target else ()
    if 200 <= exchange.status < 300:
        exchange.payload.seek(0)
        with suppress(decompress.DecompressionError, UnreadableError):
            encodings = ",".join(headers.all("content-encoding"))
            body, _ = decompress.unpack(exchange.payload.read(), encodings, PAGE_BYTES)
            if reader_for(headers.media_type, body, url) is read_html:
                return resolve_links(url, read_html(body, headers.charset))
    return ()
