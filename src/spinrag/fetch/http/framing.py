"""Finding where the head and the body end in the bytes of an HTTP/1 response. It does no I/O."""

import re
from typing import Protocol

from spinrag.fetch.failures import HEAD_TOO_LARGE, FailureError
from spinrag.fetch.http.head import STATUS_LINE, is_chunked, parse_head
from spinrag.model.network.response import Failure, Headers
from spinrag.model.verdict import Reason

MAX_HEAD_BYTES = 256 * 1024  # Chrome's limit
MAX_HEAD_LINES = 5000  # libcurl's
MAX_CHUNK_LINE_BYTES = 16 * 1024  # Chrome's
START_BYTES = 32  # enough to tell a status line from HTML and from anything else

_NOT_HTTP = Failure(Reason.BAD_RESPONSE, "the answer is not HTTP")
_BAD_CHUNK = Failure(Reason.BAD_RESPONSE, "the body is not in valid chunks")
_HTML_HEAD = [b"HTTP/0.9 200", b"Content-Type: text/html"]

_PADDING = re.compile(rb"(?:\s|\xef\xbb\xbf)*+")
_HTML_START = re.compile(rb"<(?:!doctype\s+html|html|head|body|title)[\s>]", re.IGNORECASE)
_HEAD_END = re.compile(rb"\n\r*\n")
_AS_SPACE = re.compile(rb"\r?\n[ \t]+|[\0\r]")  # RFC 9112, 5.2 and RFC 9110, 5.5
_CHUNK_SIZE = re.compile(rb"\s*([0-9a-fA-F]{1,16})\s*(?:;.*)?", re.DOTALL)


def split_head(data: bytes, is_all: bool) -> tuple[list[bytes], bytes] | None:
    """Return the lines of the final head and the bytes after it, or None if it is incomplete."""
    room, line_room = MAX_HEAD_BYTES, MAX_HEAD_LINES
    while True:
        padding = _PADDING.match(data)
        start = padding.end() if padding else 0
        if _HTML_START.match(data, start):
            return _HTML_HEAD, data
        status = STATUS_LINE.match(data, start)
        if not status and len(data) - start >= (1 if is_all else START_BYTES):
            raise FailureError(_NOT_HTTP)
        end = _HEAD_END.search(data, start, room) if status else None
        if not status or not end:
            if len(data) > room:
                raise FailureError(HEAD_TOO_LARGE)
            return None
        lines = _AS_SPACE.sub(b" ", data[start : end.start()]).split(b"\n")
        data, room, line_room = data[end.end() :], room - end.end(), line_room - len(lines)
        if line_room < 0:
            raise FailureError(HEAD_TOO_LARGE)
        if not status[1].startswith(b"1"):
            return _without_false_lengths(lines), data


def _without_false_lengths(lines: list[bytes]) -> list[bytes]:
    """Drop Content-Length headers that disagree or are no numbers, so the close ends the body."""
    if _length(parse_head(lines)[1]) is not None:
        return lines
    return [line for line in lines if line.partition(b":")[0].strip().lower() != b"content-length"]


def _length(headers: Headers) -> int | None:
    length, *others = {part.strip() for part in ",".join(headers.all("content-length")).split(",")}
    return int(length) if not others and re.fullmatch(r"[0-9]{1,18}", length) else None


class BodyFraming(Protocol):
    """A way of telling where a body ends."""

    @property
    def has_ended(self) -> bool: ...

    def feed(self, data: bytes) -> bytes:
        """Return the content in the next bytes. Empty `data` means that the server has closed."""


def body_after(status: int, headers: Headers) -> BodyFraming:
    if status in (204, 304):
        return Counted(0)
    if is_chunked(headers):
        return Chunked()
    length = _length(headers)
    return UntilClosed() if length is None else Counted(length)


class UntilClosed:
    """A body that ends when the server closes the connection."""

    has_ended = False

    def feed(self, data: bytes) -> bytes:
        self.has_ended = not data
        return data


class Counted:
    """A body that ends after the number of bytes that Content-Length gives."""

    def __init__(self, length: int) -> None:
        self._missing = length

    @property
    def has_ended(self) -> bool:
        return not self._missing

    def feed(self, data: bytes) -> bytes:
        content = data[: self._missing]
        self._missing -= len(content)
        return content


class Chunked:
    """A chunked body (RFC 9112, 7.1). It ends at the last chunk, as trailers are not needed."""

    def __init__(self) -> None:
        self.has_ended = False
        self._missing = 0  # bytes of the current chunk
        self._is_after_chunk = False
        self._unread = b""  # the start of a line

    def feed(self, data: bytes) -> bytes:
        data, at, pieces = self._unread + data, 0, []
        while at < len(data) and not self.has_ended:
            if self._missing:
                pieces.append(data[at : at + self._missing])
                at, self._missing = at + len(pieces[-1]), self._missing - len(pieces[-1])
            elif (end := data.find(b"\n", at, at + MAX_CHUNK_LINE_BYTES)) >= 0:
                self._read_size(data[at:end])
                at = end + 1
            elif len(data) - at >= MAX_CHUNK_LINE_BYTES:
                raise FailureError(_BAD_CHUNK)
            else:
                break
        self._unread = data[at:]
        return b"".join(pieces)

    def _read_size(self, line: bytes) -> None:
        is_after_chunk, self._is_after_chunk = self._is_after_chunk, False
        if is_after_chunk and not line.strip():
            return
        if not (size := _CHUNK_SIZE.fullmatch(line)):
            raise FailureError(_BAD_CHUNK)
        self._missing = int(size[1], 16)
        self.has_ended, self._is_after_chunk = not self._missing, True
