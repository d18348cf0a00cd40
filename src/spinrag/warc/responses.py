"""From the records of a WARC file to the answers that servers gave."""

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
from spinrag.model.dates import time_of
from spinrag.model.errors import UsageError
from spinrag.model.network.exchange import Exchange
from spinrag.model.network.response import Headers
from spinrag.model.text import count, one_line
from spinrag.model.url import MAX_URL_CHARACTERS, SCHEMES, is_web, parse_url
from spinrag.warc.files import BUFFER_BYTES, FAULTS, WarcSource, opened
from spinrag.warc.read import MAX_HEAD_BYTES, MalformedError, RecordBlock, WarcRecord, records

SPOOL_BYTES = 1 << 20  # a larger payload waits on disk
MAX_INTERIM_HEADS = 10
REMEMBERED_REQUESTS = 1000  # more than a crawler has under way between a request and its answer

_TARGET = re.compile(rf"(?:{'|'.join(SCHEMES)})://(?P<login>[^/?#]*:[^/?#]*@)?", re.IGNORECASE)
_CHUNK = re.compile(rb"([0-9a-fA-F]{1,15})[ \t]*(?:;.*)?\r?\n")
_WHOLE_RANGE = re.compile(r"bytes 0-\d+/(\d{1,18})")
_LOGIN_HEADER = re.compile(  # a name that is not for a proxy, and a value that is not empty
    rb"(?!proxy-)(?:[\w-]*-)?(?:cookie|authorization|auth|token|api-?key)\s*:\s*\S", re.IGNORECASE
)
_TRUNCATIONS = ("", "length", "time", "disconnect")


class Names(NamedTuple):
    """The ways in which a revisit can name a record. Each may be empty."""

    id: str
    digest: str
    url: str
    at: float | None


@dataclass(frozen=True, slots=True)
class WarcResponse:
    exchange: Exchange
    """As our own archive would have it."""
    names: Names
    """Its own or, if it is a revisit, those of the record that holds its payload."""
    is_revisit: bool
    """Then it has no payload yet, and a status of 0 if it has no head either."""


class _Asked(NamedTuple):
    """A request record."""

    id: str
    partner: str
    url: str
    lines: list[bytes]


class DamagedWarcError(Exception):
    """The message says where, and what is wrong."""


class WarcResponses:
    """Those of one file. Whoever takes an answer closes its payload."""

    def __init__(self, source: WarcSource, scratch: Path, max_size: int) -> None:
        self._source = source
        self._scratch = scratch
        self._max_size = max_size
        self._fallback_time = min(source.path.stat().st_mtime, time.time())
        self._asked_with_login: deque[str] = deque(maxlen=REMEMBERED_REQUESTS)

    def __iter__(self) -> Iterator[WarcResponse]:
        """Raises DamagedError after the last that is whole.

        A request stands just before or after its answer, which therefore waits for one record.
        """
        held: tuple[WarcResponse, WarcRecord] | None = None
        asked, whole, last, damage = None, 0, "", ""
        with opened(self._source) as stream:
            try:
                for record in records(stream):
                    is_request = record["warc-type"] == "request"
                    request = _request_in(record) if is_request else None
                    if request and any(map(_is_login, request.lines[1:])):
                        self._asked_with_login.append(request.url)
                    if held:
                        (answer, its_record), held = held, None
                        yield from _with_request(
                            answer, its_record, (asked, request), self._asked_with_login
                        )
                    if is_request:
                        asked = request
                    elif found := self._answer_in(record):
                        held, last = (found, record), found.exchange.url
                    record.finish()
                    whole += 1
            except (*FAULTS, MalformedError) as error:
                fault = "is cut short" if isinstance(error, EOFError) else "is damaged"
                damage = f"{self._source} {fault} near byte {stream.raw.offset:,}"
                damage += f", after {count(whole, 'record')}"
                damage += f" (the last of {last})" if last else ""
                damage += f": {error}" if str(error) else ""
        if held:
            yield from _with_request(*held, (asked,), self._asked_with_login)
        if damage:
            raise DamagedWarcError(damage)

    def _answer_in(self, record: WarcRecord) -> WarcResponse | None:
        type, url = record["warc-type"], _url_from(record["warc-target-uri"])
        if type not in ("response", "resource", "revisit") or not url:
            return None
        is_revisit = type == "revisit"
        lines = _head_in(record, url, is_revisit)
        status, headers = parse_head(lines)
        if not (is_revisit or (200 <= status < 600 and status != 304)):
            return None
        payload = spool_in(self._scratch)
        try:
            exchange = self._copied(record, url, lines, payload)
            record.finish()
        except BaseException:
            payload.close()
            raise
        if status == 206 and not (is_revisit or _is_whole_range(headers, exchange.size)):
            payload.close()
            return None
        digest = record["warc-payload-digest"]
        if not is_revisit:
            return WarcResponse(
                exchange, Names(record["warc-record-id"], digest, url, exchange.at), False
            )
        original = _url_from(record["warc-refers-to-target-uri"]) or url
        at = time_of(record["warc-refers-to-date"])
        return WarcResponse(exchange, Names(record["warc-refers-to"], digest, original, at), True)

    def _copied(
        self, record: WarcRecord, url: str, lines: list[bytes], payload: IO[bytes]
    ) -> Exchange:
        status, headers = head = parse_head(lines)
        copy = Recorder(url, payload)
        pieces = _unchunked(record.block) if is_chunked(headers) else iter(record.block.read, b"")
        for piece in pieces:
            copy.write(piece, self._max_size)
            if copy.is_full:
                break
        # Nothing tells whose session a cookie opens, so each is taken for a secret.
        exchange = copy.exchange((), lines, head, _address(record), None, is_member=True)
        truncated, length = record["warc-truncated"], headers.get("content-length")
        is_short = length.isdecimal() and len(length) < 19 and exchange.size < int(length)
        if truncated not in _TRUNCATIONS or (is_short and not (truncated or is_chunked(headers))):
            truncated = "unspecified"
        at = time_of(record["warc-date"])
        login = _TARGET.match(record["warc-target-uri"])
        return replace(
            exchange,
            at=at if at is not None and 0 < at <= time.time() else self._fallback_time,
            request=b"",
            head=exchange.head if status else b"",
            truncated=exchange.truncated or truncated,
            credentialed=bool(login and login["login"]),
        )


