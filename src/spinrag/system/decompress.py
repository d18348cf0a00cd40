"""Streaming decompression of gzip, deflate, Brotli and Zstandard, with a limit on the output."""

import io
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from typing import IO, Any, NamedTuple

import brotli
import zstandard

ACCEPT_ENCODING = "gzip, deflate, br"
CODINGS = ("gzip", "x-gzip", "deflate", "br", "zstd")  # some caches send zstd unasked
GZIP_MAGIC = b"\x1f\x8b"
MAX_MEMBERS = 4096  # block compressors write one for each 64 KiB, and empty ones cost only time
UNLIMITED = sys.maxsize

_MAX_LAYERS = 3
_INPUT_BYTES = 1 << 16  # what is left of this is copied after each call of a library
_FILE_READ_BYTES = 1 << 14  # this is less, because a WARC file has many small members
_OUTPUT_BYTES = 1 << 18
_ZSTD_INPUT_BYTES = 128  # zstandard cannot limit its output, but this much gives 4 MiB at most
_GZIP_TRAILER_BYTES = 8
_GZIP_WINDOW = 16 + zlib.MAX_WBITS


class DecompressionError(Exception):
    """The data is not valid in its coding."""


class TooManyMembersError(DecompressionError):
    """The data has more gzip members or Zstandard frames than the caller allows."""


class Decompressor:
    """Yields the decompressed bytes of `chunks` in pieces of bounded size. Iterate over it once.

    It stops after `limit` + 1 bytes, so the caller can tell that there was more. It raises EOFError
    if the data is cut short, and DecompressionError if it is damaged. Other data after the last
    gzip member is ignored (RFC 1952, section 2.2), unless `is_strict` is set.
    """

    def __init__(
        self,
        chunks: Iterable[bytes],
        coding: str,
        *,
        limit: int = UNLIMITED,
        max_members: int = MAX_MEMBERS,
        is_strict: bool = False,
    ) -> None:
        self._chunks = (part for chunk in chunks for part in split_bytes(chunk, _INPUT_BYTES))
        self._coding = coding
        self._limit = limit
        self._max_members = max_members
        self._is_strict = is_strict
        self._piece_bytes = min(_OUTPUT_BYTES, limit + 1)
        self._size = 0
        self.unused_input = b""
        self.verified_size = 0
        """How many bytes of the output belong to gzip members whose checksum was right."""

    def __iter__(self) -> Iterator[bytes]:
        try:
            for piece in filter(None, self._decode()):
                room = self._limit - self._size
                self._size += len(piece)
                if len(piece) > room:
                    yield piece[: room + 1]
                    return
                yield piece
        except (zlib.error, brotli.error, zstandard.ZstdError) as error:
            raise DecompressionError(str(error)) from None

    def _decode(self) -> Iterator[bytes]:
        if self._coding == "br":
            return self._decode_brotli()
        if self._coding == "zstd":
            return self._decode_members(self._decode_zstd_frame, lambda: bool(self._peek()))
        window = _choose_window(self._peek())
        if window == _GZIP_WINDOW:
            return self._decode_members(partial(self._inflate, window), self._find_gzip_member)
        return self._inflate(window)

    def _decode_members(
        self, decode_member: Callable[[], Iterator[bytes]], has_more: Callable[[], bool]
    ) -> Iterator[bytes]:
        for _ in range(self._max_members):
            yield from decode_member()
            if not has_more():
                return
        raise TooManyMembersError

    def _find_gzip_member(self) -> bool:
        while self._peek().startswith(b"\0"):  # tape and disk tools pad files
            self.unused_input = self.unused_input.lstrip(b"\0")
        return bool(self._peek()) if self._is_strict else self._peek() == GZIP_MAGIC

    def _inflate(self, window: int) -> Iterator[bytes]:
        stream = zlib.decompressobj(window)
        while not stream.eof:
            data = self._read(_INPUT_BYTES)
            piece = stream.decompress(data, self._piece_bytes)
            rest = stream.unused_data if stream.eof else stream.unconsumed_tail
            self.unused_input = rest + self.unused_input
            if stream.eof:
                self.verified_size = self._size + len(piece)
            elif not (data or piece):
                raise EOFError
            yield piece

    def _decode_brotli(self) -> Iterator[bytes]:
        stream = brotli.Decompressor()
        for data in self._chunks:
            while piece := stream.process(data, output_buffer_limit=self._piece_bytes):
                yield piece
                data = b""
        if not stream.is_finished():
            raise EOFError

    def _decode_zstd_frame(self) -> Iterator[bytes]:
        frame = zstandard.ZstdDecompressor().decompressobj()
        while not frame.eof:
            if not (data := self._read(_ZSTD_INPUT_BYTES)):
                raise EOFError
            yield frame.decompress(data)
        self.unused_input = frame.unused_data + self.unused_input

    def _peek(self) -> bytes:
        """Return the next two bytes of the input, or all that is left, without using them up."""
        while len(self.unused_input) < 2 and (chunk := next(self._chunks, b"")):
            self.unused_input += chunk
        return self.unused_input[:2]

    def _read(self, size: int) -> bytes:
        data = self.unused_input or next(self._chunks, b"")
        self.unused_input = data[size:]
        return data[:size]


