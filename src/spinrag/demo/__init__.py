"""A small sample site and its Gopher hole, to try spinrag without troubling anybody's server."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from socketserver import TCPServer, ThreadingTCPServer

from spinrag.demo.gopher_hole import HoleHandler
from spinrag.model.errors import SpinragError

SITE = Path(__file__).with_name("site")
QUERIES = ("silk", "veronica")


class _QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, format: str, *args: object) -> None:
        pass


@contextmanager
def sample_site(port: int = 0) -> Iterator[str]:
    """Serve the site on loopback, and give its URL."""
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
    """Serve the Gopher hole on loopback, and give its URL."""
    server = ThreadingTCPServer(("127.0.0.1", 0), HoleHandler)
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
