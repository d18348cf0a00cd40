"""Recording a request and its response exactly, for the archive."""

import time
from collections.abc import Collection, Sequence
from hashlib import sha1
from http import HTTPStatus
from typing import IO

from spinrag.fetch.http.head import STATUS_LINE
from spinrag.model.network.exchange import Exchange
from spinrag.model.network.response import Failure, Headers
from spinrag.model.text import one_line
from spinrag.model.url import is_web, split
from spinrag.model.verdict import Reason

REDACTED = b"[redacted]"

_PHRASES = {status.value: status.phrase for status in HTTPStatus}
_PUBLIC_HEADERS = (
    b"user-agent",
    b"accept",
    b"accept-encoding",
    b"if-none-match",
    b"if-modified-since",
)
_SESSION_HEADERS = (b"set-cookie", b"set-cookie2", b"authentication-info", b"authorization")
_TRUNCATIONS = {
    Reason.TIMEOUT: "time",
    Reason.TOO_SLOW: "time",
    Reason.DISCONNECTED: "disconnect",
}


class Recorder:
    """Writes a payload to a file as it arrives, and computes its digest."""

    def __init__(self, url: str, payload: IO[bytes]) -> None:
        self._url = url
        self._payload = payload
        self._at = time.time()
        self._digest = sha1()
        self._size = 0
        self.is_full = False

    def write(self, chunk: bytes, limit: int) -> None:
        self.is_full = self._size + len(chunk) > limit
        chunk = chunk[: limit - self._size]
        self._payload.write(chunk)
        self._digest.update(chunk)
        self._size += len(chunk)

    def exchange(
        self,
        sent: Sequence[bytes],
        received: Sequence[bytes],
        head: tuple[int, Headers],
        address: str,
        failure: Failure | None,
        has_credentials: bool,
    ) -> Exchange:
        """Return the record, given the header lines. Session headers are redacted after a login."""
        status, headers = head
        request_head = response_head = b""
        if is_web(self._url):
            request_head = _request_head(self._url, sent)
            response_head = _response_head(
                status, received, _SESSION_HEADERS if has_credentials else ()
            )
        truncated = _TRUNCATIONS.get(failure.reason, "unspecified") if failure else ""
        return Exchange(
            url=self._url,
            at=self._at,
            address=address,
            request=request_head,
            head=response_head,
            status=status,
            media_type=one_line(headers.media_type, 100),
            payload=self._payload,
            size=self._size,
            digest=self._digest.digest(),
            truncated="length" if self.is_full else truncated,
            credentialed=has_credentials,
        )


def _request_head(url: str, sent: Sequence[bytes]) -> bytes:
    """Return the request head, with the user's headers redacted, as any may be a secret."""
    origin, target = split(url)
    lines = [f"GET {target} HTTP/1.1".encode(), b"Host: " + origin.partition("//")[2].encode()]
    for line in sent:
        name = line.partition(b":")[0]
        if name.lower() == b"host":
            lines[1] = line
        else:
            lines.append(line if name.lower() in _PUBLIC_HEADERS else name + b": " + REDACTED)
    return b"\r\n".join([*lines, b"", b""])


def _response_head(status: int, received: Sequence[bytes], secret: Collection[bytes]) -> bytes:
    """Return the last head in `received`, without trailers. Earlier heads are interim."""
    starts = [index for index, line in enumerate(received) if STATUS_LINE.match(line)]
    first, *fields = received[starts[-1] :] if starts else [b""]
    if not first.startswith((b"HTTP/1.1 %d" % status, b"HTTP/1.0 %d" % status)):
        first = f"HTTP/1.1 {status} {_PHRASES.get(status, 'Unknown')}".encode()
    lines = [first.rstrip(b"\r\n")]
    for line in fields:
        if not line.strip():
            break
        if line[:1] in b" \t" and lines[-1].endswith(REDACTED):  # the rest of a folded value
            continue
        name = line.partition(b":")[0]
        if name.strip().lower() in secret:
            line = name + b": " + REDACTED
        elif name.strip().lower() == b"transfer-encoding":  # the payload arrives without its chunks
            line = b"X-Archive-Orig-" + line
        lines.append(line.rstrip(b"\r\n"))
    return b"\r\n".join([*lines, b"", b""])
