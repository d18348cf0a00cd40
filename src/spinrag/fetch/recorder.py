"""The exact copy of a transfer: its payload as it arrives, and its heads as an archive has them."""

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
_HARMLESS = (b"user-agent", b"accept", b"accept-encoding", b"if-none-match", b"if-modified-since")
_GRANTS = (b"set-cookie", b"set-cookie2", b"authentication-info", b"authorization")
_TRUNCATIONS = {
    Reason.TIMEOUT: "time",
    Reason.TOO_SLOW: "time",
    Reason.DISCONNECTED: "disconnect",
}


class Recorder:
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
        heard: Sequence[bytes],
        head: tuple[int, Headers],
        address: str,
        broken: Failure | None,
        is_member: bool,
    ) -> Exchange:
        """`sent` and `heard` are header lines. What a member is sent may open a session."""
        status, headers = head
        heads = (b"", b"")
        if is_web(self._url):
            heads = _request(self._url, sent), _response(status, heard, _GRANTS * is_member)
        truncated = _TRUNCATIONS.get(broken.reason, "unspecified") if broken else ""
        return Exchange(
            *(self._url, self._at, address, *heads, status, one_line(headers.media_type, 100)),
            *(self._payload, self._size, self._digest.digest()),
            truncated="length" if self.is_full else truncated,
            credentialed=is_member,
        )


def _request(url: str, sent: Sequence[bytes]) -> bytes:
    """Any header that the user gave may be a secret."""
    origin, target = split(url)
    lines = [f"GET {target} HTTP/1.1".encode(), b"Host: " + origin.partition("//")[2].encode()]
    for line in sent:
        name = line.partition(b":")[0]
        if name.lower() == b"host":
            lines[1] = line
        else:
            lines.append(line if name.lower() in _HARMLESS else name + b": " + REDACTED)
    return b"\r\n".join([*lines, b"", b""])


def _response(status: int, heard: Sequence[bytes], secret: Collection[bytes]) -> bytes:
    """The last head in `heard`, without trailers. Earlier ones are interim."""
    starts = [index for index, line in enumerate(heard) if STATUS_LINE.match(line)]
    first, *fields = heard[starts[-1] :] if starts else [b""]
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
