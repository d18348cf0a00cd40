"""An HTTP server that uses little CPU, for pages that are generated on request.

By default it listens on every address, which in a benchmark's network namespace is loopback only.
"""

import selectors
import socket
import struct
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import NamedTuple

PORT = 8080  # It is always free, because a benchmark has a network namespace to itself.
IDLE_SECONDS = 0.05  # How soon it notices that it is to stop.
MAX_HEAD_BYTES = 16_384

_SO_TIMESTAMP = 29  # From socket(7).
_TIMEVAL = struct.Struct("ll")


class ReceivedRequest(NamedTuple):
    """One request, with the address that it was sent to and the time of its arrival."""

    address: str
    path: str
    head: bytes
    at: float
    """It comes from the kernel, so a busy server does not distort the gaps between requests."""


def reply(status: int, body: str = "", headers: str = "") -> bytes:
    data = body.encode()
    return (
        f"HTTP/1.1 {status} -\r\nContent-Type: text/html; charset=utf-8\r\n"
        f"Content-Length: {len(data)}\r\n{headers}\r\n"
    ).encode() + data


@dataclass(slots=True)
class _Client:
    socket: socket.socket
    address: str  # The one that it called.
    head: bytes = b""


class FastServer:
    """Calls `answer` when a reply is due, which is `latency` seconds after its request came."""

    def __init__(self, answer: Callable[[ReceivedRequest], bytes], latency: float = 0) -> None:
        self.cpu_seconds = 0.0
        self._answer = answer
        self._latency = latency
        self._selector = selectors.DefaultSelector()
        self._waiting: deque[tuple[ReceivedRequest, _Client]] = deque()
        self._stopping = threading.Event()

    @contextmanager
    def serving(self, address: str = "0.0.0.0") -> Iterator[None]:
        with socket.create_server((address, PORT), backlog=4096) as listener, self._selector:
            listener.setsockopt(socket.SOL_SOCKET, _SO_TIMESTAMP, 1)
            self._selector.register(listener, selectors.EVENT_READ)
            thread = threading.Thread(target=self._run, args=(listener,))
            thread.start()
            try:
                yield
            finally:
                self._stopping.set()
                thread.join()
                for key in self._selector.get_map().values():
                    key.fileobj.close()

    def _run(self, listener: socket.socket) -> None:
        while not self._stopping.is_set():
            for key, _ in self._selector.select(self._reply_to_those_due()):
                if key.data:
                    self._read(key.data)
                else:
                    connection = listener.accept()[0]
                    client = _Client(connection, connection.getsockname()[0])
                    self._selector.register(connection, selectors.EVENT_READ, client)
            self.cpu_seconds = time.thread_time()

    def _read(self, client: _Client) -> None:
        data, stamps = b"", []
        with suppress(ConnectionError):
            room = socket.CMSG_SPACE(_TIMEVAL.size)
            data, stamps, _, _ = client.socket.recvmsg(MAX_HEAD_BYTES, room)
        client.head += data
        if not data or len(client.head) > MAX_HEAD_BYTES:
            self._selector.unregister(client.socket)
            client.socket.close()
        elif client.head.endswith(b"\r\n\r\n"):
            seconds, microseconds = _TIMEVAL.unpack(stamps[0][2]) if stamps else (time.time(), 0)
            path = client.head.split(b" ", 2)[1].decode("latin-1")
            request = ReceivedRequest(
                client.address, path, client.head, seconds + microseconds / 1e6
            )
            self._waiting.append((request, client))
            client.head = b""

    def _reply_to_those_due(self) -> float:
        """Send the replies that are due, and return the seconds until the next one is."""
        while self._waiting:
            request, client = self._waiting[0]
            if (wait := request.at + self._latency - time.time()) > 0:
                return wait
            self._waiting.popleft()
            answer = self._answer(request)
            with suppress(OSError):  # The client has left.
                client.socket.sendall(answer)
        return IDLE_SECONDS
