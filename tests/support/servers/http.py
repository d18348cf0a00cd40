"""A small web server for tests, on loopback. Start one with the `serve` fixture:

    site = serve({"/": page("home", "/a"), "/a": Reply(404)})
    crawl(site.url)
    assert site.pages == ["/", "/a"]

A route, keyed by path and query, is one of:

- a str, served as HTML (or as text or XML if the path ends in .txt or .xml);
- a Reply;
- bytes, or an iterator of bytes, written to the socket as they are before it is closed;
- None, for 404;
- a function from the Request to any of these.
"""

import socket
import ssl
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from html import escape
from itertools import count
from typing import BinaryIO

PATIENCE_SECONDS = 60  # for what normally takes a moment, on a machine that is overloaded

_MEDIA_TYPES = {"txt": "text/plain; charset=utf-8", "xml": "application/xml"}
_HTML = "text/html; charset=utf-8"


@dataclass(frozen=True)
class Request:
    time: float
    """This is when it arrived, by time.monotonic."""
    method: str
    path: str
    headers: dict[str, str]
    """Names are in lower case."""
    connection: int


@dataclass(frozen=True)
class Reply:
    status: int = 200
    headers: Mapping[str, str] | Sequence[tuple[str, str]] = ()
    """Content-Length is added, and so is Content-Type unless it is given."""
    body: str | bytes = b""

    def encode(self, path: str) -> bytes:
        body = self.body.encode() if isinstance(self.body, str) else self.body
        headers = list(self.headers.items() if isinstance(self.headers, Mapping) else self.headers)
        if not any(name.lower() == "content-type" for name, _ in headers):
            headers.append(("Content-Type", _MEDIA_TYPES.get(path.rpartition(".")[2], _HTML)))
        headers.append(("Content-Length", str(len(body))))
        lines = [f"HTTP/1.1 {self.status} Status", *(f"{k}: {v}" for k, v in headers), "", ""]
        return "\r\n".join(lines).encode("latin-1") + body


Answer = str | Reply | bytes | Iterator[bytes] | None
Route = Answer | Callable[[Request], Answer]


def page(text: str, *links: str, head: str = "", title: str = "") -> str:
    """`text` and `head` are markup; `links` are hrefs, and add no words to the page."""
    anchors = "".join(f'<a href="{escape(link)}"></a>' for link in links)
    head = f"<title>{title}</title>{head}" if title else head
    return f"<!doctype html><html><head>{head}</head><body><p>{text}</p>{anchors}</body></html>"


def redirect(location: str, status: int = 302) -> Reply:
    return Reply(status, {"Location": location})


def sitemap(*urls: str, index: bool = False) -> str:
    outer, inner = ("sitemapindex", "sitemap") if index else ("urlset", "url")
    entries = "".join(f"<{inner}><loc>{escape(url)}</loc></{inner}>" for url in urls)
    namespace = "http://www.sitemaps.org/schemas/sitemap/0.9"
    return f'<?xml version="1.0"?><{outer} xmlns="{namespace}">{entries}</{outer}>'


def in_turn(*answers: Answer) -> Callable[[Request], Answer]:
    """A route that gives these answers one by one, and then keeps giving the last."""
    turns = count()
    return lambda _: answers[min(next(turns), len(answers) - 1)]


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)


class Gate:
    """A route that holds its requests until `open` is called."""

    def __init__(self, answer: Answer) -> None:
        self._answer = answer
        self._reached = threading.Event()
        self._opened = threading.Event()

    def __call__(self, request: Request) -> Answer:
        self._reached.set()
        self._opened.wait(PATIENCE_SECONDS)
        return self._answer

    def wait_for_request(self) -> None:
        assert self._reached.wait(PATIENCE_SECONDS), "no request came"

    def open(self) -> None:
        self._opened.set()


