"""The text of a sitemap or feed, unpacked and decoded a chunk at a time so memory stays flat."""

import codecs
import re
import zlib
from collections.abc import Iterator
from itertools import chain

from spinrag.model.document import UnreadableError

MAX_SITEMAP_BYTES = 64 * 1024 * 1024
"""Unpacked. The protocol allows 50 MiB."""

_CHUNK_BYTES = 128 * 1024
"""Read at a time. The root element must start within the first chunk."""

_SNIFF_BYTES = 4096
"""Room for a declaration, a stylesheet and a generator's comments before the root element."""

_MAX_GZIP_LAYERS = 2  # a .gz file, sent with Content-Encoding on top
_MAX_GZIP_MEMBERS = 4096  # block compressors write one per 64 KiB; empty ones cost only time

_GZIP_MAGIC = b"\x1f\x8b"
_MARKS = {
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    b"<\0": "utf-16-le",
    b"\0<": "utf-16-be",
}
"""First bytes that settle the encoding (XML 1.0, appendix F)."""
_MEANT_ENCODINGS = {
    "ascii": "utf-8",
    "iso8859-1": "cp1252",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "shift_jis": "cp932",
    "euc_kr": "cp949",
}
"""Files that declare the one are often written in the other, which extends it."""
_DECLARED_ENCODING = re.compile(rb"""<\?xml\s[^<>]{0,80}?encoding\s*=\s*["']([\w.-]{1,40})["']""")


def chunks_of(body: bytes) -> Iterator[str]:
    """All that can be saved comes before any UnreadableError."""
    return _decode(_unpack(body))


def opening_of(body: bytes) -> str:
    """Enough to hold the root element. Empty if it cannot be unpacked."""
    head = body[:_SNIFF_BYTES]
    if head.startswith(_GZIP_MAGIC):
        try:
            head = next(_unpack(head), b"")[:_SNIFF_BYTES]
        except UnreadableError:
            return ""
    return head.decode(_marked_encoding(head) or "utf-8", "replace")


def _unpack(body: bytes) -> Iterator[bytes]:
    """The file in chunks, of which the first is a full one if the file has that much."""
    chunks = _limit(body[i : i + _CHUNK_BYTES] for i in range(0, len(body), _CHUNK_BYTES))
    for layer in range(_MAX_GZIP_LAYERS + 1):
        head, chunks = _peek(chunks)
        if not head.startswith(_GZIP_MAGIC):
            return chunks
        if layer < _MAX_GZIP_LAYERS:
            chunks = _limit(_gunzip(chunks))
    raise UnreadableError(f"It has over {_MAX_GZIP_LAYERS} layers of gzip.")


def _peek(chunks: Iterator[bytes]) -> tuple[bytes, Iterator[bytes]]:
    """The first chunk, and all the chunks."""
    head = next(chunks, b"")
    return head, chain([head], chunks)


def _limit(pieces: Iterator[bytes]) -> Iterator[bytes]:
    """Pieces of any size as full chunks, up to the limit. What precedes an error is given first."""
    chunk, total = b"", 0
    try:
        for piece in pieces:
            chunk += piece[: MAX_SITEMAP_BYTES - total]
            total += len(piece)
            if total > MAX_SITEMAP_BYTES:
                raise UnreadableError(f"It is over {MAX_SITEMAP_BYTES >> 20} MiB unpacked.")
            if len(chunk) >= _CHUNK_BYTES:
                yield chunk
                chunk = b""
    except UnreadableError:
        yield chunk
        raise
    yield chunk


def _gunzip(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Unpack members until the data ends or junk follows (RFC 1952, section 2.2)."""
    data = next(chunks)
    for _ in range(_MAX_GZIP_MEMBERS):
        member = zlib.decompressobj(wbits=16 + zlib.MAX_WBITS)
        while not member.eof:
            data = data or next(chunks, b"")
            try:
                piece = member.decompress(data, _CHUNK_BYTES)
            except zlib.error:
                raise UnreadableError("The gzip data is damaged.") from None
            if not (piece or data or member.eof):
                raise UnreadableError("The file is cut short.")
            yield piece
            data = member.unconsumed_tail
        data = member.unused_data
        if len(data) < len(_GZIP_MAGIC):
            data += next(chunks, b"")
        if not data.startswith(_GZIP_MAGIC):
            return
    raise UnreadableError(f"It has over {_MAX_GZIP_MEMBERS:,} gzip members.")


def _decode(chunks: Iterator[bytes]) -> Iterator[str]:
    head, chunks = _peek(chunks)
    encoding = _marked_encoding(head) or _declared_encoding(head) or "utf-8"
    try:
        yield from codecs.iterdecode(chunks, encoding, "replace")
    except UnicodeError:  # some stateful codecs raise whatever they are told
        raise UnreadableError(f"It is not in {encoding}, as it claims.") from None


def _marked_encoding(head: bytes) -> str | None:
    return next((name for mark, name in _MARKS.items() if head.startswith(mark)), None)


def _declared_encoding(head: bytes) -> str | None:
    """The declaration was read as ASCII, so it cannot be right about UTF-16 and the like."""
    if declaration := _DECLARED_ENCODING.search(head, 0, _SNIFF_BYTES):
        try:
            name = codecs.lookup(declaration[1].decode()).name
            if b"<?xml\xff".decode(name, "replace").startswith("<?xml"):
                return _MEANT_ENCODINGS.get(name, name)
        except (LookupError, UnicodeError):  # unknown, or a codec that is not for text
            pass
    return None
