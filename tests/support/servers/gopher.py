"""Gopher servers on loopback: gophernicus, pygopherd, and a scripted one for what they never do."""

import configparser
import os
import signal
import subprocess
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from socketserver import StreamRequestHandler, ThreadingTCPServer
from tempfile import TemporaryDirectory
from urllib.parse import quote

import pytest

from tests.support.cli import require
from tests.support.programs import free_port, starts_listening

NOT_FOUND = b"3Not found\t\terror.host\t1\r\n.\r\n"

Answer = str | bytes | list[str] | Iterator[bytes] | None
"""A text, exact bytes, the lines of a menu, bytes in pieces, or None for a missing item."""
Route = Answer | Callable[[str], Answer]


class Server:
    def __init__(self, port: int) -> None:
        self.port = port
        self.url = f"gopher://127.0.0.1:{port}/"

    def __truediv__(self, item: str | bytes) -> str:
        """The URL of a type character and its selector."""
        return self.url + quote(item, "/!$&'()*+,;=:@", errors="surrogateescape")


class Hole(Server):
    """A scripted Gopher server, or gopherhole, whose routes are keyed by selector.

    A line of a menu that has one tab gets this server's host and port.
    """

    def __init__(self, routes: Mapping[str, Route], fallback: Route = None) -> None:
        self.routes, self.fallback = dict(routes), fallback
        self.requests: list[str] = []
        hole = self

        class Handler(StreamRequestHandler):
            def handle(self) -> None:
                line = self.rfile.readline(10_000).removesuffix(b"\r\n")
                with suppress(OSError):
                    for piece in hole._answer(line.decode(errors="surrogateescape")):
                        self.wfile.write(piece)

        self._server = ThreadingTCPServer(("127.0.0.1", 0), Handler)
        self._server.daemon_threads = True
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        super().__init__(self._server.server_address[1])

    @property
    def items(self) -> list[str]:
        """The selectors that were asked for, less robots.txt."""
        return [selector for selector in self.requests if not selector.endswith("robots.txt")]

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()

    def _answer(self, selector: str) -> Iterator[bytes]:
        self.requests.append(selector)
        route = self.routes.get(selector, self.fallback)
        answer = route(selector) if callable(route) else route
        if isinstance(answer, list):
            ends = {0: "\t\terror.host\t1", 1: f"\t127.0.0.1\t{self.port}"}
            answer = "".join(f"{line}{ends.get(line.count(chr(9)), '')}\r\n" for line in answer)
            answer += ".\r\n"
        if isinstance(answer, str):
            answer = answer.encode(errors="surrogateescape")
        if isinstance(answer, Iterator):
            yield from answer
        else:
            yield NOT_FOUND if answer is None else answer


@contextmanager
def real_hole(program: str, files: Mapping[str, str | bytes]) -> Iterator[Server]:
    """Serve `files` under their paths with gophernicus or pygopherd."""
    with TemporaryDirectory() as scratch:
        root = Path(scratch, "root")
        for name, content in files.items():
            (root / name).parent.mkdir(0o755, parents=True, exist_ok=True)
            (root / name).write_bytes(content.encode() if isinstance(content, str) else content)
            (root / name).chmod(0o644)
        port = free_port()
        command = _COMMANDS[program](require(program), root, port)
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(command, cwd=scratch, start_new_session=True, **quiet) as process:
            try:
                assert starts_listening(process, "127.0.0.1", port), f"{program} did not start"
                yield Server(port)
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)


def _gophernicus(program: str, root: Path, port: int) -> list[str]:
    return [
        require("socat"),
        f"TCP-LISTEN:{port},bind=127.0.0.1,reuseaddr,fork",
        f"EXEC:{program} -h 127.0.0.1 -p {port} -r {root} -nr -nv -ns -nm -nx -nu,nofork",
    ]


def _pygopherd(program: str, root: Path, port: int) -> list[str]:
    config = configparser.ConfigParser(interpolation=None)
    config.read("/etc/pygopherd/pygopherd.conf")
    config.remove_option("pygopherd", "pidfile")
    here = {"port": str(port), "interface": "127.0.0.1", "servername": "127.0.0.1"}
    config["pygopherd"].update(here, root=str(root), usechroot="no")
    config["logger"]["logmethod"] = "file"
    with (path := root.with_name("pygopherd.conf")).open("w") as file:
        config.write(file)
    return [program, str(path)]


_COMMANDS = {"gophernicus": _gophernicus, "pygopherd": _pygopherd}


@pytest.fixture
def serve_gopher() -> Iterator[Callable[..., Hole]]:
    """`serve_gopher(routes)` starts a scripted server, which is closed after the test."""
    holes: list[Hole] = []

    def start(routes: Mapping[str, Route], fallback: Route = None) -> Hole:
        holes.append(Hole(routes, fallback))
        return holes[-1]

    yield start
    for hole in holes:
        hole.close()
