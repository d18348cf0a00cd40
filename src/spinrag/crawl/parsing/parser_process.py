"""A second process that reads bodies, for a worker that has more to read than one core can take.

It holds no state and is never needed: whatever it cannot do, the worker does itself.
"""

import asyncio
import pickle
import socket
import struct
import subprocess
import sys
from collections import deque
from contextlib import suppress

from spinrag.extract.formats import Reader
from spinrag.model.document import ParseResult
from spinrag.system.process import start_module, tune_interpreter

BACKLOG_BYTES = 3_000_000  # of bodies; past this the worker reads for itself
BODY_BYTES = 3_000_000  # so that only one process at a time builds a huge tree
SOCKET_BYTES = 4_000_000

_LENGTH = struct.Struct("!I")


def _framed(message: object) -> bytes:
    data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    return _LENGTH.pack(len(data)) + data


class ParserProcess(asyncio.Protocol):
    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._transport: asyncio.Transport | None = None
        self._is_ready = False
        self._received = bytearray()
        self._waiting: deque[tuple[asyncio.Future[ParseResult | None], int]] = deque()
        self._backlog = 0

    async def start(self) -> None:
        ours, theirs = socket.socketpair()
        for end in (ours, theirs):
            end.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, SOCKET_BYTES)
        with theirs, suppress(OSError):  # Windows cannot hand a socket over like this
            self._process = start_module(__name__, stdin=theirs.fileno())
        loop = asyncio.get_running_loop()
        self._transport, _ = await loop.create_connection(lambda: self, sock=ours)

    def close(self) -> None:
        if self._transport:
            self._transport.abort()
        if self._process:
            self._process.kill()
            self._process.wait()

    async def read(self, reader: Reader, body: bytes, charset: str) -> ParseResult | None:
        """None if it is not there, is too busy, or fails."""
        if (
            not (self._transport and self._is_ready)
            or self._backlog > BACKLOG_BYTES
            or len(body) > BODY_BYTES
        ):
            return None
        answer: asyncio.Future[ParseResult | None] = asyncio.get_running_loop().create_future()
        self._waiting.append((answer, len(body)))
        self._backlog += len(body)
        self._transport.write(_framed((reader, body, charset)))
        return await answer

    def data_received(self, data: bytes) -> None:
        received = self._received
        received += data
        while len(received) >= _LENGTH.size:
            end = _LENGTH.size + _LENGTH.unpack_from(received)[0]
            if len(received) < end:
                break
            if self._is_ready:
                self._answer(pickle.loads(received[_LENGTH.size : end]))
            self._is_ready = True  # its first message says just that
            del received[:end]

    def connection_lost(self, exc: Exception | None) -> None:
        self._is_ready = False
        while self._waiting:
            self._answer(None)

    def _answer(self, reading: ParseResult | None) -> None:
        answer, size = self._waiting.popleft()
        self._backlog -= size
        if not answer.done():
            answer.set_result(reading)


def _serve() -> None:
    """Until the worker's end of the socket closes, as it does when the worker is killed."""
    with socket.socket(fileno=sys.stdin.fileno()) as line, line.makefile("rb") as requests:
        line.sendall(_framed(None))
        while head := requests.read(_LENGTH.size):
            reader, body, charset = pickle.loads(requests.read(_LENGTH.unpack(head)[0]))
            reading = None
            with suppress(Exception):  # the worker will meet the same fault, and report it
                reading = reader(body, charset)
            line.sendall(_framed(reading))


if __name__ == "__main__":
    tune_interpreter()
    _serve()
