"""Undoing Content-Encoding, under a limit."""

import zlib
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import brotli
import zstandard

ACCEPT_ENCODING = "gzip, deflate, br"

GZIP_MAGIC = b"\x1f\x8b"
_GZIP_TRAILER_BYTES = 8
_MAX_MEMBERS = 1000  # of gzip or zstd: each costs a copy of the remaining bytes
_MAX_LAYERS = 3


class Unpacked(NamedTuple):
    data: bytes
    """Longer than the limit if the whole would have been."""
    finished: bool | None
    """Whether the stream reached its own end mark; None if it was not packed."""


class DecompressionError(Exception):
    """The body cannot be unpacked."""


def unpack(body: bytes, content_encoding: str, limit: int) -> Unpacked:
    """Unpack `body`. Like a browser, pass over labels such as `utf-8` that name no packing."""
    result = Unpacked(body, None)
    labels = [label.strip() for label in content_encoding.lower().split(",")]
    layers = [label for label in labels if label in _UNPACKERS][-_MAX_LAYERS:]
    while layers:
        label = layers.pop()
        room = max(limit, 2 * len(body)) if layers else limit  # packing twice gains next to nothing
        try:
            result = _UNPACKERS[label](result.data, room)
        except (zlib.error, brotli.error, zstandard.ZstdError):
            if not _is_text(result.data):  # text: a proxy unpacked it and kept the label
                raise DecompressionError(f"the body is not valid {label}") from None
        if len(result.data) > room:
            break
    return result


def _is_text(data: bytes) -> bool:
    return not any(byte < 9 for byte in data[:256])


def _inflate(data: bytes, limit: int, window: int) -> tuple[Unpacked, bytes]:
    stream = zlib.decompressobj(window)
    return Unpacked(stream.decompress(data, limit + 1), stream.eof), stream.unused_data


def _gzip(data: bytes, limit: int) -> Unpacked:
    if not data.startswith(GZIP_MAGIC):
        return _deflate(data, limit)
    members: list[bytes] = []
    while data.startswith(GZIP_MAGIC) and limit >= 0 and len(members) < _MAX_MEMBERS:
        try:
            member, data = _inflate(data, limit, 16 + zlib.MAX_WBITS)
        except zlib.error:  # perhaps only the checksum is wrong, which browsers let pass
            member, data = _inflate(data[:-_GZIP_TRAILER_BYTES], limit, 16 + zlib.MAX_WBITS)
        members.append(member.data)
        limit -= len(member.data)
    if limit >= 0 and data.startswith(GZIP_MAGIC):
        raise zlib.error("too many members")
    return Unpacked(b"".join(members), member.finished)


def _deflate(data: bytes, limit: int) -> Unpacked:
    """Servers disagree on whether `deflate` has a zlib header, and some mean gzip by it."""
    with suppress(zlib.error):
        return _inflate(data, limit, 32 + zlib.MAX_WBITS)[0]
    bare = _inflate(data, limit, -zlib.MAX_WBITS)[0]
    if not bare.finished and _is_text(data):  # with no header, some text inflates by chance
        raise zlib.error("not packed")
    return bare


def _brotli(data: bytes, limit: int) -> Unpacked:
    stream = brotli.Decompressor()
    result = Unpacked(stream.process(data, output_buffer_limit=limit + 1), stream.is_finished())
    if not result.finished and len(result.data) <= limit and _is_text(data):
        raise brotli.error("not packed")
    return result


def _zstd(data: bytes, limit: int) -> Unpacked:
    """Never asked for, but some caches send it regardless."""
    reader = zstandard.ZstdDecompressor().stream_reader(data, read_across_frames=True)
    content = reader.read(limit + 1)
    return Unpacked(content, len(content) <= limit and _zstd_ends(data))


def _zstd_ends(data: bytes) -> bool:
    """The reader that can stop at a limit cannot tell this, and the one that can has no limit."""
    decompressor = zstandard.ZstdDecompressor()
    for _ in range(_MAX_MEMBERS):
        frame = decompressor.decompressobj()
        frame.decompress(data)
        if not frame.eof or not (data := frame.unused_data):
            return frame.eof
    raise zstandard.ZstdError("too many frames")


_UNPACKERS: dict[str, Callable[[bytes, int], Unpacked]] = {
    "gzip": _gzip,
    "x-gzip": _gzip,
    "deflate": _deflate,
    "br": _brotli,
    "zstd": _zstd,
}
