"""A request and a reply, whether they came by WSGI or by ASGI."""

from collections.abc import Callable, Sequence
from typing import NamedTuple


class TrapRequest(NamedTuple):
    method: str
    path: str
    """From the root of the site, without escapes or a query."""
    peer: str
    """The address that the server gives. Empty on a Unix socket."""
    header: Callable[[str], str]
    """By its name in lower case. Empty if it was not sent."""


class TrapResponse(NamedTuple):
    status: int
    headers: Sequence[tuple[str, str]]
    body: bytes

    def header(self, name: str) -> str:
        return ", ".join(value for key, value in self.headers if key.lower() == name)

    def sent_to(self, call: TrapRequest) -> "TrapResponse":
        """With its true length, and no body for HEAD."""
        framing = ("content-length", "transfer-encoding")
        headers = [(key, value) for key, value in self.headers if key.lower() not in framing]
        headers.append(("Content-Length", str(len(self.body))))
        return TrapResponse(self.status, headers, b"" if call.method == "HEAD" else self.body)


def plain(status: int, text: str, *headers: tuple[str, str]) -> TrapResponse:
    """No cache may keep it: it would be shown to others."""
    fixed = [("Content-Type", "text/plain; charset=utf-8"), ("Cache-Control", "no-store")]
    return TrapResponse(status, [*fixed, *headers], f"{text}\n".encode())
