"""Reading a copy back: what kind of thing it is, and its bytes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import StrEnum

from spinrag.extract.formats import is_xml, read_markdown, reader_for
from spinrag.extract.html import read_html
from spinrag.extract.plain import read_plain
from spinrag.extract.signatures import is_binary
from spinrag.fetch.unpack import DamagedError, unpack
from spinrag.report.copies import Kept
from spinrag.report.stored import PageItem, items_of
from spinrag.store import catalog
from spinrag.store.archive import captures
from spinrag.store.archive.captures import Capture
from spinrag.store.archive.versions import Source
from spinrag.store.database import Database
from spinrag.store.folder import Folder

MAX_WHOLE_BYTES = 32_000_000  # anything larger is only passed on, in pieces
SNIFF_BYTES = 4096


class Form(StrEnum):
    PAGE = "page"
    STYLE = "style"
    DRAWING = "drawing"
    IMAGE = "image"
    TEXT = "text"
    FILE = "file"


@dataclass(frozen=True, slots=True)
class Replay:
    form: Form
    body: bytes | None
    """Unpacked. If it is None, `pieces` gives the payload."""
    charset: str = ""
    content_encoding: str = ""
    """Of those pieces."""


def replay(db: Database, kept: Kept) -> Replay:
    """Raises SpinragError if the archive has lost it."""
    if isinstance(kept, Source):
        body, charset = catalog.source(db, kept.digest)
        return Replay(_form(kept, body), body, charset)
    with captures.opened(db, kept) as copy:
        headers, payload = copy.headers, captures.checked(db, kept, copy.payload)
        start = next(payload, b"")
        packing = ",".join(headers.all("content-encoding"))
        form = _form(kept, start)
        streamed = Replay(form if form is Form.IMAGE else Form.FILE, None, "", packing)
        is_plain_file = form is streamed.form and not packing and len(start) < kept.size
        if is_plain_file or kept.size > MAX_WHOLE_BYTES:
            return streamed
        body = b"".join([start, *payload])
    try:
        data = unpack(body, packing, MAX_WHOLE_BYTES).data
    except DamagedError:  # as it was served
        return Replay(Form.FILE, body)
    if len(data) > MAX_WHOLE_BYTES:
        return streamed
    return Replay(_form(kept, data), data, headers.charset)


def pieces(folder: Folder, kept: Kept) -> Iterator[bytes]:
    assert isinstance(kept, Capture)  # a source is always whole
    with folder.open() as db, captures.opened(db, kept) as copy:
        yield from captures.checked(db, kept, copy.payload)


def items_in(db: Database, kept: Kept) -> tuple[PageItem, ...]:
    """The lines of an FTP listing or of a Gopher menu."""
    if not (isinstance(kept, Source) and (entry := catalog.by_url(db, kept.url))):
        return ()
    then = replace(entry, digest=kept.digest, content_type=kept.media_type)
    return items_of(db, then, catalog.document(db, kept.digest))


def _form(kept: Kept, body: bytes) -> Form:
    media_type, start = kept.media_type, body[:SNIFF_BYTES]
    if media_type == "text/css":
        return Form.STYLE
    if media_type == "image/svg+xml":
        return Form.DRAWING
    if media_type.startswith("image/"):
        return Form.IMAGE
    reader = reader_for(media_type, start, kept.url)
    if reader is read_html:
        return Form.PAGE
    is_code = is_xml(media_type) or media_type.endswith(("json", "script"))
    is_text = not reader and (is_code or media_type.startswith("text/")) and not is_binary(start)
    return Form.TEXT if is_text or reader in (read_plain, read_markdown) else Form.FILE
