"""A child process that calls functions for its parent, and never outlives it.

Unlike multiprocessing, this neither forks a process that has threads nor runs the user's script
a second time. Calls and results are pickles on the child's standard streams, because arguments
on a command line would show a password to every user of the machine.
"""

import os
import pickle
import struct
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from queue import SimpleQueue
from typing import IO, TypeVar, cast

from spinrag.model.errors import SpinragError
from spinrag.system.process import tune_interpreter

T = TypeVar("T")

HEADER = struct.Struct("!Q")
"""The length of the message that follows. An empty message asks the child to stop."""

STOP_REQUESTED = threading.Event()
"""In a child, this is set once the parent has called `stop`."""


class ChildLostError(Exception):
    """The child died or was killed before it gave a result."""


class ChildProcess(subprocess.Popen[bytes]):
    """The child makes its calls one at a time. `name` is what `ps` shows of it."""

    stdin: IO[bytes]
    stdout: IO[bytes]

    def __init__(self, name: str, pipe_bytes: int = -1) -> None:
        path = os.pathsep.join(filter(None, sys.path))
        super().__init__(
            [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()", name],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            pipesize=pipe_bytes,
            env=os.environ | {"PYTHONPATH": path, "MALLOC_ARENA_MAX": "1"},
            # Ctrl-C is for the parent, which then stops its children. Windows heeds the flag.
            process_group=0,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )

    def call(self, function: Callable[..., T], *arguments: object) -> T:
        """Wait for the function's result. A `SpinragError` in the child is raised here."""
        self._send(encode(partial(function, *arguments)))
        try:
            result = pickle.loads(_receive(self.stdout))
        except (OSError, EOFError, ValueError) as error:
            raise ChildLostError from error
        if isinstance(result, SpinragError | RuntimeError):
            raise result
        return cast(T, result)

    def stop(self) -> None:
        """Set `STOP_REQUESTED` in the child. Another thread may be waiting in `call`."""
        self._send(HEADER.pack(0))

    def close(self) -> None:
        with suppress(OSError), self:  # what was left to write has nowhere to go
            self.kill()

    def _send(self, message: bytes) -> None:
        with suppress(OSError, ValueError):  # the child is gone, which `call` finds out next
            self.stdin.write(message)
            self.stdin.flush()


def encode(value: object) -> bytes:
    data = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
    return HEADER.pack(len(data)) + data


def _receive(pipe: IO[bytes]) -> bytes:
    if len(header := pipe.read(HEADER.size)) == HEADER.size:
        (length,) = HEADER.unpack(header)
        if len(data := pipe.read(length)) == length:
            return data
    raise EOFError


def serve() -> None:
    """Run as the child, until the parent kills it or `_listen` finds the parent gone."""
    tune_interpreter()
    results = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a library prints must not be taken for a result
    calls: SimpleQueue[bytes] = SimpleQueue()
    threading.Thread(target=_listen, args=(calls,), daemon=True).start()
    while True:
        try:
            result = pickle.loads(calls.get())()
        except SpinragError as error:
            result = error
        except Exception:
            result = RuntimeError(f"a child process failed:\n{traceback.format_exc()}")
        results.write(encode(result))
        results.flush()


def _listen(calls: SimpleQueue[bytes]) -> None:
    try:
        with os.fdopen(os.dup(0), "rb") as pipe:
            while True:
                if message := _receive(pipe):
                    calls.put(message)
                else:
                    STOP_REQUESTED.set()
    finally:
        os._exit(0)
