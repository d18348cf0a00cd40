"""A process that reads documents, so that one which hangs or crashes its reader costs only itself.

It limits time and memory, not rights. Requests and answers are pickles on its standard streams.
"""

import asyncio
import math
import os
import pickle
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from queue import SimpleQueue
from typing import IO, Any, cast

from spinrag.extract.formats import Isolated
from spinrag.model.document import ParseResult, UnreadableError
from spinrag.model.errors import SpinragError
from spinrag.model.text import byte_size, duration, one_line
from spinrag.model.verdict import Reason
from spinrag.system.process import start_module

MEMORY_BYTES = 1_000_000_000
START_SECONDS = 60  # for Python and a reader to load, on a machine that is overloaded
BACKLOG_BYTES = 100_000_000  # of the bodies that wait their turn
ORPHAN_SECONDS = 5  # past its deadline, a process that nobody killed ends itself

_LOST = (OSError, EOFError, pickle.UnpicklingError)


class DocumentProcess:
    """Reads one body at a time. The process starts when it is first needed, and after a loss."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._process: subprocess.Popen[bytes] | None = None
        self._turn = asyncio.Lock()
        self._backlog = 0

    def close(self) -> None:
        process, self._process = self._process, None
        if process:
            with suppress(OSError), process:  # what was left to write has nowhere to go
                process.kill()

    async def room(self) -> None:
        """Wait while downloads are far ahead of reading."""
        if self._backlog > BACKLOG_BYTES:
            async with self._turn:
                pass

    async def read(self, reader: Isolated, body: bytes, charset: str) -> ParseResult:
        self._backlog += len(body)
        try:
            async with self._turn:
                await self._prepare(reader)
                answer = await self._ask((body, charset, self._seconds), self._seconds)
        except TimeoutError:
            detail = f"still being read after {duration(self._seconds)}"
            raise UnreadableError(detail, Reason.TOO_SLOW) from None
        except _LOST:
            raise UnreadableError(
                "its reader crashed or ran out of memory", Reason.BROKEN
            ) from None
        finally:
            self._backlog -= len(body)
        if isinstance(answer, UnreadableError):
            raise answer
        return cast(ParseResult, answer)

    async def _prepare(self, reader: Isolated) -> None:
        """Have a process with `reader` loaded. A fault here is no verdict on any document."""
        for _ in range(2):  # the first may have been killed while it was idle
            with suppress(*_LOST):
                self._process = self._process or start_module(
                    __name__, stdin=subprocess.PIPE, stdout=subprocess.PIPE
                )
                await self._ask(reader, START_SECONDS)
                return
        raise SpinragError(f"cannot start the {reader.module} reader; is spinrag fully installed?")

    async def _ask(self, request: object, seconds: float) -> object:
        assert self._process
        try:
            async with asyncio.timeout(seconds):
                return await asyncio.to_thread(_exchange, self._process, request)
        except BaseException:
            self.close()  # which also frees the thread
            raise


def _exchange(process: subprocess.Popen[bytes], request: object) -> object:
    assert process.stdin and process.stdout
    _send(process.stdin, request)
    return pickle.load(process.stdout)


def _send(pipe: IO[bytes], message: object) -> None:
    pickle.dump(message, pipe, pickle.HIGHEST_PROTOCOL)
    pipe.flush()


def _serve() -> None:
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints is no answer
    _limit_memory()
    requests: SimpleQueue[Any] = SimpleQueue()
    threading.Thread(target=_listen, args=(requests,), daemon=True).start()
    while True:  # until _listen ends the process
        reader = requests.get().load()
        _send(answers, None)
        body, charset, seconds = requests.get()
        _set_alarm(seconds + ORPHAN_SECONDS)
        try:
            _send(answers, reader(body, charset))
        except Exception as error:
            _send(answers, _explained(error))
        _set_alarm(0)


def _listen(requests: SimpleQueue[Any]) -> None:
    """End the process as soon as the crawl is gone, even in the middle of a document."""
    try:
        with os.fdopen(os.dup(0), "rb") as pipe:
            while True:
                requests.put(pickle.load(pipe))
    finally:
        os._exit(0)


def _explained(error: Exception) -> UnreadableError:
    if isinstance(error, UnreadableError):
        return error
    if isinstance(error, MemoryError):
        return UnreadableError(f"it takes more than {byte_size(MEMORY_BYTES)} of memory")
    return UnreadableError(f"its reader failed: {one_line(repr(error), 200)}", Reason.BROKEN)


def _limit_memory() -> None:
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with suppress(ValueError, OSError):  # it is lower already, or the system has no such limit
            resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))


def _set_alarm(seconds: float) -> None:
    """For code that hangs with the interpreter lock, so that `_listen` cannot run."""
    if sys.platform != "win32":
        signal.alarm(math.ceil(min(seconds, 10**6)))


if __name__ == "__main__":
    _serve()
