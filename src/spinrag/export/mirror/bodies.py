"""The body of a copy as a browser would have it: checked, unpacked, and in pieces."""

import io
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from gzip import GzipFile
from itertools import chain

import brotli
import zstandard

from spinrag.store.archive import captures
from spinrag.store.archive.captures import Capture
from spinrag.store.db.database import Database
from spinrag.system.decompress import GZIP_MAGIC, DecompressionError, unpack
from spinrag.warc.write import PIECE_BYTES

IN_MEMORY_BYTES = 32_000_000
MAX_GROWTH = 200  # of a body as it is unpacked; logs and tables reach a quarter of that
SPARE_BYTES = 2_000_000_000  # for all the bodies together that grow more

Pieces = Iterator[bytes]


@dataclass(slots=True)
class MirrorBody:
    charset: str
    pieces: Pieces
    is_cut: bool = False
    """Known once the pieces have been read."""


class MirrorBodies:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._spare = SPARE_BYTES

    def start(self, capture: Capture, size: int) -> bytes:
        with captures.opened(self._db, capture) as copy:
            first = next(copy.payload, b"")
            return _unpacked(first, _packing(capture, copy, first), size)[:size]

    @contextmanager
    def opened(self, capture: Capture) -> Iterator[MirrorBody]:
        with captures.opened(self._db, capture) as copy:
            packed = captures.checked(self._db, capture, copy.payload)
            first = next(packed, b"")
            body = MirrorBody(copy.headers.charset, chain([first], packed))
            if packing := _packing(capture, copy, first):
                body.pieces = self._unpack(body, body.pieces, packing, capture.size)
            yield body

    def _unpack(self, body: MirrorBody, packed: Pieces, packing: str, size: int) -> Pieces:
        start, is_whole = gathered(packed)
        if is_whole and len(data := _unpacked(start, packing, IN_MEMORY_BYTES)) <= IN_MEMORY_BYTES:
            yield data
            return
        pieces: Pieces = chain([start], packed)
        for label in reversed(packing.split(",")):
            pieces = _STREAMS[label](pieces)
        room = MAX_GROWTH * size
        try:
            for piece in pieces:
                self._spare -= max(0, len(piece) - room)
                room = max(0, room - len(piece))
                if not room and self._spare < 0:
                    body.is_cut = True
                    return
                yield piece
        except (OSError, EOFError, zlib.error, brotli.error, zstandard.ZstdError):
            body.is_cut = True  # the server sent it so, and a browser shows what it can


def gathered(pieces: Pieces) -> tuple[bytes, bool]:
    """As many as may be held in memory, and whether that was all."""
    held = io.BytesIO()
    for piece in pieces:
        held.write(piece)
        if held.tell() > IN_MEMORY_BYTES:
            return held.getvalue(), False
    return held.getvalue(), True


def _packing(capture: Capture, copy: captures.CapturedResponse, start: bytes) -> str:
    """Some servers call a .tar.gz a packed .tar. Under that name it must stay packed."""
    labels = ",".join(copy.headers.all("content-encoding")).lower().split(",")
    packing = ",".join([label for label in map(str.strip, labels) if label in _STREAMS][-3:])
    is_named_so = capture.url.partition("?")[0].lower().endswith((".gz", ".tgz"))
    if is_named_so and start.startswith(GZIP_MAGIC) and not capture.media_type.startswith("text/"):
        return packing if _unpacked(start, packing, 2).startswith(GZIP_MAGIC) else ""
    return packing


def _unpacked(data: bytes, packing: str, limit: int) -> bytes:
    try:
        return unpack(data, packing, limit).data
    except DecompressionError:
        return data


class _Reader(io.RawIOBase):
    def __init__(self, pieces: Iterable[bytes]) -> None:
        self._pieces = filter(None, pieces)
        self._current = io.BytesIO()

    def read(self, size: int = -1) -> bytes:
        if data := self._current.read(size):
            return data
        self._current = io.BytesIO(next(self._pieces, b""))
        return self._current.read(size)


def _gzip(packed: Pieces) -> Pieces:
    with GzipFile(fileobj=_Reader(packed)) as stream:
        yield from iter(lambda: stream.read1(PIECE_BYTES), b"")


def _deflate(packed: Pieces) -> Pieces:
    """With a header or without."""
    first = next(packed, b"")
    has_header = first.startswith(GZIP_MAGIC) or int.from_bytes(first[:2]) % 31 == 0
    stream = zlib.decompressobj(32 + zlib.MAX_WBITS if has_header else -zlib.MAX_WBITS)
    for data in chain([first], packed):
        while not stream.eof and (piece := stream.decompress(data, PIECE_BYTES)):
            yield piece
            data = stream.unconsumed_tail


def _brotli(packed: Pieces) -> Pieces:
    stream = brotli.Decompressor()
    for data in packed:
        while piece := stream.process(data, output_buffer_limit=PIECE_BYTES):
            yield piece
            data = b""


def _zstd(packed: Pieces) -> Pieces:
    stream = zstandard.ZstdDecompressor().stream_reader(_Reader(packed), read_across_frames=True)
    return iter(lambda: stream.read(PIECE_BYTES), b"")


_STREAMS: dict[str, Callable[[Pieces], Pieces]] = {
    "gzip": _gzip,
    "x-gzip": _gzip,
    "deflate": _deflate,
    "br": _brotli,
    "zstd": _zstd,
}
