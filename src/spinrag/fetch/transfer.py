"""One response as it arrives, under the limits of its request."""

import re
import time
from collections.abc import Callable, Mapping, Sequence
from enum import Enum, auto
from tempfile import SpooledTemporaryFile

from spinrag.fetch.failures import HEAD_CUT_SHORT, NO_TLS_GOODBYE
from spinrag.fetch.http.head import is_chunked, parse_head
from spinrag.fetch.recorder import Recorder
from spinrag.model.network.exchange import Exchange
from spinrag.model.network.request import Request
from spinrag.model.network.response import Failure, Headers, Response
from spinrag.model.schemes.ftp import is_ftp
from spinrag.model.text import byte_size
from spinrag.model.url import is_web
from spinrag.model.verdict import Reason
from spinrag.system.decompress import GZIP_MAGIC, DecompressionError, unpack

IN_MEMORY_BYTES = 512 * 1024  # larger bodies wait on disk, so many at once cost no memory
ERROR_BODY_BYTES = 64 * 1024  # enough of an error page to keep the connection, or to recognise it
SNIFF_BYTES = 1024
ENOUGH_TO_SNIFF_BYTES = 512  # a shorter start may be half a tag, or half a magic number

# No start makes a page or a sitemap of these, and a stream may be slow to send one.
_TELLING_TYPES = ("image/", "audio/", "video/", "font/", "multipart/", "text/event-stream")
_FROM_THE_START = re.compile(r"bytes[ =]*0-\d+/(\d{1,18})", re.IGNORECASE)


class _Cut(Enum):
    UNWANTED = auto()
    TOO_LARGE = auto()


