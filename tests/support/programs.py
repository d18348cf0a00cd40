"""Find and run the outside programs that tests and benchmarks rely on."""

import shlex
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

Command = Sequence[str | Path]

START_LIMIT_SECONDS = 60  # A database or a Rails application on a busy machine takes that long.


class BenchError(Exception):
    """A benchmark or a test's server cannot go on. The message says why, and what to do."""


def run_main(main: Callable[[], None]) -> None:
    """Call a script's `main`, and report a BenchError or Ctrl-C without a traceback."""
    try:
        main()
    except BenchError as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(130)


def find(name: str) -> str:
    """Return the path of a program. Debian keeps nginx in /usr/sbin, off a plain user's PATH."""
    path = shutil.which(name) or shutil.which(name, path="/usr/sbin")
    if path is None:
        raise BenchError(f"{name} is needed, but is not installed.")
    return path


def output(command: Command, *, cwd: Path | None = None, input: str | None = None) -> str:
    """Run a command that should succeed and return its standard output."""
    done = subprocess.run(
        command, cwd=cwd, input=input, capture_output=True, encoding="utf-8", errors="replace"
    )
    if done.returncode != 0:
        message = done.stderr.strip() or done.stdout.strip()
        raise BenchError(f"`{shlex.join(map(str, command))}` failed: {message}")
    return done.stdout


def free_ports(number: int, address: str = "127.0.0.1") -> list[int]:
    """Return different ports on which nothing listens at the moment."""
    with ExitStack() as held:
        probes = [held.enter_context(socket.create_server((address, 0))) for _ in range(number)]
        return [probe.getsockname()[1] for probe in probes]


def free_port(address: str = "127.0.0.1") -> int:
    return free_ports(1, address)[0]


def starts_listening(server: subprocess.Popen[bytes], address: str, port: int) -> bool:
    """Wait for a server that was just started, and tell whether it came up."""
    deadline = time.monotonic() + START_LIMIT_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        with socket.socket() as probe:
            if probe.connect_ex((address, port)) == 0:
                return True
        time.sleep(0.02)
    return False


@contextmanager
def running(command: Command, port: int, log: Path, address: str = "127.0.0.1") -> Iterator[None]:
    """Run a server for as long as the block lasts, which starts once the server listens."""
    with log.open("wb") as sink, subprocess.Popen(command, stdout=sink, stderr=sink) as server:
        try:
            if not starts_listening(server, address, port):
                raise BenchError(f"The server did not start:\n{log.read_text()}")
            yield
        finally:
            server.terminate()
