"""The blobs of the store."""

import threading
from collections.abc import Iterable

import zstandard

from spinrag.model.document import Link
from spinrag.model.job import Via

LEVEL = 1  # on real pages, level 3 saves a further 4% for 16% more time

# A build that links to the system's library, as conda's does, lacks it.
_PACKS_MANY = "multi_compress_to_buffer" in zstandard.backend_features


class _Codec(threading.local):
    """Zstandard contexts are dear to make and not safe to share."""

    def __init__(self) -> None:
        self.compressor = zstandard.ZstdCompressor(level=LEVEL)
        self.decompressor = zstandard.ZstdDecompressor()


_codec = _Codec()


def pack_all(items: list[bytes]) -> list[bytes]:
    """Pack each item, in one call that leaves the interpreter to other threads throughout."""
    if not any(items):
        return items
    if not _PACKS_MANY:
        return list(map(_codec.compressor.compress, items))
    packed = _codec.compressor.multi_compress_to_buffer([*items])
    return [packed[number].tobytes() for number in range(len(items))]


def unpack(blob: bytes) -> bytes:
    return _codec.decompressor.decompress(blob) if blob else b""


def link_lines(links: tuple[Link, ...]) -> bytes:
    """A line for each link. Neither a URL nor anchor text can hold a tab or a newline."""
    return "\n".join(map("\t".join, links)).encode()


def unpack_links(blob: bytes | None) -> tuple[Link, ...]:
    lines = filter(None, unpack(blob or b"").decode().split("\n"))
    return tuple(Link(url, Via(via), text) for url, via, text in (s.split("\t") for s in lines))


def text_of_link(blob: bytes | None, targets: Iterable[str]) -> str:
    """Without taking the other links apart."""
    lines = "\n" + unpack(blob or b"").decode()
    rests = (lines.partition(f"\n{url}\t")[2].partition("\n")[0] for url in sorted(targets))
    return next(filter(None, (rest.partition("\t")[2] for rest in rests)), "")
