"""Turns the records of a WARC file into the responses that servers gave."""

import re
import time
from collections import deque
from collections.abc import Container, Iterator
from dataclasses import dataclass, replace
from ipaddress import ip_address
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO, NamedTuple

from spinrag.fetch.http.head import STATUS_LINE, is_chunked, parse_head
from spinrag.fetch.recorder import REDACTED, Recorder
from spinrag.model.dates import parse_timestamp
from spinrag.model.errors import UsageError
from spinrag.model.network.exchange import Exchange
from spinrag.model.network.response import Headers
from spinrag.model.schemes.registry import SCHEMES
from spinrag.model.text import count, one_line
from spinrag.model.url import MAX_URL_CHARACTERS, is_web, parse_url
from spinrag.warc.files import BUFFER_BYTES, READ_ERRORS, WarcSource, open_warc
from spinrag.warc.read import (
    MAX_HEAD_BYTES,
    MalformedError,
    RecordBlock,
    WarcRecord,
    read_warc_records,
)

SPOOL_BYTES = 1 << 20  # a larger payload waits on disk
MAX_INTERIM_HEADS = 10
REMEMBERED_REQUESTS = 1000  # a crawler sends fewer requests than this before it records a reply

_TARGET = re.compile(rf"(?:{'|'.join(SCHEMES)})://(?P<login>[^/?#]*:[^/?#]*@)?", re.IGNORECASE)
_CHUNK = re.compile(rb"([0-9a-fA-F]{1,15})[ \t]*(?:;.*)?\r?\n")
_WHOLE_RANGE = re.compile(r"bytes 0-\d+/(\d{1,18})")
_LOGIN_HEADER = re.compile(  # a name that is not for a proxy, and a value that is not empty
    rb"(?!proxy-)(?:[\w-]*-)?(?:cookie|authorization|auth|token|api-?key)\s*:\s*\S", re.IGNORECASE
)
_TRUNCATIONS = ("", "length", "time", "disconnect")


class RecordReference(NamedTuple):
    """The ways in which a revisit record can refer to another record. Each may be empty."""

    id: str
    digest: str
    url: str
    at: float | None


@dataclass(frozen=True, slots=True)
class WarcResponse:
    """A response, resource or revisit record, together with its request."""

    exchange: Exchange
    """It is in the form in which our own archive would hold it."""
    names: RecordReference
    """They identify this record or, for a revisit, the record that holds its payload."""
    is_revisit: bool
    """A revisit has no payload yet, and a status of 0 if it has no head either."""


class _RequestRecord(NamedTuple):
    id: str
    concurrent_to: str
    url: str
    lines: list[bytes]


class DamagedWarcError(Exception):
    """A WARC file is damaged. The message says where, and what is wrong."""


class WarcResponses:
    """Iterates over the responses in one file. The caller must close each payload."""

    def __init__(self, source: WarcSource, scratch: Path, max_size: int) -> None:
        self._source = source
        self._scratch = scratch
        self._max_size = max_size
        self._fallback_time = min(source.path.stat().st_mtime, time.time())
        self._urls_with_login: deque[str] = deque(maxlen=REMEMBERED_REQUESTS)

    def __iter__(self) -> Iterator[WarcResponse]:
        """Yield every whole response, and then raise DamagedWarcError if the file is damaged.

        A request stands just before or after its response, which therefore waits for one record.
        """
        pending: tuple[WarcResponse, WarcRecord] | None = None
        candidate, whole, last, damage = None, 0, "", ""
        with open_warc(self._source) as stream:
            try:
                for record in read_warc_records(stream):
                    request = _read_request(record) if record["warc-type"] == "request" else None
                    if request and any(map(_is_login, request.lines[1:])):
                        self._urls_with_login.append(request.url)
                    if pending:
                        (response, its_record), pending = pending, None
                        yield from _attach_request(
                            response, its_record, (candidate, request), self._urls_with_login
                        )
                    if request:
                        candidate = request
                    elif found := self._read_response(record):
                        pending, last = (found, record), found.exchange.url
                    record.finish()
                    whole += 1
            except (*READ_ERRORS, MalformedError) as error:
                problem = "is cut short" if isinstance(error, EOFError) else "is damaged"
                damage = f"{self._source} {problem} near byte {stream.raw.offset:,}"
                damage += f", after {count(whole, 'record')}"
                damage += f" (the last of {last})" if last else ""
                damage += f": {error}" if str(error) else ""
        if pending:
            yield from _attach_request(*pending, (candidate,), self._urls_with_login)
        if damage:
            raise DamagedWarcError(damage)

    def _read_response(self, record: WarcRecord) -> WarcResponse | None:
        type, url = record["warc-type"], _parse_target(record["warc-target-uri"])
        if type not in ("response", "resource", "revisit") or not url:
            return None
        is_revisit = type == "revisit"
        lines = _read_head(record, url, is_revisit)
        status, headers = parse_head(lines)
        if not (is_revisit or (200 <= status < 600 and status != 304)):
            return None
        payload = new_spool_file(self._scratch)
        try:
            exchange = self._read_exchange(record, url, lines, payload)
            record.finish()
        except BaseException:
            payload.close()
            raise
        if status == 206 and not (is_revisit or _is_whole_range(headers, exchange.size)):
            payload.close()
            return None
        digest = record["warc-payload-digest"]
        if not is_revisit:
            names = RecordReference(record["warc-record-id"], digest, url, exchange.at)
            return WarcResponse(exchange, names, False)
        original = _parse_target(record["warc-refers-to-target-uri"]) or url
        at = parse_timestamp(record["warc-refers-to-date"])
        return WarcResponse(
            exchange, RecordReference(record["warc-refers-to"], digest, original, at), True
        )

    def _read_exchange(
        self, record: WarcRecord, url: str, lines: list[bytes], payload: IO[bytes]
    ) -> Exchange:
        status, headers = head = parse_head(lines)
        recorder = Recorder(url, payload)
        pieces = (
            _decode_chunks(record.block) if is_chunked(headers) else iter(record.block.read, b"")
        )
        for piece in pieces:
            recorder.write(piece, self._max_size)
            if recorder.is_full:
                break
        # Nothing tells whose session a cookie opens, so each is taken for a secret.
        exchange = recorder.exchange((), lines, head, _address(record), None, has_credentials=True)
        truncated, length = record["warc-truncated"], headers.get("content-length")
        is_short = length.isdecimal() and len(length) < 19 and exchange.size < int(length)
        if truncated not in _TRUNCATIONS or (is_short and not (truncated or is_chunked(headers))):
            truncated = "unspecified"
        at = parse_timestamp(record["warc-date"])
        login = _TARGET.match(record["warc-target-uri"])
        return replace(
            exchange,
            at=at if at is not None and 0 < at <= time.time() else self._fallback_time,
            request=b"",
            head=exchange.head if status else b"",
            truncated=exchange.truncated or truncated,
            credentialed=bool(login and login["login"]),
        )


