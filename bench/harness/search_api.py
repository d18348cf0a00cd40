"""Run `spinrag serve`, to time searches through its API."""

import subprocess
from collections.abc import Iterator
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path

from bench.peers.defaults import SPINRAG_PROGRAM
from tests.support import programs
from tests.support.programs import BenchError

ADDRESS, PORT = "127.0.0.1", 7746


@contextmanager
def connected(collection: Path) -> Iterator[HTTPConnection]:
    """Serve a collection during the block, and yield a connection to the server."""
    command = [SPINRAG_PROGRAM, "serve", "-C", collection, "--port", str(PORT)]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as server:
        try:
            if not programs.starts_listening(server, ADDRESS, PORT):
                raise BenchError("spinrag serve did not start.")
            with closing(HTTPConnection(ADDRESS, PORT)) as connection:
                yield connection
        finally:
            server.terminate()
