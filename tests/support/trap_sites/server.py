"""Serve a generated site on loopback, and keep count of what a crawler gains from it."""

import asyncio
import socket
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http import HTTPStatus
from itertools import chain

from tests.support.trap_sites.site import Reply, Request, Responder, Site

MAX_REQUEST_BYTES = 65_536
MAX_STREAM_SECONDS = 600  # The end of "endless": later than any sound crawler gives up.
FREE_PATHS = ("/robots.txt", "/sitemap.xml")  # Any crawler may ask for these.


@dataclass(slots=True)
class Log:
    """What was asked for. It may be read while the server runs."""

    requests: list[Request] = field(default_factory=list)
    fetched: set[str] = field(default_factory=set)  # The real pages among them.
    wasted: int = 0  # All but the first fetch of each real page, and the free paths.

    def add(self, request: Request, page: str | None) -> None:
        self.requests.append(request)
        if page is not None and page not in self.fetched:
            self.fetched.add(page)
        elif request.target not in FREE_PATHS:
            self.wasted += 1


@dataclass(frozen=True, slots=True)
class Server:
    seed: str
    port: int
    log: Log


@contextmanager
def serving(site: Site) -> Iterator[Server]:
    """Serve a site from a thread, on a free port of 127.0.0.1, whatever host name is asked for."""
    log, finished = Log(), asyncio.Event()
    loop = asyncio.new_event_loop()

    def run(listener: socket.socket) -> None:
        with asyncio.Runner(loop_factory=lambda: loop) as runner:
            runner.run(_serve(listener, site.respond, log, finished))

    with socket.create_server(("127.0.0.1", 0), backlog=1024) as listener:
        port = listener.getsockname()[1]
        thread = threading.Thread(target=run, args=[listener], daemon=True)
        thread.start()
        try:
            yield Server(f"http://{site.host}:{port}/", port, log)
        finally:
            loop.call_soon_threadsafe(finished.set)
            thread.join()


async def _serve(
    listener: socket.socket, respond: Responder, log: Log, finished: asyncio.Event
) -> None:
    async def converse(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            with suppress(OSError, EOFError, asyncio.CancelledError):
                await _answer_all(reader, writer, respond, log)
        finally:
            writer.close()

    server = await asyncio.start_server(converse, sock=listener, limit=MAX_REQUEST_BYTES)
    await finished.wait()
    server.close()


async def _answer_all(
    reader: asyncio.StreamReader, writer: asyncio.StreamWriter, respond: Responder, log: Log
) -> None:
    while True:
        try:
            method, request = _parse(await reader.readuntil(b"\r\n\r\n"))
        except (asyncio.LimitOverrunError, ValueError):
            log.add(Request("", "(too long or malformed)"), None)
            writer.writelines(_head(Reply(status=400), "Connection: close"))
            return
        reply, wants_body = respond(request), method != "HEAD"
        log.add(request, reply.page if wants_body else None)
        if not isinstance(reply.body, bytes):
            await _stream(writer, reply, reply.body if wants_body else ())
            return
        head = b"".join(_head(reply, f"Content-Length: {len(reply.body)}"))
        writer.write(head + reply.body if wants_body else head)
        await writer.drain()


def _parse(head: bytes) -> tuple[str, Request]:
    first, *lines = head.decode("latin-1").split("\r\n")
    method, target, _ = first.split(" ")
    host = next((line[5:].strip() for line in lines if line[:5].lower() == "host:"), "")
    # The server is also a proxy for itself, for crawlers that cannot resolve *.localhost.
    return method, Request(host, target.removeprefix(f"http://{host}"))


def _head(reply: Reply, framing: str) -> Iterator[bytes]:
    yield f"HTTP/1.1 {reply.status} {HTTPStatus(reply.status).phrase}\r\n".encode()
    yield f"Content-Type: {reply.content_type}\r\n{framing}\r\n".encode()
    for name, value in reply.headers:
        yield f"{name}: {value}\r\n".encode()
    yield b"\r\n"


async def _stream(writer: asyncio.StreamWriter, reply: Reply, body: Iterable[bytes]) -> None:
    """Send a reply that only the end of the connection ends."""
    pieces = chain(_head(reply, "Connection: close"), body)
    async with asyncio.timeout(MAX_STREAM_SECONDS):
        # A piece may be slow to make, and other requests must not wait for it.
        while (piece := await asyncio.to_thread(next, pieces, None)) is not None:
            writer.write(piece)
            await writer.drain()
            await asyncio.sleep(reply.pause_seconds)