def new_spool_file(folder: Path) -> IO[bytes]:
    return SpooledTemporaryFile(SPOOL_BYTES, dir=str(folder))


def _parse_target(uri: str) -> str:
    """Return the URL, or nothing for dns:, metadata: and all else that no crawl could fetch."""
    try:
        url = parse_url(uri) if _TARGET.match(uri) else ""
    except UsageError:
        return ""
    return url if len(url) <= MAX_URL_CHARACTERS else ""


def _address(record: WarcRecord) -> str:
    try:
        return str(ip_address(record["warc-ip-address"].partition("%")[0]))
    except ValueError:
        return ""


def _read_head(record: WarcRecord, url: str, is_revisit: bool) -> list[bytes]:
    """Return the HTTP head. A record without one gets the head that we give FTP and Gopher."""
    if record["warc-type"] == "resource" or not (is_web(url) or is_revisit):
        media_type = one_line(record["content-type"], 200).encode()
        return [b"HTTP/1.1 200 OK", b"Content-Type: " + media_type]
    for _ in range(MAX_INTERIM_HEADS if is_web(url) else 0):
        lines = _read_header_lines(record.block)
        if not (lines and (status := STATUS_LINE.match(lines[0]))):
            break
        if not status[1].startswith(b"1"):
            return lines
    return []


def _read_header_lines(block: RecordBlock) -> list[bytes]:
    """Return the lines up to a blank one, with folded lines joined."""
    lines: list[bytes] = []
    end = block.left - MAX_HEAD_BYTES
    while block.left > end and (line := block.readline().rstrip()):
        if lines and line.startswith((b" ", b"\t")):
            lines[-1] += line
        else:
            lines.append(line)
    return lines


def _decode_chunks(block: RecordBlock) -> Iterator[bytes]:
    """Undo chunked transfer coding. Some tools have done so already, but left the header in."""
    line = block.readline(BUFFER_BYTES)
    if not _CHUNK.fullmatch(line):
        yield line
        yield from iter(block.read, b"")
    while (chunk := _CHUNK.fullmatch(line)) and (left := int(chunk[1], 16)):
        while left and (piece := block.read(min(left, BUFFER_BYTES))):
            left -= len(piece)
            yield piece
        block.readline(2)
        line = block.readline(BUFFER_BYTES)


def _is_whole_range(headers: Headers, size: int) -> bool:
    whole = _WHOLE_RANGE.fullmatch(headers.get("content-range"))
    return bool(whole and int(whole[1]) == size)


def _read_request(record: WarcRecord) -> _RequestRecord:
    id, concurrent_to = record["warc-record-id"], record["warc-concurrent-to"]
    return _RequestRecord(
        id,
        concurrent_to,
        _parse_target(record["warc-target-uri"]),
        _read_header_lines(record.block),
    )


def _attach_request(
    response: WarcResponse,
    record: WarcRecord,
    neighbours: tuple[_RequestRecord | None, ...],
    urls_with_login: Container[str],
) -> Iterator[WarcResponse]:
    """Yield the response with its request, unless that was not a GET for the page at its URL.

    A response that no request refers to counts as logged in if a recent request for its URL was.
    """
    id, concurrent_to = record["warc-record-id"], record["warc-concurrent-to"]
    exchange = response.exchange
    for candidate in filter(None, neighbours):
        is_pair = (id and candidate.concurrent_to == id) or (
            concurrent_to and candidate.id == concurrent_to
        )
        if is_pair and candidate.lines and is_web(exchange.url):
            if not candidate.lines[0].startswith(b"GET "):
                exchange.payload.close()
                return
            sent = [line for line in candidate.lines[1:] if b":" in line]
            redacted = Recorder(exchange.url, exchange.payload).exchange(
                sent, (), (200, Headers({})), "", None, has_credentials=True
            )
            has_login = exchange.credentialed or any(map(_is_login, sent))
            exchange = replace(exchange, request=redacted.request, credentialed=has_login)
    if not exchange.request and exchange.url in urls_with_login:
        exchange = replace(exchange, credentialed=True)
    yield replace(response, exchange=exchange)


def _is_login(line: bytes) -> bool:
    """Return whether a request header may open a session, as any cookie may."""
    return _LOGIN_HEADER.match(line) is not None or line.endswith(REDACTED)
