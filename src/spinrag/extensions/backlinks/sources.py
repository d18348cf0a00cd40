"""Opening the sources of --backlinks, whose kinds are recognised by their content."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import gettempdir

from spinrag.extensions.backlinks import access_log, queries
from spinrag.extensions.backlinks.collect import Source, SourcePage, Warn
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
from spinrag.model.seed import Seed
from spinrag.model.url import UrlResolver
from spinrag.store.db.sqlite.connection import MAGIC, ReadOnly
from spinrag.store.location import CollectionLocation
from spinrag.system import decompress
from spinrag.warc import files
from spinrag.warc.responses import DamagedWarcError, WarcResponses

_KINDS = "a collection, a WARC or WACZ file, or an access log"


def open_source(path: Path) -> Source:
    """Return a reader for `path`, or raise UsageError if it is no source."""
    try:
        return _detect_source(path.resolve())
    except SpinragError as error:
        raise UsageError(f"--backlinks: {error}") from None
    except (*files.READ_ERRORS, RuntimeError) as error:
        cause = getattr(error, "strerror", "") or str(error) or "it is cut short"
        raise UsageError(f"--backlinks: cannot read {path}: {cause}") from None


def _detect_source(path: Path) -> Source:
    store = CollectionLocation(path if path.is_dir() else path.parent).store
    if path.is_dir() and not store.is_file():
        raise UsageError(f"the folder {path} holds no collection; name {_KINDS}")
    if path.exists() and not (path.is_dir() or path.is_file()):
        raise UsageError(
            f"{path} is not a regular file; save it first, as it is read more than once"
        )
    # Closing a store that was opened as a plain file would drop the locks that we hold on it.
    if path.is_dir() or path == store:
        return _open_collection(store)
    with files.open_warc(files.WarcSource(path)) as stream:
        start = stream.read(len(MAGIC))
    if not start:
        raise UsageError(f"{path} is empty")
    if start == MAGIC:
        return _open_collection(path)
    if start.lstrip().startswith((b"WARC/", b"filedesc:", ZIP_MAGIC)):
        return partial(_pages_in_warcs, files.find_warc_sources(path))
    if access_log.is_access_log(path):
        return partial(access_log.pages, path)
    raise UsageError(
        f"{path} is not {_KINDS} (combined format, JSON lines or W3C; plain or gzipped)"
    )


def _open_collection(store: Path) -> Source:
    ReadOnly(store).close()

    def pages(seeds: Sequence[Seed], warn: Warn) -> Iterator[SourcePage]:
        with ReadOnly(store) as db:
            yield from queries.public_links(db)

    return pages


def _pages_in_warcs(
    warcs: list[files.WarcSource], seeds: Sequence[Seed], warn: Warn
) -> Iterator[SourcePage]:
    for warc in warcs:
        try:
            for response in WarcResponses(warc, Path(gettempdir()), PAGE_BYTES):
                with response.exchange.payload:
                    if not response.exchange.credentialed:
                        yield response.exchange.url, _links_in(response.exchange)
        except DamagedWarcError as damage:
            warn(f"{damage}. The records before that were used")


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