class Site:
    """HTTP/1.1 with keep-alive, a thread for each connection. `site / "a"` is the URL of /a."""

    def __init__(
        self,
        routes: Mapping[str, Route] | None = None,
        fallback: Route = None,
        address: str = "127.0.0.1",
        name: str | None = None,
        tls: ssl.SSLContext | None = None,
        port: int = 0,
    ) -> None:
        """`name` is the host in its URLs: libcurl takes any *.localhost for 127.0.0.1."""
        self.routes = dict(routes or {})
        self.fallback = fallback
        self.requests: list[Request] = []
        self.errors: list[Exception] = []
        """These are the exceptions that routes have raised."""
        self._tls = tls
        self._connections: list[socket.socket] = []
        self._numbers = count(1)
        self._is_closed = False
        self._listeners = [socket.create_server((address, port), backlog=256)]
        self.port: int = self._listeners[0].getsockname()[1]
        if name:  # libcurl tries ::1 first, where the port must not be somebody else's
            with suppress(OSError):
                twin = socket.create_server(("::1", self.port), family=socket.AF_INET6)
                self._listeners.append(twin)
        self.origin = f"{'https' if tls else 'http'}://{name or address}:{self.port}"
        self.url = self.origin + "/"
        for listener in self._listeners:
            threading.Thread(target=self._accept, args=(listener,), daemon=True).start()

    def __truediv__(self, path: str) -> str:
        return self.url + path.removeprefix("/")

    @property
    def paths(self) -> list[str]:
        """Everything that was requested, in order."""
        return [request.path for request in self.requests]

    @property
    def pages(self) -> list[str]:
        """The paths, sorted, without robots.txt and the sitemaps that a crawl guesses."""
        return sorted(
            p for p in self.paths if p != "/robots.txt" and not p.endswith("/sitemap.xml")
        )

    def requests_for(self, path: str) -> list[Request]:
        return [request for request in self.requests if request.path == path]

    def close(self) -> None:
        self._is_closed = True
        for listener in self._listeners:
            with suppress(OSError):
                listener.shutdown(socket.SHUT_RDWR)  # wakes its accept
            listener.close()
        for connection in self._connections:
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
            connection.close()

    def _accept(self, listener: socket.socket) -> None:
        with suppress(OSError):
            while not self._is_closed:
                connection, _ = listener.accept()
                threading.Thread(target=self._converse, args=(connection,), daemon=True).start()

    def _converse(self, connection: socket.socket) -> None:
        number = next(self._numbers)
        try:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if self._tls:
                connection = self._tls.wrap_socket(connection, server_side=True)
            self._connections.append(connection)
            with connection.makefile("rb") as stream:
                while (request := _read_request(stream, number)) and not self._is_closed:
                    self.requests.append(request)
                    if not self._answer(request, connection):
                        break
        except OSError:  # the client hung up, or refused our certificate
            pass
        except Exception as error:
            self.errors.append(error)
        finally:
            connection.close()

    def _answer(self, request: Request, connection: socket.socket) -> bool:
        """Send the answer, and return whether the connection may serve another request."""
        route = self.routes.get(request.path, self.fallback)
        answer = route(request) if callable(route) else route
        if answer is None:
            answer = Reply(404)
        elif isinstance(answer, str):
            answer = Reply(body=answer)
        if isinstance(answer, Reply):
            connection.sendall(answer.encode(request.path))
            return True
        for chunk in [answer] if isinstance(answer, bytes) else answer:
            connection.sendall(chunk)
        return False


def _read_request(stream: BinaryIO, connection: int) -> Request | None:
    first = stream.read(1)
    if not first.isalpha():  # closed, or a TLS handshake at a plain port
        return None
    method, _, rest = (first + stream.readline()).decode("latin-1").partition(" ")
    headers = {}
    while line := stream.readline().decode("latin-1").strip():
        name, _, value = line.partition(":")
        headers[name.lower()] = value.strip()
    return Request(time.monotonic(), method, rest.rpartition(" ")[0], headers, connection)
