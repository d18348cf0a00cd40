"""Compressing the store's blobs. Each is a Zstandard frame, whose checksum reveals any damage."""

import threading
from collections.abc import Iterable
from hashlib import sha256

import zstandard

from spinrag.model.document import Link
from spinrag.model.errors import VERIFY_ADVICE, DamagedStoreError
from spinrag.model.job import Via

LEVEL = 1  # on real pages, level 3 saves a further 4% for 16% more time
MAX_GROWTH = 2**15  # Zstandard spends at least 4 bytes on a block of 128 KiB

# A build that links to the system's library, as conda's does, lacks this function.
_HAS_MULTI_COMPRESS = "multi_compress_to_buffer" in zstandard.backend_features


class _Codec(threading.local):
    """Zstandard contexts are expensive to create and not safe to share."""

    def __init__(self) -> None:
        self.compressor = zstandard.ZstdCompressor(level=LEVEL, write_checksum=True)
        self.decompressor = zstandard.ZstdDecompressor()


_codec = _Codec()


def pack_all(items: list[bytes]) -> list[bytes]:
    """Compress each item, in one call that releases the interpreter lock throughout."""
    if not any(items):
        return items
    if not _HAS_MULTI_COMPRESS:
        return list(map(_codec.compressor.compress, items))
    packed = _codec.compressor.multi_compress_to_buffer([*items])
    return [packed[number].tobytes() for number in range(len(items))]


def damaged(cause: str) -> DamagedStoreError:
    """Return the error for a value in the store that cannot be what was written."""
    return DamagedStoreError(f"the store is damaged: {cause}. {VERIFY_ADVICE}")


def unpack(blob: bytes) -> bytes:
    """Decompress a blob. Raises DamagedStoreError if the blob is damaged."""
    if not blob:
        return b""
    try:
        # A garbled header could ask for more memory than there is.
        if zstandard.frame_content_size(blob) > MAX_GROWTH * len(blob):
            raise damaged("a packed value states an impossible size")
        return _codec.decompressor.decompress(blob)
    except (zstandard.ZstdError, TypeError) as error:
        raise damaged(f"a packed value cannot be unpacked ({error})") from None


def unpack_text(blob: bytes) -> str:
    try:
        return unpack(blob).decode()
    except UnicodeDecodeError:  # the frames of older releases have no checksum
        raise damaged("a stored text is garbled") from None


def unpack_source(blob: bytes, digest: bytes) -> bytes:
    """Return the body of a page, after checking it against the digest that it is stored under."""
    body = unpack(blob)
    if sha256(body).digest()[: len(digest)] != digest:
        raise damaged("a stored page does not match its digest")
    return body


def link_lines(links: tuple[Link, ...]) -> bytes:
    """Return a line for each link. Neither a URL nor anchor text can hold a tab or a newline."""
    return "\n".join(map("\t".join, links)).encode()


def unpack_links(blob: bytes | None) -> tuple[Link, ...]:
    fields = (line.split("\t") for line in unpack_text(blob or b"").split("\n") if line)
    try:
        return tuple(Link(url, Via(via), text) for url, via, text in fields)
    except ValueError:
        raise damaged("the stored links of a page are garbled") from None


def text_of_link(blob: bytes | None, targets: Iterable[str]) -> str:
    """Return the anchor text of a link to one of `targets`, without parsing the other links."""
    lines = "\n" + unpack_text(blob or b"")
    rests = (lines.partition(f"\n{url}\t")[2].partition("\n")[0] for url in sorted(targets))
    return next(filter(None, (rest.partition("\t")[2] for rest in rests)), "")
