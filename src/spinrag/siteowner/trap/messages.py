"""The request and the response of the trap, independent of WSGI and ASGI."""

from collections.abc import Callable, Sequence
from typing import NamedTuple


class TrapRequest(NamedTuple):
    """The parts of a request that the trap looks at."""

    method: str
    path: str
    """The path from the root of the site, without escapes or a query."""
    peer: str
    """The client address that the server gives, which is empty on a Unix socket."""
    header: Callable[[str], str]
    """Returns a header by its lower-case name, or "" if it was not sent."""


class TrapResponse(NamedTuple):
    """A complete response, held in memory."""

    status: int
    headers: Sequence[tuple[str, str]]
    body: bytes

    def header(self, name: str) -> str:
        return ", ".join(value for key, value in self.headers if key.lower() == name)

    def framed_for(self, request: TrapRequest) -> "TrapResponse":
        """Return the response with its true Content-Length, and with no body for HEAD."""
        framing = ("content-length", "transfer-encoding")
        headers = [(key, value) for key, value in self.headers if key.lower() not in framing]
        headers.append(("Content-Length", str(len(self.body))))
        return TrapResponse(self.status, headers, b"" if request.method == "HEAD" else self.body)


def text_response(status: int, text: str, *headers: tuple[str, str]) -> TrapResponse:
    """Return a plain text response that no cache may keep, as it is for one client only."""
    fixed = [("Content-Type", "text/plain; charset=utf-8"), ("Cache-Control", "no-store")]
    return TrapResponse(status, [*fixed, *headers], f"{text}\n".encode())
