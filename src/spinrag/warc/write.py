"""Writes WARC 1.1 records, each in a gzip member of its own."""

import os
from base64 import b32decode, b32encode
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime
from hashlib import sha1
from itertools import chain
from typing import IO, NamedTuple
from uuid import UUID

from isal import isal_zlib

from spinrag.model.network.exchange import Exchange
from spinrag.model.version import VERSION

PIECE_BYTES = 1 << 20  # a larger payload is never in memory as a whole
LEVEL = 1

_GZIP = 16 + isal_zlib.MAX_WBITS
_END = b"\r\n\r\n"
_PROFILE = "http://netpreserve.org/warc/1.1/revisit/"

Fields = Mapping[str, str]


class OriginalRecord(NamedTuple):
    """The record that holds a payload, as a revisit record refers to it."""

    record: str
    url: str
    at: float
    digest: bytes
    size: int


def new_id() -> str:
    return f"<urn:uuid:{UUID(bytes=os.urandom(16), version=4)}>"


def format_digest(digest: bytes) -> str:
    return "sha1:" + b32encode(digest).decode()


def parse_digest(label: str) -> bytes:
    return b32decode(label.removeprefix("sha1:"))


def date(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).isoformat(timespec="microseconds")[:-6] + "Z"


def warcinfo(record: str, name: str, at: float) -> bytes:
    fields = {"WARC-Type": "warcinfo", "WARC-Record-ID": record, "WARC-Date": date(at)}
    fields |= {"WARC-Filename": name, "Content-Type": "application/warc-fields"}
    about = {"software": f"spinrag/{VERSION}", "format": "WARC File Format 1.1"}
    return _compress_record(fields, _format_fields(about))


def request(exchange: Exchange, response: str) -> bytes:
    fields = _common_fields(exchange, "request", new_id())
    fields |= {"WARC-Concurrent-To": response, "Content-Type": "application/http;msgtype=request"}
    return _compress_record(fields, exchange.request)


def response_record(exchange: Exchange, record: str) -> Iterable[bytes]:
    """Return a response record or, for FTP and Gopher, a resource record."""
    fields = _common_fields(exchange, "response" if exchange.head else "resource", record)
    fields |= {
        "WARC-Payload-Digest": format_digest(exchange.digest),
        "Content-Type": _content_type(exchange),
    }
    if exchange.truncated:
        fields["WARC-Truncated"] = exchange.truncated
    if exchange.size <= PIECE_BYTES:
        return [
            _compress_record(fields, b"".join([exchange.head, *_read_pieces(exchange.payload)]))
        ]
    return _stream_record(fields, exchange)


def revisit(exchange: Exchange, record: str, original: OriginalRecord) -> bytes:
    profile = "server-not-modified" if exchange.status == 304 else "identical-payload-digest"
    fields = _common_fields(exchange, "revisit", record) | {
        "WARC-Profile": _PROFILE + profile,
        "WARC-Payload-Digest": format_digest(original.digest),
        "WARC-Refers-To": original.record,
        "WARC-Refers-To-Target-URI": original.url,
        "WARC-Refers-To-Date": date(original.at),
    }
    if exchange.status == 304:  # given its head, replay tools would serve a blank page
        return _compress_record(fields, b"")
    return _compress_record(fields | {"Content-Type": _content_type(exchange)}, exchange.head)


def _common_fields(exchange: Exchange, type: str, record: str) -> dict[str, str]:
    fields = {"WARC-Type": type, "WARC-Record-ID": record, "WARC-Date": date(exchange.at)}
    fields["WARC-Target-URI"] = exchange.url
    if exchange.address:
        fields["WARC-IP-Address"] = exchange.address
    return fields


def _content_type(exchange: Exchange) -> str:
    if exchange.head:
        return "application/http;msgtype=response"
    return exchange.media_type or "application/octet-stream"


def _format_fields(fields: Fields) -> bytes:
    return "".join([f"{name}: {value}\r\n" for name, value in fields.items()]).encode()


def _format_header(fields: Fields, digest: bytes, length: int) -> bytes:
    block = {"WARC-Block-Digest": format_digest(digest), "Content-Length": str(length)}
    return b"WARC/1.1\r\n%b%b\r\n" % (_format_fields(fields), _format_fields(block))


def _compress_record(fields: Fields, block: bytes) -> bytes:
    header = _format_header(fields, sha1(block).digest(), len(block))
    return isal_zlib.compress(b"".join((header, block, _END)), LEVEL, _GZIP)


def _stream_record(fields: Fields, exchange: Exchange) -> Iterator[bytes]:
    block = sha1(exchange.head)
    for piece in _read_pieces(exchange.payload):
        block.update(piece)
    header = _format_header(fields, block.digest(), len(exchange.head) + exchange.size)
    compressor = isal_zlib.compressobj(LEVEL, wbits=_GZIP)
    for piece in chain([header, exchange.head], _read_pieces(exchange.payload), [_END]):
        yield compressor.compress(piece)
    yield compressor.flush()


def _read_pieces(payload: IO[bytes]) -> Iterator[bytes]:
    payload.seek(0)
    while piece := payload.read(PIECE_BYTES):
        yield piece
