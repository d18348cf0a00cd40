"""What a generated site is: a function from a request to a reply, and a list of its real pages."""

import hashlib
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from urllib.parse import parse_qsl

HTML = "text/html; charset=utf-8"
XML = "application/xml"
TEXT = "text/plain"

_MARKER = re.compile(r"ref\d{16}")


@dataclass(frozen=True, slots=True)
class Request:
    host: str  # With the port.
    target: str  # The path and the query, as they were sent.

    @property
    def origin(self) -> str:
        return f"http://{self.host}"

    @property
    def path(self) -> str:
        return self.target.partition("?")[0]

    @property
    def query(self) -> dict[str, str]:
        return dict(parse_qsl(self.target.partition("?")[2]))

    def number(self, parameter: str, default: int) -> int:
        """Return a parameter's value, or the default if it is no integer."""
        try:
            return int(self.query[parameter])
        except (KeyError, ValueError):
            return default


@dataclass(frozen=True, slots=True)
class Reply:
    body: bytes | Iterable[bytes] = b""  # Pieces are streamed, and need not end.
    status: int = 200
    content_type: str = HTML
    headers: Iterable[tuple[str, str]] = ()  # Nor need these, before a streamed body.
    pause_seconds: float = 0  # After each piece.
    page: str | None = None  # The real page that this shows, whichever URL asked for it.


Responder = Callable[[Request], Reply]


@dataclass(frozen=True, slots=True)
class Site:
    respond: Responder
    pages: frozenset[str]  # The real pages, by path and query; `//label/path` on a subdomain.
    host: str = "127.0.0.1"
    options: tuple[str, ...] = ()  # What `spinrag crawl` needs to have the whole site in scope.

    def missing(self, text: str) -> frozenset[str]:
        """Return the real pages whose marker is not in the text, such as a crawl's export."""
        found = set(_MARKER.findall(text))
        return frozenset(page for page in self.pages if marker(page) not in found)


def marker(page: str) -> str:
    """Return the word that only this real page holds.

    Markers differ in digits alone, so they do not make a page look more novel than it is.
    """
    digest = hashlib.blake2b(page.encode(), digest_size=8).digest()
    return f"ref{int.from_bytes(digest) % 10**16:016}"


def redirect(location: str) -> Reply:
    return Reply(status=302, headers=[("Location", location)])
