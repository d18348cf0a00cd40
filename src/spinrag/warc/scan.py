"""Reads a WARC file record by record, and checks each against its checksum and its digests."""

from collections.abc import Callable, Iterator
from hashlib import sha1
from typing import BinaryIO, NamedTuple

from isal import igzip_lib, isal_zlib

from spinrag.fetch.http.head import parse_head
from spinrag.model.network.response import Headers
from spinrag.warc.write import PIECE_BYTES, format_digest

READ_BYTES = 1 << 14  # at a time; most records are smaller
MAX_HEAD_BYTES = 4 << 20  # of the fields of a record, and of the HTTP head in it

_BLANK_LINE = b"\r\n\r\n"


class ScannedRecord(NamedTuple):
    """A record that passed every check."""

    start: int
    length: int
    fields: Headers
    status: int
    """This is the status of the HTTP response in it, or 0 if it has none."""
    headers: Headers
    payload_digest: bytes
    payload_size: int


class DamagedRange(NamedTuple):
    """A range of bytes in which no valid record starts."""

    start: int
    length: int


def scan(
    file: BinaryIO, size: int, next_start: Callable[[int], int | None]
) -> Iterator[ScannedRecord | DamagedRange]:
    """Yield what the first `size` bytes of a file hold, in order.

    After damage, `next_start` says where the next known record begins. Searching for one instead
    could take an archived WARC file for a part of this one.
    """
    offset = 0
    while offset < size:
        found: ScannedRecord | DamagedRange | None = read_record(file, offset, size)
        if found is None:
            found = DamagedRange(offset, min(next_start(offset) or size, size) - offset)
        yield found
        offset += found.length


def read_record(file: BinaryIO, start: int, end: int) -> ScannedRecord | None:
    """Return the record that begins at `start`. Return None if no whole one ends by `end`."""
    try:
        member = _Member(file, start, end)
        _, fields = parse_head(member.head().splitlines())
        block, payload = sha1(), sha1()
        size, head = int(fields.get("content-length")), b""
        if size and fields.get("warc-type") != "resource":
            head = member.head() if fields.media_type == "application/http" else b""
        block.update(head)
        for piece in member.pieces(size - len(head)):
            block.update(piece)
            payload.update(piece)
        length = member.finish()
    except (ValueError, OSError, isal_zlib.error):  # type: ignore[misc]  # a wrong stub
        return None
    if fields.get("warc-block-digest") != format_digest(block.digest()):
        return None
    if fields.get("warc-type") in ("response", "resource"):
        if fields.get("warc-payload-digest") != format_digest(payload.digest()):
            return None
    status, headers = parse_head(head.splitlines())
    return ScannedRecord(start, length, fields, status, headers, payload.digest(), size - len(head))


class _Member:
    """Decompresses one gzip member in pieces of bounded size, and raises ValueError on damage."""

    def __init__(self, file: BinaryIO, start: int, end: int) -> None:
        self._file, self._start, self._position, self._end = file, start, start, end
        self._stream = igzip_lib.IgzipDecompressor(flag=igzip_lib.DECOMP_GZIP)
        self._buffer = b""
        file.seek(start)

    def _decompress_more(self) -> None:
        compressed = b""
        if self._stream.eof:
            raise ValueError("the record ends too soon")
        if self._stream.needs_input:
            if not (compressed := self._file.read(min(READ_BYTES, self._end - self._position))):
                raise ValueError("the file ends too soon")
            self._position += len(compressed)
        self._buffer += self._stream.decompress(compressed, PIECE_BYTES)

    def head(self) -> bytes:
        """Return the lines up to the next blank one, and that one too."""
        while _BLANK_LINE not in self._buffer:
            if len(self._buffer) > MAX_HEAD_BYTES:
                raise ValueError("the head does not end")
            self._decompress_more()
        head, blank, self._buffer = self._buffer.partition(_BLANK_LINE)
        return head + blank

    def pieces(self, size: int) -> Iterator[bytes]:
        while size > 0:
            if not self._buffer:
                self._decompress_more()
            piece, self._buffer = self._buffer[:size], self._buffer[size:]
            size -= len(piece)
            yield piece

    def finish(self) -> int:
        """Read on to the checksum, and return the compressed length of the member."""
        while not self._stream.eof and len(self._buffer) <= len(_BLANK_LINE):
            self._decompress_more()
        if self._buffer != _BLANK_LINE:
            raise ValueError("the record does not have its stated length")
        return self._position - len(self._stream.unused_data) - self._start
