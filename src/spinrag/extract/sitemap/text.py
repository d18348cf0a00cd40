"""Decompresses and decodes a sitemap or feed a chunk at a time, so that it takes little memory."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain

import webencodings

from spinrag.model.document import UnreadableError
from spinrag.system import decompress

MAX_SITEMAP_BYTES = 64 * 1024 * 1024  # after decompression; the protocol allows 50 MiB

_CHUNK_BYTES = 128 * 1024  # the root element must start within the first chunk
_SNIFF_BYTES = 4096  # room for a declaration, a style sheet and comments before the root element
_MAX_GZIP_LAYERS = 2  # a .gz file, sent with Content-Encoding on top

_UNMARKED_UTF16 = {b"<\0": "utf-16le", b"\0<": "utf-16be"}  # XML 1.0, appendix F
_DECLARED_ENCODING = re.compile(rb"""<\?xml\s[^<>]{0,80}?encoding\s*=\s*["']([\w.-]{1,40})["']""")


def read_chunks(body: bytes) -> Iterator[str]:
    """Yield the text of the file. All that can be saved comes before any UnreadableError."""
    head, chunks = _peek(_decompress(body))
    yield from webencodings.iter_decode(chunks, _find_encoding(head))[0]


def read_start(body: bytes) -> str:
    """Return enough text to hold the root element, or nothing if it cannot be decompressed."""
    try:
        return next(read_chunks(body[:_SNIFF_BYTES]), "")[:_SNIFF_BYTES]
    except UnreadableError:
        return ""


def _decompress(body: bytes) -> Iterator[bytes]:
    """Return the file in chunks, of which the first is a full one if the file has that much."""
    chunks = _fill_chunks([body])
    for layer in range(_MAX_GZIP_LAYERS + 1):
        head, chunks = _peek(chunks)
        if not head.startswith(decompress.GZIP_MAGIC):
            return chunks
        if layer < _MAX_GZIP_LAYERS:
            chunks = _fill_chunks(_gunzip(chunks))
    raise UnreadableError(f"It has over {_MAX_GZIP_LAYERS} layers of gzip.")


def _peek(chunks: Iterator[bytes]) -> tuple[bytes, Iterator[bytes]]:
    """Return the first chunk, and an iterator that still yields all of them."""
    head = next(chunks, b"")
    return head, chain([head], chunks)


def _fill_chunks(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """Regroup pieces into full chunks, up to the size limit. What precedes an error comes first."""
    chunk, total = b"", 0
    try:
        for piece in chain.from_iterable(decompress.split_bytes(p, _CHUNK_BYTES) for p in pieces):
            chunk += piece[: MAX_SITEMAP_BYTES - total]
            total += len(piece)
            if total > MAX_SITEMAP_BYTES:
                raise UnreadableError(
                    f"It is over {MAX_SITEMAP_BYTES >> 20} MiB when decompressed."
                )
            if len(chunk) >= _CHUNK_BYTES:
                yield chunk
                chunk = b""
    except UnreadableError:
        yield chunk
        raise
    yield chunk


def _gunzip(chunks: Iterator[bytes]) -> Iterator[bytes]:
    try:
        yield from decompress.Decompressor(chunks, "gzip")
    except EOFError:
        raise UnreadableError("The file is cut short.") from None
    except decompress.TooManyMembersError:
        raise UnreadableError(f"It has over {decompress.MAX_MEMBERS:,} gzip members.") from None
    except decompress.DecompressionError:
        raise UnreadableError("The gzip data is damaged.") from None


def _find_encoding(head: bytes) -> str:
    """Return the encoding that the XML declares. It counts only without a byte-order mark."""
    declaration = _DECLARED_ENCODING.search(head, 0, _SNIFF_BYTES)
    label = declaration[1].decode().lower() if declaration else ""
    encoding = webencodings.lookup(label)
    # A declaration that reads as ASCII is not in UTF-16, and files that say ASCII often hold UTF-8.
    if not encoding or encoding.name.startswith(("utf-16", "replacement")) or "ascii" in label:
        return _UNMARKED_UTF16.get(head[:2], "utf-8")
    return "gb18030" if encoding.name == "gbk" else label  # the WHATWG standard decodes it so
