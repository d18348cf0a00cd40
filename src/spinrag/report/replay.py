"""Reads a stored copy of a URL back as it was served, to show it as a cached page."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import StrEnum

from spinrag.extract.formats import is_xml, read_markdown, reader_for
from spinrag.extract.html.reader import read_html
from spinrag.extract.signatures import image_type_of, is_binary
from spinrag.extract.text import read_plain
from spinrag.model.url import is_web
from spinrag.report.listings import PageItem, items_of
from spinrag.report.versions import StoredCopy
from spinrag.store.archive import captures
from spinrag.store.archive.captures import Capture
from spinrag.store.archive.versions import StoredSource
from spinrag.store.db.database import Database
from spinrag.store.location import CollectionLocation
from spinrag.store.read import urls
from spinrag.system.decompress import DecompressionError, unpack

MAX_WHOLE_BYTES = 32_000_000  # a larger body is streamed, and never held in memory
SNIFF_BYTES = 4096

_UNTYPED = ("", "application/octet-stream")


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
    return image_type_of(start)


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
