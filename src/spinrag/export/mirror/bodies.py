"""Reads the body of an archived response for the mirror: checked, decompressed and in pieces."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain

from spinrag.store.archive import captures
from spinrag.store.archive.captures import Capture
from spinrag.store.db.database import Database
from spinrag.system import decompress
from spinrag.system.decompress import GZIP_MAGIC, UNLIMITED, DecompressionError

IN_MEMORY_BYTES = 32_000_000
MAX_GROWTH = 200  # of a body as it is unpacked; logs and tables reach a quarter of that
SPARE_BYTES = 2_000_000_000  # for all the bodies together that grow more

Pieces = Iterator[bytes]


@dataclass(slots=True)
class MirrorBody:
    """The decompressed body of one capture."""

    charset: str
    pieces: Pieces
    is_truncated: bool = False
    """This is known only once the pieces have been read."""


class MirrorBodies:
    """Opens the bodies for one mirror, which share an allowance for decompression bombs."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._spare_bytes = SPARE_BYTES

    def read_start(self, capture: Capture, size: int) -> bytes:
        with captures.open_capture(self._db, capture) as response:
            first = next(response.payload, b"")
            encoding = _codings_to_undo(capture, response, first)
            return _try_unpack(first, encoding, size)[:size]

    @contextmanager
    def open_body(self, capture: Capture) -> Iterator[MirrorBody]:
        with captures.open_capture(self._db, capture) as response:
            compressed = captures.verify_payload(self._db, capture, response.payload)
            first = next(compressed, b"")
            body = MirrorBody(response.headers.charset, chain([first], compressed))
            encoding = _codings_to_undo(capture, response, first)
            if decompress.parse_codings(encoding):
                body.pieces = self._decompress(body, body.pieces, encoding, capture.size)
            yield body

    def _decompress(self, body: MirrorBody, compressed: Pieces, encoding: str, size: int) -> Pieces:
        start, is_whole = read_into_memory(compressed)
        data = _try_unpack(start, encoding, IN_MEMORY_BYTES) if is_whole else start
        if len(data) <= IN_MEMORY_BYTES:
            yield data
            return
        pieces: Pieces = chain([start], compressed)
        for coding in reversed(decompress.parse_codings(encoding)):
            pieces = iter(decompress.Decompressor(pieces, coding, max_members=UNLIMITED))
        room = MAX_GROWTH * size
        try:
            for piece in pieces:
                self._spare_bytes -= max(0, len(piece) - room)
                room = max(0, room - len(piece))
                if not room and self._spare_bytes < 0:
                    body.is_truncated = True
                    return
                yield piece
        except (OSError, EOFError, DecompressionError):
            body.is_truncated = True  # the server sent it so, and a browser shows what it can


def read_into_memory(pieces: Pieces) -> tuple[bytes, bool]:
    """Return as many pieces as may be held in memory, joined, and whether that was all."""
    held = io.BytesIO()
    for piece in pieces:
        held.write(piece)
        if held.tell() > IN_MEMORY_BYTES:
            return held.getvalue(), False
    return held.getvalue(), True


def _codings_to_undo(capture: Capture, response: captures.CapturedResponse, start: bytes) -> str:
    """Return the codings to undo. A .tar.gz that is served as a gzipped .tar stays gzipped."""
    encoding = ",".join(response.headers.all("content-encoding"))
    has_gzip_name = capture.url.partition("?")[0].lower().endswith((".gz", ".tgz"))
    is_text = capture.media_type.startswith("text/")
    if has_gzip_name and start.startswith(GZIP_MAGIC) and not is_text:
        return encoding if _try_unpack(start, encoding, 2).startswith(GZIP_MAGIC) else ""
    return encoding


def _try_unpack(data: bytes, encoding: str, limit: int) -> bytes:
    try:
        return decompress.unpack(data, encoding, limit).data
    except DecompressionError:
        return data