class GzipStream(io.RawIOBase):
    """Reads a file that may be gzipped. Once a read has failed, every later one fails alike.

    Unlike the standard library's reader, it tells how much of its output checksums have confirmed.
    """

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        start = file.read(_FILE_READ_BYTES)
        chunks = chain([start], iter(partial(file.read, _FILE_READ_BYTES), b""))
        self._gzip = Decompressor(chunks, "gzip", max_members=UNLIMITED, is_strict=True)
        self._is_gzipped = start.startswith(GZIP_MAGIC)
        self._pieces = iter(self._gzip) if self._is_gzipped else chunks
        self._piece = memoryview(b"")
        self._position = 0
        self._error: Exception | None = None

    @property
    def offset(self) -> int:
        """The position in the underlying file up to which it has been used."""
        return self._file.tell() - len(self._gzip.unused_input)

    @property
    def verified_size(self) -> int:
        """How many bytes of the output can be trusted. A plain file has no checksums to await."""
        return self._gzip.verified_size if self._is_gzipped else self._position

    def readable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def readinto(self, buffer: Any) -> int:
        if self._error:
            raise self._error
        try:
            piece = self._piece or memoryview(next(self._pieces, b""))
        except Exception as error:
            self._error = error
            raise
        size = min(len(buffer), len(piece))
        buffer[:size], self._piece = piece[:size], piece[size:]
        self._position += size
        return size


class Unpacked(NamedTuple):
    data: bytes
    """It is longer than the limit if the whole body is."""
    finished: bool | None
    """This says whether the stream reached its end mark. It is None if it was not compressed."""


def unpack(body: bytes, content_encoding: str, limit: int) -> Unpacked:
    """Decompress a response body that is in memory, as leniently as a browser does."""
    result = Unpacked(body, None)
    codings = parse_codings(content_encoding)
    while codings:
        coding = codings.pop()
        room = max(limit, 2 * len(body)) if codings else limit  # a second layer gains little
        try:
            result = _unpack_layer(result.data, coding, room)
        except DecompressionError:
            if not _is_text(result.data):  # a proxy may decompress a text and keep the header
                raise DecompressionError(f"the body is not valid {coding}") from None
        if len(result.data) > room:
            break
    return result


def parse_codings(content_encoding: str) -> list[str]:
    """Return the codings in a header, innermost first. Labels such as `utf-8` are ignored."""
    labels = map(str.strip, content_encoding.lower().split(","))
    return [label for label in labels if label in CODINGS][-_MAX_LAYERS:]


def split_bytes(data: bytes, size: int) -> Iterator[bytes]:
    return (data[start : start + size] for start in range(0, len(data), size))


def _unpack_layer(data: bytes, coding: str, limit: int) -> Unpacked:
    try:
        result = _read_all(data, coding, limit)
    except DecompressionError:
        if coding in ("br", "zstd") or not data.startswith(GZIP_MAGIC):
            raise
        # Perhaps only the checksum is wrong, which browsers let pass.
        return _read_all(data[:-_GZIP_TRAILER_BYTES], coding, limit)
    # Brotli and raw deflate have no header, so some texts decompress by chance for a while.
    if coding == "br":
        is_doubtful = len(result.data) <= limit
    else:
        is_doubtful = coding != "zstd" and _choose_window(data) < 0
    if is_doubtful and not result.finished and _is_text(data):
        raise DecompressionError
    return result


def _read_all(data: bytes, coding: str, limit: int) -> Unpacked:
    pieces: list[bytes] = []
    try:
        for piece in Decompressor([data], coding, limit=limit):
            pieces.append(piece)
    except EOFError:
        return Unpacked(b"".join(pieces), False)
    return Unpacked(b"".join(pieces), sum(map(len, pieces)) <= limit)


def _choose_window(start: bytes) -> int:
    """Return zlib's `wbits` for data that starts so. Servers confuse gzip, zlib and raw deflate."""
    if len(start) < 2 or start.startswith(GZIP_MAGIC):
        return _GZIP_WINDOW
    has_zlib_header = start[0] & 0x8F == 8 and int.from_bytes(start[:2]) % 31 == 0  # RFC 1950
    return zlib.MAX_WBITS if has_zlib_header else -zlib.MAX_WBITS


def _is_text(data: bytes) -> bool:
    return not any(byte < 9 for byte in data[:256])