class Transfer:
    def __init__(self, request: Request, on_sent: Callable[[], None] | None = None) -> None:
        self.request = request
        self.on_sent = on_sent
        self.head_lines: list[bytes] = []
        self.received = 0
        self.address = ""
        self.latency = self.duration = 0.0
        self.trouble: OSError | None = None
        """A fault of this machine, such as a full disk, which is no verdict on the URL."""
        self._head: tuple[int, Headers] | None = None
        self._is_declared = False
        self._reply = ""
        folder = str(request.copying.folder) if request.copying else None
        self._body = SpooledTemporaryFile(IN_MEMORY_BYTES, dir=folder)  # noqa: SIM115 (see close)
        self._copy = Recorder(request.url, self._body) if request.copying else None
        self._is_handed_over = False
        self._start = b""
        self._is_sniffed = False
        self._cut: _Cut | None = None
        """Why the rest is not to be read. It may still be copied."""
        self._broken: Failure | None = None
        self._last_heard = 0.0

    @property
    def was_cut(self) -> bool:
        return self._copy.is_full if self._copy else self._cut is not None

    @property
    def is_long_copy(self) -> bool:
        """Whether it is copied and has an end, however far off."""
        if not (self._copy and self.received):
            return False
        status, headers = self.head
        has_end = is_ftp(self.request.url) or headers.get("content-length").isdecimal()
        return has_end and 200 <= status < 300 and not is_chunked(headers)

    @property
    def silence(self) -> float:
        """Seconds since the last bytes of the body came."""
        return time.monotonic() - self._last_heard

    @property
    def head(self) -> tuple[int, Headers]:
        if self._head is None:
            self._head = parse_head(self.head_lines)
        return self._head

    def declare(self, status: int, fields: Mapping[str, str], reply: str = "") -> None:
        """Give a head to a protocol that has none: before the body, and again if that tells more.

        `reply` is how the server itself put it.
        """
        self._head = status, Headers({name: [value] for name, value in fields.items() if value})
        self._is_declared, self._reply = True, reply

    @property
    def start(self) -> bytes:
        """The first bytes of the body: ENOUGH_TO_SNIFF_BYTES or more, if there are as many."""
        return self._start

    def forget_body(self) -> None:
        self._body.seek(0)
        self._body.truncate()
        self.received, self._start, self._is_sniffed, self._cut = 0, b"", False, None
        self._copy = self._copy and Recorder(self.request.url, self._body)

    def forget_head(self) -> None:
        self.head_lines, self._head = [], None

    def receive(self, chunk: bytes) -> int:
        """Take the next bytes of the body. Returning less than their length ends the transfer."""
        if self.received < ENOUGH_TO_SNIFF_BYTES:
            self._start += chunk
        self.received += len(chunk)
        self._last_heard = time.monotonic()
        try:
            if self._copy:
                self._copy.write(chunk, self._copy_limit)
            else:
                self._body.write(chunk)
        except OSError as error:
            self.trouble = error
            return 0
        self._cut = self._cut or self._reason_to_cut()
        return 0 if self.was_cut else len(chunk)

    @property
    def _copy_limit(self) -> int:
        limit, copying = self.request.max_size, self.request.copying
        is_past_it = copying and self.received > limit and self.is_long_copy
        return max(limit, copying.max_size) if copying and is_past_it else limit

    def _reason_to_cut(self) -> _Cut | None:
        status, headers = self.head
        if not 200 <= status < 300:
            return _Cut.UNWANTED if self.received > ERROR_BODY_BYTES else None
        if not self._is_sniffed:
            if self.received < ENOUGH_TO_SNIFF_BYTES:
                return _Cut.UNWANTED if self._is_unwanted_type(headers.media_type) else None
            return self._sniff()
        return _Cut.TOO_LARGE if self.received > self.request.max_size else None

    def _is_unwanted_type(self, media_type: str) -> bool:
        return media_type.startswith(_TELLING_TYPES) and not self.request.wanted(media_type, b"")

    def _sniff(self) -> _Cut | None:
        self._is_sniffed = True
        headers, request = self.head[1], self.request
        if not request.wanted(headers.media_type, self._preview(self._start, SNIFF_BYTES)):
            return _Cut.UNWANTED
        promised = headers.get("content-length")[:18]
        if promised.isdecimal() and int(promised) > request.max_size and not request.truncate:
            return _Cut.TOO_LARGE
        return _Cut.TOO_LARGE if self.received > request.max_size else None

    def _preview(self, start: bytes, limit: int) -> bytes:
        try:
            return unpack(start, self._encoding, limit).data
        except DecompressionError:
            return b""

    @property
    def _encoding(self) -> str:
        headers = self.head[1]
        if labels := headers.all("content-encoding"):
            return ",".join(labels)
        is_packed_page = self._start.startswith(GZIP_MAGIC) and headers.media_type == "text/html"
        return "gzip" if is_packed_page else ""

    def finish(self, broken: Failure | None) -> Response | Failure:
        """The result. `broken` is what went wrong on the wire, if anything did."""
        self._broken = broken
        status, headers = self.head
        is_success = 200 <= status < 300
        if is_success and not (broken or self._has_whole_head):
            return HEAD_CUT_SHORT
        if broken is NO_TLS_GOODBYE and self._has_whole_head and self._ends_by_closing:
            self._broken = broken = None  # so common that browsers let it pass
        if broken and not self._may_outlive(broken):
            return broken
        if is_success and self.received and not (self._is_sniffed or self._cut or broken):
            self._cut = self._sniff()
        self._body.seek(0)
        body: tuple[bytes, bool] | Failure
        if status == 204:
            body = b"", True
        elif self._cut is _Cut.UNWANTED or not is_success:
            body = self._preview(self._body.read(IN_MEMORY_BYTES), ERROR_BODY_BYTES), False
        elif status == 206 and not (self._cut or self._range_is_all):
            body = broken or Failure(Reason.BAD_RESPONSE, "only a part was sent (HTTP 206)")
        else:
            body = self._whole_body(broken)
        if isinstance(body, Failure):
            return body
        timing = self.latency, self.duration
        return Response(
            self.request.url, status, headers, *body, self.address, *timing, self._reply
        )

    def _may_outlive(self, broken: Failure) -> bool:
        """A redirect or an error needs only its head, and a packed body may prove itself whole."""
        if broken.reason is Reason.PROXY:
            return False
        if self.head[0] >= 300:
            return self._has_whole_head
        return bool(self.received and self._encoding)

    @property
    def _has_whole_head(self) -> bool:
        has_ended = self.head_lines and not self.head_lines[-1].strip()
        return bool(self.received or has_ended or self._is_declared)

    @property
    def _ends_by_closing(self) -> bool:
        headers = self.head[1]
        is_http2 = bool(self.head_lines) and self.head_lines[0].startswith(b"HTTP/2")
        return not (is_http2 or headers.get("content-length") or is_chunked(headers))

    @property
    def _range_is_all(self) -> bool:
        headers = self.head[1]
        match = _FROM_THE_START.fullmatch(headers.get("content-range"))
        return match is not None and int(match[1]) == self.received

    def _whole_body(self, broken: Failure | None) -> tuple[bytes, bool] | Failure:
        limit = self.request.max_size
        too_large: tuple[bytes, bool] | Failure
        too_large = Failure(Reason.TOO_LARGE, f"more than {byte_size(limit)}")
        if self._copy and not (self._copy.is_full or broken):  # not to be read, but a whole file
            too_large = self._preview(self._start, SNIFF_BYTES), False
        if self._cut and not self.request.truncate:
            return too_large
        try:
            body, finished = unpack(self._body.read(limit + 1), self._encoding, limit)
        except DecompressionError as error:
            return broken or Failure(Reason.BAD_RESPONSE, str(error))
        if self._cut or len(body) > limit:
            return (body[:limit], False) if self.request.truncate else too_large
        if broken and not finished:  # only its own end mark proves that a body is whole
            return broken
        if finished is False and self.received and not self._may_lack_end_mark:
            return Failure(Reason.DISCONNECTED, "the packed body stops short")
        return body, True

    @property
    def _may_lack_end_mark(self) -> bool:
        """Browsers forgive that if all that was promised came. But zstd loses its last block."""
        return not self._ends_by_closing and "zstd" not in self._encoding.lower()

    def exchange(self, sent: Sequence[bytes], is_member: bool) -> Exchange | None:
        """After `finish`. None if there is no answer to copy. FTP and Gopher errors are none."""
        if not (self._copy and self.head[0] and self._has_whole_head):
            return None
        is_proxys = self._broken and self._broken.reason is Reason.PROXY
        is_file = self.head[0] == 200 and (self.received or not self._broken)
        if is_proxys or not (is_web(self.request.url) or is_file):
            return None
        self._is_handed_over = True
        heard = (self.head_lines, self.head, self.address, self._broken)
        return self._copy.exchange(sent, *heard, is_member)

    def close(self) -> None:
        if not self._is_handed_over:
            self._body.close()
