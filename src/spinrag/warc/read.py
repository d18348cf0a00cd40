"""Reads the records of a WARC file that any program has written, up to where it is damaged."""

from collections.abc import Iterator
from io import BufferedReader

from warcio.statusandheaders import StatusAndHeadersParser  # type: ignore[import-untyped]

from spinrag.system.decompress import GzipStream
from spinrag.warc.files import BUFFER_BYTES, READ_ERRORS

MAX_HEAD_BYTES = 1_000_000

_PARSER = StatusAndHeadersParser(["WARC/"])


class MalformedError(Exception):
    """The bytes can be decompressed, but they are not a WARC record."""


class RecordBlock:
    """Reads the next `left` bytes of a stream, and raises EOFError if the stream has fewer."""

    def __init__(self, stream: "BufferedReader[GzipStream]", left: int) -> None:
        self._stream = stream
        self.left = left

    def read(self, size: int = BUFFER_BYTES) -> bytes:
        return self._consume(self._stream.read1(min(size, self.left)))

    def readline(self, size: int = MAX_HEAD_BYTES) -> bytes:
        return self._consume(self._stream.readline(min(size, self.left)))

    def _consume(self, data: bytes) -> bytes:
        if self.left and not data:
            raise EOFError
        self.left -= len(data)
        return data


class WarcRecord:
    """A record whose header has been read, and whose block is read on demand."""

    def __init__(self, stream: "BufferedReader[GzipStream]", first_line: bytes) -> None:
        if not first_line.startswith(b"WARC/"):
            if b"WARC/".startswith(first_line):
                raise EOFError
            raise MalformedError("no record starts there")
        self._stream = stream
        fields = _PARSER.parse(RecordBlock(stream, MAX_HEAD_BYTES), first_line).headers
        self._fields: dict[str, str] = {name.lower(): value for name, value in reversed(fields)}
        length = self["content-length"]
        if not (length.isdecimal() and len(length) < 19):
            raise MalformedError("a record has no Content-Length")
        self.block = RecordBlock(stream, int(length))
        self._is_finished = False

    def __getitem__(self, name: str) -> str:
        """Return a field without the angle brackets that ids have, and that wget gives URIs too."""
        value = self._fields.get(name, "").strip()
        return value[1:-1] if value.startswith("<") and value.endswith(">") else value

    def finish(self) -> None:
        """Read to the end of the record, and raise if what was read cannot be trusted."""
        if self._is_finished:
            return
        self._is_finished = True
        while self.block.read():
            pass
        if self._stream.readline(2).strip():
            raise MalformedError("a record is longer than its Content-Length")
        if self._peek_byte() in (b"\r", b"\n"):
            self._stream.readline(2)
        if self._peek_byte() not in b"W\r\n" and not self._is_verified:
            raise MalformedError("a record does not end where it should")

    @property
    def _is_verified(self) -> bool:
        return self._stream.raw.verified_size >= self._stream.tell()

    def _peek_byte(self) -> bytes:
        """Look ahead, which has gzip verify its checksum. A later error will be raised again."""
        try:
            return self._stream.peek(1)[:1]
        except EOFError:
            return b""
        except READ_ERRORS:
            if not self._is_verified:
                raise
            return b""


def read_warc_records(stream: "BufferedReader[GzipStream]") -> Iterator[WarcRecord]:
    """Yield the records. Damage raises MalformedError, or one of the errors in `warc.files`."""
    while line := stream.readline(MAX_HEAD_BYTES):
        if line.strip(b"\0\r\n\t "):
            record = WarcRecord(stream, line)
            yield record
            record.finish()
