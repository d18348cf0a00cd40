"""The records of a WARC file, up to where it is damaged."""

from collections.abc import Iterator
from io import BufferedReader

from warcio.statusandheaders import StatusAndHeadersParser  # type: ignore[import-untyped]

from spinrag.warc.files import BUFFER_BYTES, FAULTS, GzipStream

MAX_HEAD_BYTES = 1_000_000

_PARSER = StatusAndHeadersParser(["WARC/"])


class MalformedError(Exception):
    """The bytes unpack, and are no record."""


class RecordBlock:
    """The next `left` bytes of a stream. Raises EOFError if the stream has fewer."""

    def __init__(self, stream: "BufferedReader[GzipStream]", left: int) -> None:
        self._stream = stream
        self.left = left

    def read(self, size: int = BUFFER_BYTES) -> bytes:
        return self._counted(self._stream.read1(min(size, self.left)))

    def readline(self, size: int = MAX_HEAD_BYTES) -> bytes:
        return self._counted(self._stream.readline(min(size, self.left)))

    def _counted(self, data: bytes) -> bytes:
        if self.left and not data:
            raise EOFError
        self.left -= len(data)
        return data


class WarcRecord:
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
        """Without the angle brackets that ids have, and that wget puts around a URI too."""
        value = self._fields.get(name, "").strip()
        return value[1:-1] if value.startswith("<") and value.endswith(">") else value

    def finish(self) -> None:
        """Go to its end. Raises if what was read of it cannot be trusted."""
        if self._is_finished:
            return
        self._is_finished = True
        while self.block.read():
            pass
        if self._stream.readline(2).strip():
            raise MalformedError("a record is longer than its Content-Length")
        if self._next_byte() in (b"\r", b"\n"):
            self._stream.readline(2)
        if self._next_byte() not in b"W\r\n" and not self._is_vouched_for:
            raise MalformedError("a record does not end where it should")

    @property
    def _is_vouched_for(self) -> bool:
        return self._stream.raw.vouched >= self._stream.tell()

    def _next_byte(self) -> bytes:
        """Looking ahead has gzip check its sum. A fault further on will come again."""
        try:
            return self._stream.peek(1)[:1]
        except EOFError:
            return b""
        except FAULTS:
            if not self._is_vouched_for:
                raise
            return b""


def records(stream: "BufferedReader[GzipStream]") -> Iterator[WarcRecord]:
    """Raises MalformedError, or one of FAULTS."""
    while line := stream.readline(MAX_HEAD_BYTES):
        if line.strip(b"\0\r\n\t "):
            record = WarcRecord(stream, line)
            yield record
            record.finish()
