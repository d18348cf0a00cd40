"""Reads one record of the collection's own archive, in which each is a gzip member of its own.

It accepts only what `write.py` writes. `read.py` reads the WARC files of other programs.
"""

from collections.abc import Iterator
from typing import BinaryIO, cast

from isal import igzip_lib

from spinrag.fetch.http.head import parse_head
from spinrag.warc.write import PIECE_BYTES

READ_BYTES = 1 << 14  # the file is read in steps of this size, as most records are smaller
MAX_HEAD_BYTES = 4 << 20  # this limits both the fields of a record and the HTTP head in it
_IsalError = cast(type[Exception], igzip_lib.IsalError)  # its stub declares it as an instance
RECORD_ERRORS = (ValueError, OSError, _IsalError)
"""Reading a damaged record raises one of these."""

_BLANK_LINE = b"\r\n\r\n"


class RecordReader:
    """Reads the record that begins at the offset `start` of a file, and ends by the offset `end`.

    The fields and the HTTP head are read at once, and the payload on demand.
    """

    def __init__(self, file: BinaryIO, start: int, end: int) -> None:
        self._file, self._start, self._position, self._end = file, start, start, end
        self._stream = igzip_lib.IgzipDecompressor(flag=igzip_lib.DECOMP_GZIP)
        self._buffer = b""
        file.seek(start)
        _, self.fields = parse_head(self._read_head().splitlines())
        size = int(self.fields.get("content-length"))
        # A resource is a file from FTP or Gopher, which has no head whatever its media type is.
        is_resource = self.fields.get("warc-type") == "resource"
        has_head = size and not is_resource and self.fields.media_type == "application/http"
        self.head = self._read_head() if has_head else b""
        self.payload_size = size - len(self.head)

    def payload(self) -> Iterator[bytes]:
        """Yield the payload in pieces of bounded size, and then check the record's checksum."""
        for done in range(0, self.payload_size, PIECE_BYTES):
            yield self._read(min(self.payload_size - done, PIECE_BYTES))
        while not self._stream.eof and len(self._buffer) <= len(_BLANK_LINE):
            self._buffer += self._decompress_more()
        if self._buffer != _BLANK_LINE:
            raise ValueError("the record does not have its stated length")

    @property
    def length(self) -> int:
        """Return the compressed length of the record. Read the whole payload first."""
        return self._position - len(self._stream.unused_data) - self._start

    def _read_head(self) -> bytes:
        """Return the lines up to the next blank one, and that one too."""
        while _BLANK_LINE not in self._buffer:
            if len(self._buffer) > MAX_HEAD_BYTES:
                raise ValueError("the head does not end")
            self._buffer += self._decompress_more()
        head, blank, self._buffer = self._buffer.partition(_BLANK_LINE)
        return head + blank

    def _read(self, size: int) -> bytes:
        parts, available = [self._buffer], len(self._buffer)
        while available < size:
            parts.append(self._decompress_more())
            available += len(parts[-1])
        data = b"".join(parts)
        self._buffer = data[size:]
        return data[:size]

    def _decompress_more(self) -> bytes:
        compressed = b""
        if self._stream.eof:
            raise ValueError("the record ends too soon")
        if self._stream.needs_input:
            if not (compressed := self._file.read(min(READ_BYTES, self._end - self._position))):
                raise ValueError("the file ends too soon")
            self._position += len(compressed)
        return self._stream.decompress(compressed, PIECE_BYTES)
