"""The blobs of the store."""

import threading

import zstandard

from spinrag.model.document import Link
from spinrag.model.job import Via

LEVEL = 1  # on real pages, level 3 saves a further 4% for 16% more time


class _Codec(threading.local):
    """Zstandard contexts are dear to make and not safe to share."""

    def __init__(self) -> None:
        self.compressor = zstandard.ZstdCompressor(level=LEVEL)
        self.decompressor = zstandard.ZstdDecompressor()


_codec = _Codec()


def pack(data: bytes) -> bytes:
    return _codec.compressor.compress(data)


def unpack(blob: bytes) -> bytes:
    return _codec.decompressor.decompress(blob)


def pack_links(links: tuple[Link, ...]) -> bytes | None:
    """A line for each link. Neither a URL nor anchor text can hold a tab or a newline."""
    return pack("\n".join(map("\t".join, links)).encode()) if links else None


def unpack_links(blob: bytes | None) -> tuple[Link, ...]:
    lines = unpack(blob).decode().split("\n") if blob else ()
    return tuple(Link(url, Via(via), text) for url, via, text in (s.split("\t") for s in lines))
