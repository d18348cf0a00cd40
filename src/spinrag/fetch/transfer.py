"""One response as it arrives, under the limits of its request."""

import time
from enum import Enum, auto
from tempfile import SpooledTemporaryFile

from spinrag.fetch.head import parse_head
from spinrag.fetch.unpack import DamagedError, unpack
from spinrag.model.request import Request
from spinrag.model.response import Failure, Headers, Response
from spinrag.model.text import byte_size
from spinrag.model.verdict import Reason

IN_MEMORY_BYTES = 512 * 1024  # larger bodies wait on disk, so many at once cost no memory
ERROR_BODY_BYTES = 64 * 1024  # enough of an error page to keep the connection, or to recognise it
SNIFF_BYTES = 1024


class _Cut(Enum):
    UNWANTED = auto()
    TOO_LARGE = auto()


class Transfer:
    def __init__(self, request: Request) -> None:
        self.request = request
        self.head_lines: list[bytes] = []
        self.received = 0
        self.trouble: OSError | None = None
        """A fault of this machine, such as a full disk, which is no verdict on the URL."""
        self._head: tuple[int, Headers] | None = None
        self._body = SpooledTemporaryFile(IN_MEMORY_BYTES)  # noqa: SIM115 (see close)
        self._cut: _Cut | None = None
        self._last_heard = 0.0

    @property
    def was_cut(self) -> bool:
        return self._cut is not None

    @property
    def silence(self) -> float:
        """Seconds since the last bytes of the body came."""
        return time.monotonic() - self._last_heard

    @property
    def head(self) -> tuple[int, Headers]:
        if self._head is None:
            self._head = parse_head(self.head_lines)
        return self._head

    def receive(self, chunk: bytes) -> int:
        """Take the next bytes of the body. Returning less than their length ends the transfer."""
        is_first = not self.received
        self.received += len(chunk)
        self._last_heard = time.monotonic()
        try:
            self._body.write(chunk)
        except OSError as error:
            self.trouble = error
            return 0
        self._cut = self._reason_to_cut(chunk if is_first else None)
        return 0 if self._cut else len(chunk)

    def _reason_to_cut(self, start: bytes | None) -> _Cut | None:
        status, headers = self.head
        if not 200 <= status < 300:
            return _Cut.UNWANTED if self.received > ERROR_BODY_BYTES else None
        if start is not None:
            if not self.request.wanted(headers.media_type, self._preview(start, SNIFF_BYTES)):
                return _Cut.UNWANTED
            promised = headers.get("content-length")[:18]
            too_large = promised.isdecimal() and int(promised) > self.request.max_size
            if too_large and not self.request.truncate:
                return _Cut.TOO_LARGE
        return _Cut.TOO_LARGE if self.received > self.request.max_size else None

    def _preview(self, start: bytes, limit: int) -> bytes:
        try:
            return unpack(start, self._encoding, limit).data
        except DamagedError:
            return b""

    @property
    def _encoding(self) -> str:
        return ",".join(self.head[1].all("content-encoding"))

    def finish(
        self, broken: Failure | None, address: str, latency: float, duration: float
    ) -> Response | Failure:
        """The result. `broken` is what went wrong on the wire, if anything did."""
        status, headers = self.head
        if broken and not (self.received and self._encoding) and status < 300:
            return broken
        self._body.seek(0)
        body: tuple[bytes, bool] | Failure
        if self._cut is _Cut.UNWANTED or not 200 <= status < 300:
            body = self._preview(self._body.read(), ERROR_BODY_BYTES), False
        else:
            body = self._whole_body(broken)
        if isinstance(body, Failure):
            return body
        return Response(self.request.url, status, headers, *body, address, latency, duration)

    def _whole_body(self, broken: Failure | None) -> tuple[bytes, bool] | Failure:
        limit = self.request.max_size
        too_large = Failure(Reason.TOO_LARGE, f"more than {byte_size(limit)}")
        if self._cut and not self.request.truncate:
            return too_large
        try:
            body, finished = unpack(self._body.read(), self._encoding, limit)
        except DamagedError as error:
            return broken or Failure(Reason.BAD_RESPONSE, str(error))
        if self._cut or len(body) > limit:
            return (body[:limit], False) if self.request.truncate else too_large
        if broken and not finished:  # only its own end mark proves that a body is whole
            return broken
        if finished is False and self.received and not self._has_framing:
            return Failure(Reason.DISCONNECTED, "the packed body stops short")
        return body, True

    @property
    def _has_framing(self) -> bool:
        headers = self.head[1]
        return bool(headers.get("content-length") or headers.get("transfer-encoding"))

    def close(self) -> None:
        self._body.close()
