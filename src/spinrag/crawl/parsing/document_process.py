"""A process that reads documents, so that one which hangs or crashes its reader costs only itself.

It limits time and memory, not rights.
"""

import asyncio
import math
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from spinrag.extract.formats import Isolated
from spinrag.model.document import ParseResult, UnreadableError
from spinrag.model.errors import SpinragError
from spinrag.model.text import byte_size, duration, one_line
from spinrag.model.verdict import Reason
from spinrag.system.child_process import ChildLostError, ChildProcess

T = TypeVar("T")

MEMORY_BYTES = 1_000_000_000
START_SECONDS = 60  # for Python and a reader to load, on a machine that is overloaded
BACKLOG_BYTES = 100_000_000  # of the bodies that wait their turn
ORPHAN_SECONDS = 5  # past its deadline, a process that nobody killed ends itself


class DocumentProcess:
    """Reads one body at a time. The process starts when it is first needed, and after a loss."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._process: ChildProcess | None = None
        self._turn = asyncio.Lock()
        self._backlog = 0

    def close(self) -> None:
        process, self._process = self._process, None
        if process:
            process.close()

    async def wait_for_room(self) -> None:
        """Wait while downloads are far ahead of reading."""
        if self._backlog > BACKLOG_BYTES:
            async with self._turn:
                pass

    async def read(self, reader: Isolated, body: bytes, charset: str) -> ParseResult:
        self._backlog += len(body)
        try:
            async with self._turn:
                await self._prepare(reader)
                result = await self._call(
                    self._seconds, _read, reader, body, charset, self._seconds
                )
        except TimeoutError:
            detail = f"still being read after {duration(self._seconds)}"
            raise UnreadableError(detail, Reason.TOO_SLOW) from None
        except ChildLostError:
            raise UnreadableError(
                "its parser crashed or ran out of memory", Reason.BROKEN
            ) from None
        finally:
            self._backlog -= len(body)
        if isinstance(result, UnreadableError):
            raise result
        return result

    async def _prepare(self, reader: Isolated) -> None:
        """Have a process with `reader` loaded. A failure here says nothing about the document."""
        for _ in range(2):  # the first may have been killed while it was idle
            with suppress(ChildLostError, OSError, RuntimeError):
                self._process = self._process or ChildProcess(__name__)
                return await self._call(START_SECONDS, _load, reader)
        raise SpinragError(f"cannot start the {reader.module} parser; is spinrag fully installed?")

    async def _call(self, seconds: float, function: Callable[..., T], *arguments: object) -> T:
        assert self._process
        try:
            async with asyncio.timeout(seconds):
                return await asyncio.to_thread(self._process.call, function, *arguments)
        except BaseException:
            self.close()  # which also frees the thread
            raise


def _load(reader: Isolated) -> None:
    _limit_memory()
    reader.load()


def _read(
    reader: Isolated, body: bytes, charset: str, seconds: float
) -> ParseResult | UnreadableError:
    _set_alarm(seconds + ORPHAN_SECONDS)
    try:
        return reader.load()(body, charset)
    except Exception as error:
        return _explained(error)
    finally:
        _set_alarm(0)


def _explained(error: Exception) -> UnreadableError:
    if isinstance(error, UnreadableError):
        return error
    if isinstance(error, MemoryError):
        return UnreadableError(f"it takes more than {byte_size(MEMORY_BYTES)} of memory")
    return UnreadableError(f"its parser failed: {one_line(repr(error), 200)}", Reason.BROKEN)


def _limit_memory() -> None:
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with suppress(ValueError, OSError):  # it is lower already, or the system has no such limit
            resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))


def _set_alarm(seconds: float) -> None:
    """End a reader that hangs with the interpreter lock, and so cannot notice a dead parent."""
    if sys.platform != "win32":
        signal.alarm(math.ceil(min(seconds, 10**6)))
