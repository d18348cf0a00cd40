"""Reads a stored copy of a URL back as it was served, to show it as a cached page."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import StrEnum

from spinrag.extract.formats import is_xml, read_markdown, reader_for
from spinrag.extract.html.reader import read_html
from spinrag.extract.signatures import is_binary
from spinrag.extract.text import read_plain
from spinrag.model.document import Document
from spinrag.model.text import printable
from spinrag.model.url import UrlResolver, is_web
from spinrag.report.versions import StoredCopy
from spinrag.store.archive import captures
from spinrag.store.archive.captures import Capture
from spinrag.store.archive.versions import StoredSource
from spinrag.store.db.database import Database
from spinrag.store.location import CollectionLocation
from spinrag.store.read import urls
from spinrag.store.read.listed_files import to_datetime
from spinrag.store.read.urls import UrlRecord
from spinrag.system.decompress import DecompressionError, unpack

MAX_WHOLE_BYTES = 32_000_000  # anything larger is only passed on, in pieces
SNIFF_BYTES = 4096

_UNTYPED = ("", "application/octet-stream")
_IMAGE_SIGNATURES = {  # from the WHATWG's MIME Sniffing Standard; none of these can hold a script
    "image/png": re.compile(rb"\x89PNG\r\n\x1a\n"),
    "image/jpeg": re.compile(rb"\xff\xd8\xff"),
    "image/gif": re.compile(rb"GIF8[79]a"),
    "image/webp": re.compile(rb"RIFF.{4}WEBPVP", re.DOTALL),
    "image/bmp": re.compile(rb"BM.{4}\0{4}", re.DOTALL),
    "image/avif": re.compile(rb".{4}ftypavif", re.DOTALL),
}


@dataclass(frozen=True, slots=True)
class PageItem:
    """One entry of a listing or menu. Its URL is empty if it is not a link."""

    url: str
    name: str
    type: str
    size: int | None
    date: str


def items_of(db: Database, entry: UrlRecord, page: Document) -> tuple[PageItem, ...]:
    if not entry.digest or page.filetype not in ("folder", "menu"):
        return ()
    from spinrag.extract.formats import reader_for  # slow to load

    source, charset = urls.source(db, entry.digest)
    reader, resolve = reader_for(entry.content_type or "", source), UrlResolver(entry.url).resolve
    return tuple(
        PageItem((href and resolve(href)) or "", name, type, size, _day(modified))
        for href, name, type, size, modified, _ in (reader(source, charset).items if reader else ())
    )


def verbatim_of(db: Database, entry: UrlRecord, page: Document) -> str:
    if not entry.digest or page.filetype != "txt" or is_web(entry.url):
        return ""
    from spinrag.extract.charset import decode

    return printable(decode(*urls.source(db, entry.digest)).replace("\r\n", "\n"))


def _day(time: float | None) -> str:
    return "" if time is None else to_datetime(time).date().isoformat()


class ReplayKind(StrEnum):
    """Says how a copy is shown. A drawing is an SVG image, and a file is only downloaded."""

    PAGE = "page"
    STYLE = "style"
    DRAWING = "drawing"
    IMAGE = "image"
    TEXT = "text"
    FILE = "file"


@dataclass(frozen=True, slots=True)
class Replay:
    """A copy's kind and content."""

    kind: ReplayKind
    body: bytes | None
    """The decompressed body. If it is None, the payload has to be streamed instead."""
    charset: str = ""
    content_encoding: str = ""
    """The encoding of the streamed payload."""
    image_type: str = ""
    """The media type of an image that came without one, as all files from FTP do."""


def replay(db: Database, copy: StoredCopy) -> Replay:
    """Read a copy. Raise SpinragError if the archive has lost it."""
    if isinstance(copy, StoredSource):
        body, charset = urls.source(db, copy.digest)
        return Replay(_detect_kind(copy, body), body, charset)
    with captures.open_capture(db, copy) as response:
        headers, payload = response.headers, captures.verify_payload(db, copy, response.payload)
        start = next(payload, b"")
        encoding = ",".join(headers.all("content-encoding"))
        if not encoding and (image_type := _sniff_image(copy, start)):
            return Replay(ReplayKind.IMAGE, None, image_type=image_type)
        kind = _detect_kind(copy, start)
        streamed = Replay(kind if kind is ReplayKind.IMAGE else ReplayKind.FILE, None, "", encoding)
        is_plain_file = kind is streamed.kind and not encoding and len(start) < copy.size
        if is_plain_file or copy.size > MAX_WHOLE_BYTES:
            return streamed
        body = b"".join([start, *payload])
    try:
        data = unpack(body, encoding, MAX_WHOLE_BYTES).data
    except DecompressionError:  # as it was served
        return Replay(ReplayKind.FILE, body)
    if len(data) > MAX_WHOLE_BYTES:
        return streamed
    return Replay(_detect_kind(copy, data), data, headers.charset)


def stream_payload(location: CollectionLocation, copy: StoredCopy) -> Iterator[bytes]:
    assert isinstance(copy, Capture)  # a source is always whole
    with location.open() as db, captures.open_capture(db, copy) as response:
        yield from captures.verify_payload(db, copy, response.payload)


def listing_items(db: Database, copy: StoredCopy) -> tuple[PageItem, ...]:
    """Return the entries of a copy that is an FTP listing or a Gopher menu."""
    if not (isinstance(copy, StoredSource) and (entry := urls.by_url(db, copy.url))):
        return ()
    past_entry = replace(entry, digest=copy.digest, content_type=copy.media_type)
    return items_of(db, past_entry, urls.document(db, copy.digest))


def _sniff_image(copy: StoredCopy, start: bytes) -> str:
    """Return the media type that an image's first bytes show, unless a web server named one."""
    if is_web(copy.url) and copy.media_type not in _UNTYPED:
        return ""
    return next((name for name, sign in _IMAGE_SIGNATURES.items() if sign.match(start)), "")


def _detect_kind(copy: StoredCopy, body: bytes) -> ReplayKind:
    media_type, start = copy.media_type, body[:SNIFF_BYTES]
    if media_type == "text/css":
        return ReplayKind.STYLE
    if media_type == "image/svg+xml":
        return ReplayKind.DRAWING
    if media_type.startswith("image/"):
        return ReplayKind.IMAGE
    reader = reader_for(media_type, start, copy.url)
    if reader is read_html:
        return ReplayKind.PAGE
    is_code = is_xml(media_type) or media_type.endswith(("json", "script"))
    is_text = not reader and (is_code or media_type.startswith("text/")) and not is_binary(start)
    return ReplayKind.TEXT if is_text or reader in (read_plain, read_markdown) else ReplayKind.FILE
