"""The Gopher client (RFC 1436). It reads until the closing dot or until the server closes."""

import asyncio
import re
from contextlib import closing, suppress

import pycurl

from spinrag.fetch.client import ProtocolClient
from spinrag.fetch.curl_handle import ProxyRoute
from spinrag.fetch.gopher.reply import SNIFF_BYTES, find_error, media_type_of
from spinrag.fetch.transfer import Transfer
from spinrag.model.network.response import Failure
from spinrag.model.schemes.gopher import MENU_MEDIA_TYPE, item_at, type_of

LINGER_SECONDS = 2  # a text has ended if this much silence follows a line with only a dot
MAX_BUFFER_BYTES = 1_000_000

_CURL_SETTINGS = {**ProtocolClient.curl_settings, pycurl.PROTOCOLS: pycurl.PROTO_GOPHER}
_DOT_LINE = re.compile(rb"(?<![^\n])\.\r?\n")
_CLOSING_DOT = re.compile(rb"(?<![^\n])\.\r?\n?\Z")
_TAIL_BYTES = len(b"\n.\r\n")


class GopherClient(ProtocolClient):
    """Fetches Gopher items, and works out the status and the media type that Gopher lacks."""

    curl_settings = _CURL_SETTINGS

    async def perform(self, transfer: Transfer, route: ProxyRoute | None) -> Failure | None:
        idle_timeout, failure = asyncio.timeout(None), None
        with (
            closing(_ReplyDecoder(transfer, idle_timeout)) as reply,
            self.transport.handle(transfer.request.url, route) as handle,
        ):
            with suppress(TimeoutError):
                async with idle_timeout:
                    error = await self.transport.run(handle, reply)
                    failure = handle.explain(error) if error else None
            return reply.complete(failure)


class _ReplyDecoder(Transfer):
    """Detects the media type of a reply, removes its framing and passes it on to a transfer.

    Many servers neither end a text with a dot nor double the dots in it. Only the end shows which
    kind of server this is, so doubled dots are buffered until then.
    """

    def __init__(self, transfer: Transfer, idle_timeout: asyncio.Timeout) -> None:
        super().__init__(transfer.request)
        self._transfer = transfer
        self._idle_timeout = idle_timeout
        self._type = type_of(item_at(transfer.request.url))
        self._media_type = ""
        self._first_bytes = b""
        self._buffer = bytearray()
        self._has_ended = False

    @property
    def was_stopped(self) -> bool:
        return self._has_ended or self._transfer.was_stopped

    def receive(self, chunk: bytes) -> int:
        if len(self._first_bytes) < SNIFF_BYTES:
            self._first_bytes = (self._first_bytes + chunk)[:SNIFF_BYTES]
            self._media_type = media_type_of(self._type, self._first_bytes)
            self._transfer.declare(200, {"content-type": self._media_type})
        buffer = self._buffer
        buffer += chunk
        if self._media_type == MENU_MEDIA_TYPE and (dot := self._first_dot_line()):
            del buffer[dot.end() :]
            self._has_ended = True
        is_at_dot = self._is_framed and buffer.endswith((b"\n.\r\n", b"\n.\n"))
        now = asyncio.get_running_loop().time()
        if not self._idle_timeout.expired():
            self._idle_timeout.reschedule(now + LINGER_SECONDS if is_at_dot else None)
        doubled_dot = buffer.find(b"\n..") if len(buffer) < MAX_BUFFER_BYTES else -1
        goes_on = self._forward(doubled_dot if doubled_dot >= 0 else len(buffer) - _TAIL_BYTES)
        return len(chunk) if goes_on and not self._has_ended else 0

    def complete(self, failure: Failure | None) -> Failure | None:
        transfer = self._transfer
        transfer.address = self.address
        transfer.latency, transfer.duration = self.latency, self.duration
        if self._is_framed and (dot := _CLOSING_DOT.search(self._buffer)):
            self._buffer = self._buffer[: dot.start()]
            if self._media_type != MENU_MEDIA_TYPE:
                self._buffer = self._buffer.replace(b"\n..", b"\n.")
            failure = None  # the dot shows that it is complete, even if the connection broke
        if not transfer.was_stopped:
            self._forward(len(self._buffer))
        is_short = len(self._first_bytes) < SNIFF_BYTES
        if is_short and (error := find_error(self._type, self._first_bytes)):
            transfer.declare(error.status, {}, error.message)
            return None
        if not (self._first_bytes or failure):
            transfer.declare(200, {"content-type": media_type_of(self._type, b"")})
        return failure

    @property
    def _is_framed(self) -> bool:
        is_binary = self._first_bytes.startswith(b"%PDF-") or b"\0" in self._first_bytes
        return self._media_type.startswith(("text/", MENU_MEDIA_TYPE)) and not is_binary

    def _first_dot_line(self) -> re.Match[bytes] | None:
        """Find a line that is only a dot. The buffer may start in the middle of a line."""
        return _DOT_LINE.search(self._buffer, 1 if self._transfer.received else 0)

    def _forward(self, size: int) -> bool:
        if size <= 0:
            return True
        data = bytes(self._buffer[:size])
        del self._buffer[:size]
        return self._transfer.receive(data) == size
