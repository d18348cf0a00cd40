"""A TCP relay on loopback that delays all data, as a distant network does."""

import asyncio
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

CHUNK_BYTES = 1 << 16


class Relay:
    """Passes connections on to a local port, and delays each direction by so many seconds."""

    def __init__(self, target_port: int, seconds: float) -> None:
        self._target_port = target_port
        self._seconds = seconds

    @contextmanager
    def serving(self) -> Iterator[int]:
        """Relay in a thread during the block, and yield the port to connect to."""
        with asyncio.Runner() as runner:
            server = runner.run(asyncio.start_server(self._relay, "127.0.0.1", 0))
            loop = runner.get_loop()
            thread = threading.Thread(target=loop.run_forever)
            thread.start()
            try:
                yield server.sockets[0].getsockname()[1]
            finally:
                loop.call_soon_threadsafe(loop.stop)
                thread.join()
                server.close()

    async def _relay(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        answers, requests = await asyncio.open_connection("127.0.0.1", self._target_port)
        await asyncio.gather(self._copy(reader, requests), self._copy(answers, writer))

    async def _copy(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        later = asyncio.get_running_loop().call_later
        with suppress(ConnectionError):
            while data := await reader.read(CHUNK_BYTES):
                later(self._seconds, writer.write, data)
        later(self._seconds, writer.close)