def spool_in(folder: Path) -> IO[bytes]:
    return SpooledTemporaryFile(SPOOL_BYTES, dir=str(folder))


def _url_from(uri: str) -> str:
    """Empty for dns:, metadata: and all else that no crawl could fetch."""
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


def _head_in(record: WarcRecord, url: str, is_revisit: bool) -> list[bytes]:
    """What has no head of HTTP gets one, as our clients give it to FTP and Gopher."""
    if record["warc-type"] == "resource" or not (is_web(url) or is_revisit):
        media_type = one_line(record["content-type"], 200).encode()
        return [b"HTTP/1.1 200 OK", b"Content-Type: " + media_type]
    for _ in range(MAX_INTERIM_HEADS if is_web(url) else 0):
        lines = _lines(record.block)
        if not (lines and (status := STATUS_LINE.match(lines[0]))):
            break
        if not status[1].startswith(b"1"):
            return lines
    return []


def _lines(block: RecordBlock) -> list[bytes]:
    """Up to a blank one, and unfolded."""
    lines: list[bytes] = []
    end = block.left - MAX_HEAD_BYTES
    while block.left > end and (line := block.readline().rstrip()):
        if lines and line.startswith((b" ", b"\t")):
            lines[-1] += line
        else:
            lines.append(line)
    return lines


def _unchunked(block: RecordBlock) -> Iterator[bytes]:
    """Some tools take the chunks out, and leave the header in."""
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


def _request_in(record: WarcRecord) -> _Asked:
    id, partner = record["warc-record-id"], record["warc-concurrent-to"]
    return _Asked(id, partner, _url_from(record["warc-target-uri"]), _lines(record.block))


def _with_request(
    answer: WarcResponse,
    record: WarcRecord,
    neighbours: tuple[_Asked | None, ...],
    asked_with_login: Container[str],
) -> Iterator[WarcResponse]:
    """Nothing if it answers a POST or a HEAD, since that is not the page at its URL.

    An answer that no request refers to counts as logged in if a recent request for its URL was.
    """
    id, partner, exchange = record["warc-record-id"], record["warc-concurrent-to"], answer.exchange
    for asked in filter(None, neighbours):
        is_its = (id and asked.partner == id) or (partner and asked.id == partner)
        if is_its and asked.lines and is_web(exchange.url):
            if not asked.lines[0].startswith(b"GET "):
                exchange.payload.close()
                return
            sent = [line for line in asked.lines[1:] if b":" in line]
            redacted = Recorder(exchange.url, exchange.payload).exchange(
                sent, (), (200, Headers({})), "", None, is_member=True
            )
            has_login = exchange.credentialed or any(map(_is_login, sent))
            exchange = replace(exchange, request=redacted.request, credentialed=has_login)
    if not exchange.request and exchange.url in asked_with_login:
        exchange = replace(exchange, credentialed=True)
    yield replace(answer, exchange=exchange)


def _is_login(line: bytes) -> bool:
    """Return whether a request header may open a session, as any cookie may."""
    return _LOGIN_HEADER.match(line) is not None or line.endswith(REDACTED)
