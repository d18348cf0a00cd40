"""A second process that reads bodies, for a worker that has more to read than one core can take.

It holds no state and is never needed: whatever it cannot do, the worker does itself.
"""

import asyncio
import pickle
from collections import deque
from contextlib import suppress
from functools import partial

from spinrag.extract.formats import Reader
from spinrag.model.document import ParseResult
from spinrag.system.child_process import HEADER, ChildProcess, encode

BACKLOG_BYTES = 3_000_000  # of bodies; past this the worker reads for itself
BODY_BYTES = 3_000_000  # so that only one process at a time builds a huge tree
PIPE_BYTES = 1 << 20  # the most that Linux grants by default


class ParserProcess(asyncio.Protocol):
    """The event loop serves the child's pipes itself, so that many bodies can be under way."""

    def __init__(self) -> None:
        self._process: ChildProcess | None = None
        self._calls: asyncio.WriteTransport | None = None
        self._results: asyncio.ReadTransport | None = None
        self._is_ready = False
        self._received = bytearray()
        self._waiting: deque[tuple[asyncio.Future[ParseResult | None], int]] = deque()
        self._backlog = 0

    async def start(self) -> None:
        loop = asyncio.get_running_loop()
        with suppress(OSError, NotImplementedError):  # on Windows, the loop cannot serve pipes
            self._process = child = ChildProcess(__name__, PIPE_BYTES)
            self._results, _ = await loop.connect_read_pipe(lambda: self, child.stdout)
            self._calls, _ = await loop.connect_write_pipe(asyncio.Protocol, child.stdin)
            self._calls.write(encode(_load))

    def close(self) -> None:
        if self._calls and not self._calls.is_closing():
            self._calls.abort()
        if self._results:
            self._results.close()
        if self._process:
            self._process.close()

    async def read(self, reader: Reader, body: bytes, charset: str) -> ParseResult | None:
        """Return None if the process is not ready, is too busy, or fails."""
        is_too_much = self._backlog > BACKLOG_BYTES or len(body) > BODY_BYTES
        if is_too_much or not (self._calls and self._is_ready):
            return None
        result: asyncio.Future[ParseResult | None] = asyncio.get_running_loop().create_future()
        self._waiting.append((result, len(body)))
        self._backlog += len(body)
        self._calls.write(encode(partial(reader, body, charset)))
        return await result

    def data_received(self, data: bytes) -> None:
        received = self._received
        received += data
        while len(received) >= HEADER.size:
            end = HEADER.size + HEADER.unpack_from(received)[0]
            if len(received) < end:
                break
            if self._is_ready:
                self._resolve(pickle.loads(received[HEADER.size : end]))
            self._is_ready = True  # the first result is that of `_load`
            del received[:end]

    def connection_lost(self, exc: Exception | None) -> None:
        self._is_ready = False
        while self._waiting:
            self._resolve(None)

    def _resolve(self, result: object) -> None:
        """An error counts as no result: the worker will meet the same one, and report it."""
        future, size = self._waiting.popleft()
        self._backlog -= size
        if not future.done():
            future.set_result(result if isinstance(result, ParseResult) else None)


def _load() -> None:
    """Unpickling this function makes the child import the readers."""
