"""The `SpiderTrap` middleware, for WSGI and for ASGI."""

import inspect
import io
import math
import os
import re
import sys
from collections.abc import Awaitable, Callable, Iterable, MutableMapping
from http import HTTPStatus
from typing import TYPE_CHECKING, Any, Literal
from urllib.parse import quote

from spinrag.model.errors import UsageError
from spinrag.siteowner.trap import robots_txt
from spinrag.siteowner.trap.blocklist import TrapHandler, log
from spinrag.siteowner.trap.clients import ClientResolver
from spinrag.siteowner.trap.messages import TrapRequest, TrapResponse
from spinrag.siteowner.trap.robots_txt import DEFAULT_TRAP_PATH

_PATH = re.compile(r"(?:/(?!\.\.?/)[\w.~-]+)+/", re.ASCII)
_PHRASES = {status.value: status.phrase for status in HTTPStatus}

_Message = MutableMapping[str, Any]
_Receive = Callable[[], Awaitable[_Message]]
_Send = Callable[[_Message], Awaitable[None]]


class SpiderTrap:
    """WSGI or ASGI middleware that catches the robots which ignore robots.txt.

        app = spinrag.SpiderTrap(app, block_for=3600)

    It serves endless pages beneath `path`, disallows that in the site's robots.txt, and logs those
    who enter to the logger `spinrag.trap`. Put its `link` in a page, so that robots find it.

    - `block_for`: the seconds for which a client that enters the trap is answered 429.
    - `lenient`: block only a client that goes on to follow a link inside it.
    - `proxies`: the addresses or networks whose `forwarded_header` is believed; `[]` for none.
    - `secret`: if `lenient`, the same for all processes, so that each knows the others' links.
    - `interface`: "wsgi" or "asgi", for an `app` that does not show which it is.
    """

    def __new__(
        cls, app: Callable[..., Any], *_: Any, interface: str | None = None, **__: Any
    ) -> "SpiderTrap":
        """Pick the subclass. Servers recognise ASGI by `__call__` being a coroutine function."""
        if not callable(app):
            raise UsageError(f"SpiderTrap wraps a WSGI or ASGI application, not {app!r}")
        if interface not in (None, "wsgi", "asgi"):
            raise UsageError(f'interface is "wsgi" or "asgi", not {interface!r}')
        is_asgi = interface == "asgi" if interface else _is_asgi(app)
        return super().__new__(_AsgiTrap if is_asgi else _WsgiTrap)

    def __init__(
        self,
        app: Callable[..., Any],
        path: str = DEFAULT_TRAP_PATH,
        *,
        block_for: float = 0,
        lenient: bool = False,
        proxies: Iterable[str] | None = None,
        forwarded_header: str = "X-Forwarded-For",
        secret: str | bytes | None = None,
        interface: Literal["wsgi", "asgi"] | None = None,
    ) -> None:
        self.app = app
        self.path = str(path).removesuffix("/") + "/"
        if not _PATH.fullmatch(self.path):
            raise UsageError(
                f"path must be a folder such as {DEFAULT_TRAP_PATH}, named with ASCII letters,"
                f" digits and -._~ only, not {path!r}"
            )
        if not isinstance(block_for, int | float) or not 0 <= block_for < math.inf:
            raise UsageError(f"block_for is a number of seconds, 0 or more, not {block_for!r}")
        self.link = f'<a href="{self.path}" rel="nofollow" hidden></a>'
        """HTML for a link to the trap, which people neither see nor hear."""
        key = os.fsencode(secret) if secret else os.urandom(32)
        resolver = ClientResolver(proxies, forwarded_header)
        self._handler = TrapHandler(self.path, block_for, lenient, resolver, key)

    if TYPE_CHECKING:

        def __call__(self, *arguments: Any, **names: Any) -> Any: ...


def _is_asgi(app: Callable[..., Any]) -> bool:
    if inspect.iscoroutinefunction(app) or inspect.iscoroutinefunction(type(app).__call__):
        return True
    try:
        parameters = _signature(app).parameters.values()
    except (TypeError, ValueError):
        return False
    # A plain function may return the coroutine: scope, receive and send give it away.
    return sum(p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD for p in parameters) == 3


def _signature(app: Callable[..., Any]) -> inspect.Signature:
    if sys.version_info >= (3, 14):  # which evaluates annotations, though their names may be absent
        from annotationlib import Format

        return inspect.signature(app, annotation_format=Format.FORWARDREF)
    return inspect.signature(app)


class _TooLargeError(Exception):
    """Stops a site that sends more of its robots.txt than any robot reads."""


class _ResponseBuffer:
    """Collects the site's own response to a request for robots.txt."""

    def __init__(self) -> None:
        self.status = 500
        self.headers: list[tuple[str, str]] = []
        self._body = bytearray()

    def write(self, data: bytes) -> None:
        self._body += data[: robots_txt.MAX_BYTES - len(self._body)]
        if len(self._body) == robots_txt.MAX_BYTES:
            raise _TooLargeError

    def response(self, error: Exception | None = None) -> TrapResponse:
        if error and len(self._body) < robots_txt.MAX_BYTES:  # half a file allows too much
            log.error("the site failed to serve robots.txt", exc_info=error)
            return TrapResponse(500, (), b"")
        return TrapResponse(self.status, self.headers, bytes(self._body))


