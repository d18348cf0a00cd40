"""Serve a small sample web site and Gopher site, to try spinrag without loading a real server."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from socketserver import StreamRequestHandler, TCPServer, ThreadingTCPServer

from spinrag.model.errors import SpinragError

SITE = Path(__file__).with_name("site")
HOLE = Path(__file__).with_name("hole")
SELECTOR_BYTES = 1024
QUERIES = ("silk", "veronica")


class _QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, format: str, *args: object) -> None:
        pass


class _GopherHandler(StreamRequestHandler):
    """Serves the files in HOLE. A folder's menu is its `gophermap`, with host and port added."""

    timeout = 10

    def handle(self) -> None:
        selector = self.rfile.readline(SELECTOR_BYTES).decode(errors="replace").strip("/\r\n")
        files = {p.relative_to(HOLE).as_posix(): p for p in HOLE.rglob("*") if p.is_file()}
        if text := files.get(selector):
            lines = text.read_text("utf-8").splitlines()
        elif menu := files.get(f"{selector}/gophermap".lstrip("/")):
            lines = list(map(self._menu_line, menu.read_text("utf-8").splitlines()))
        else:
            lines = [self._menu_line("3Not found")]
        self.wfile.write("\r\n".join([*lines, ".", ""]).encode())

    def _menu_line(self, line: str) -> str:
        label, _, selector = line.partition("\t")
        host, port = self.connection.getsockname()
        return f"{label}\t{selector}\t{host}\t{port}"


@contextmanager
def sample_site(port: int = 0) -> Iterator[str]:
    """Serve the web site on loopback, and yield its URL."""
    try:
        server = ThreadingHTTPServer(
            ("127.0.0.1", port), partial(_QuietHandler, directory=str(SITE))
        )
    except OSError as error:
        raise SpinragError(f"cannot listen on port {port}: {error.strerror}") from None
    with _running(server):
        yield f"http://127.0.0.1:{server.server_port}/"


@contextmanager
def sample_hole() -> Iterator[str]:
    """Serve the Gopher site on loopback, and yield its URL."""
    server = ThreadingTCPServer(("127.0.0.1", 0), _GopherHandler)
    server.daemon_threads = True
    with _running(server):
        yield f"gopher://127.0.0.1:{server.server_address[1]}/"


@contextmanager
def _running(server: TCPServer) -> Iterator[None]:
    with server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()
