"""A small sample site, to try spinrag without troubling anybody's server."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from spinrag.model.errors import SpinragError

SITE = Path(__file__).with_name("site")
QUERY = "silk"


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
    with server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()