class _WsgiTrap(SpiderTrap):
    def __call__(self, environ: dict[str, Any], start_response: Callable[..., Any]) -> Any:
        request = TrapRequest(
            environ["REQUEST_METHOD"],
            environ.get("SCRIPT_NAME", "").rstrip("/") + environ.get("PATH_INFO", ""),
            environ.get("REMOTE_ADDR") or "",
            lambda name: environ.get(_environ_key(name), ""),
        )
        if request.path != robots_txt.ROBOTS_PATH:
            response = self._handler.handle(request)
        else:
            is_read = request.method in ("GET", "HEAD")
            response = self._serve_robots_txt(request, environ) if is_read else None
        if response is None:
            return self.app(environ, start_response)
        status, headers, body = response.framed_for(request)
        start_response(f"{status} {_PHRASES.get(status, 'Unknown')}", list(headers))
        return [body]

    def _serve_robots_txt(self, request: TrapRequest, environ: dict[str, Any]) -> TrapResponse:
        dropped = set(map(_environ_key, robots_txt.DROPPED_HEADERS))
        dropped |= {"CONTENT_LENGTH", "wsgi.file_wrapper"}
        base = {key: value for key, value in environ.items() if key not in dropped}
        path, query = robots_txt.ROBOTS_PATH, environ.get("QUERY_STRING", "")
        for _ in range(robots_txt.MAX_REQUESTS):
            inner = base | {
                "REQUEST_METHOD": "GET",
                "PATH_INFO": path.encode().decode("latin-1"),
                "QUERY_STRING": query,
                "wsgi.input": io.BytesIO(),
            }
            response = self._call_app(inner)
            if not (target := robots_txt.local_redirect(request, path, response)):
                break
            path, query = target
        return robots_txt.amend_response(response, self.path)

    def _call_app(self, environ: dict[str, Any]) -> TrapResponse:
        buffer = _ResponseBuffer()

        def start_response(
            status: str, headers: list[tuple[str, str]], exc_info: object = None
        ) -> Callable[[bytes], None]:
            buffer.status, buffer.headers = int(status[:3]), headers
            return buffer.write

        try:
            chunks = self.app(environ, start_response)
            try:
                for chunk in chunks:
                    buffer.write(chunk)
            finally:
                if hasattr(chunks, "close"):
                    chunks.close()
        except Exception as error:
            return buffer.response(error)
        return buffer.response()


def _environ_key(header: str) -> str:
    return "HTTP_" + header.upper().replace("-", "_")


class _AsgiTrap(SpiderTrap):
    async def __call__(self, scope: _Message, receive: _Receive, send: _Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return

        def header(name: str) -> str:
            wanted = name.encode()
            values = (value for key, value in scope["headers"] if key.lower() == wanted)
            return b",".join(values).decode("latin-1")

        peer = (scope.get("client") or [""])[0] or ""
        request = TrapRequest(scope["method"], scope["path"], peer, header)
        if request.path != robots_txt.ROBOTS_PATH:
            response = self._handler.handle(request)
        else:
            is_read = request.method in ("GET", "HEAD")
            response = await self._serve_robots_txt(request, scope, receive) if is_read else None
        if response is None:
            await self.app(scope, receive, send)
            return
        status, headers, body = response.framed_for(request)
        raw = [(key.lower().encode("latin-1"), value.encode("latin-1")) for key, value in headers]
        await send({"type": "http.response.start", "status": status, "headers": raw})
        await send({"type": "http.response.body", "body": body})

    async def _serve_robots_txt(
        self, request: TrapRequest, scope: _Message, receive: _Receive
    ) -> TrapResponse:
        dropped = {name.encode() for name in robots_txt.DROPPED_HEADERS}
        headers = [(key, value) for key, value in scope["headers"] if key.lower() not in dropped]
        path, query = robots_txt.ROBOTS_PATH, scope.get("query_string", b"").decode("latin-1")
        for _ in range(robots_txt.MAX_REQUESTS):
            inner: _Message = {
                **scope,
                "method": "GET",
                "path": path,
                "raw_path": quote(path).encode(),
                "query_string": query.encode("latin-1"),
                "headers": list(headers),
                "extensions": {},  # they let a file go past us to the server
            }
            response = await self._call_app(inner, receive)
            if not (target := robots_txt.local_redirect(request, path, response)):
                break
            path, query = target
        return robots_txt.amend_response(response, self.path)

    async def _call_app(self, scope: _Message, receive: _Receive) -> TrapResponse:
        buffer = _ResponseBuffer()
        unread: list[_Message] = [{"type": "http.request", "body": b""}]

        async def inner_receive() -> _Message:
            """Give each inner request an empty body, and pass on only the client's disconnect."""
            if unread:
                return unread.pop()
            while (message := await receive())["type"] == "http.request":
                pass
            return message

        async def inner_send(message: _Message) -> None:
            if message["type"] == "http.response.start":
                buffer.status = message["status"]
                buffer.headers = [
                    (key.decode("latin-1"), value.decode("latin-1"))
                    for key, value in message.get("headers", ())
                ]
            elif message["type"] == "http.response.body":
                buffer.write(message.get("body", b""))

        try:
            await self.app(scope, inner_receive, inner_send)
        except Exception as error:
            return buffer.response(error)
        return buffer.response()
