"""Reading a copy back: what kind of thing it is, and its bytes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import StrEnum

from spinrag.extract.formats import is_xml, read_markdown, reader_for
from spinrag.extract.html.reader import read_html
from spinrag.extract.plain import read_plain
from spinrag.extract.signatures import is_binary
from spinrag.report.served_text import PageItem, items_of
from spinrag.report.versions import Kept
from spinrag.store.archive import captures
from spinrag.store.archive.captures import Capture
from spinrag.store.archive.versions import StoredSource
from spinrag.store.db.database import Database
from spinrag.store.location import CollectionLocation
from spinrag.store.read import urls
from spinrag.system.decompress import DecompressionError, unpack

MAX_WHOLE_BYTES = 32_000_000  # anything larger is only passed on, in pieces
SNIFF_BYTES = 4096


class ReplayKind(StrEnum):
    PAGE = "page"
    STYLE = "style"
    DRAWING = "drawing"
    IMAGE = "image"
    TEXT = "text"
    FILE = "file"


@dataclass(frozen=True, slots=True)
class Replay:
    form: ReplayKind
    body: bytes | None
    """Unpacked. If it is None, `pieces` gives the payload."""
    charset: str = ""
    content_encoding: str = ""
    """Of those pieces."""


def replay(db: Database, kept: Kept) -> Replay:
    """Raises SpinragError if the archive has lost it."""
    if isinstance(kept, StoredSource):
        body, charset = urls.source(db, kept.digest)
        return Replay(_form(kept, body), body, charset)
    with captures.opened(db, kept) as copy:
        headers, payload = copy.headers, captures.checked(db, kept, copy.payload)
        start = next(payload, b"")
        packing = ",".join(headers.all("content-encoding"))
        form = _form(kept, start)
        streamed = Replay(form if form is ReplayKind.IMAGE else ReplayKind.FILE, None, "", packing)
        is_plain_file = form is streamed.form and not packing and len(start) < kept.size
        if is_plain_file or kept.size > MAX_WHOLE_BYTES:
            return streamed
        body = b"".join([start, *payload])
    try:
        data = unpack(body, packing, MAX_WHOLE_BYTES).data
    except DecompressionError:  # as it was served
        return Replay(ReplayKind.FILE, body)
    if len(data) > MAX_WHOLE_BYTES:
        return streamed
    return Replay(_form(kept, data), data, headers.charset)


def pieces(folder: CollectionLocation, kept: Kept) -> Iterator[bytes]:
    assert isinstance(kept, Capture)  # a source is always whole
    with folder.open() as db, captures.opened(db, kept) as copy:
        yield from captures.checked(db, kept, copy.payload)


def items_in(db: Database, kept: Kept) -> tuple[PageItem, ...]:
    """The lines of an FTP listing or of a Gopher menu."""
    if not (isinstance(kept, StoredSource) and (entry := urls.by_url(db, kept.url))):
        return ()
    then = replace(entry, digest=kept.digest, content_type=kept.media_type)
    return items_of(db, then, urls.document(db, kept.digest))


def _form(kept: Kept, body: bytes) -> ReplayKind:
    media_type, start = kept.media_type, body[:SNIFF_BYTES]
    if media_type == "text/css":
        return ReplayKind.STYLE
    if media_type == "image/svg+xml":
        return ReplayKind.DRAWING
    if media_type.startswith("image/"):
        return ReplayKind.IMAGE
    reader = reader_for(media_type, start, kept.url)
    if reader is read_html:
        return ReplayKind.PAGE
    is_code = is_xml(media_type) or media_type.endswith(("json", "script"))
    is_text = not reader and (is_code or media_type.startswith("text/")) and not is_binary(start)
    return ReplayKind.TEXT if is_text or reader in (read_plain, read_markdown) else ReplayKind.FILE
