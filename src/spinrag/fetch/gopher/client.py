"""Gopher (RFC 1436): send a selector, and read until the closing dot or until the server closes."""

import asyncio
import re
from contextlib import closing, suppress

from spinrag.fetch.curl_handle import ProxyRoute
from spinrag.fetch.gopher.reply import TELLING_BYTES, complaint_in, media_type_of
from spinrag.fetch.identity import RequestIdentities
from spinrag.fetch.transfer import Transfer
from spinrag.fetch.transport import Transport
from spinrag.model.network.response import Failure
from spinrag.model.options import Options
from spinrag.model.schemes.gopher import MENU_MEDIA_TYPE, item_at, type_of

LINGER_SECONDS = 2  # of silence after a dot, before a text is taken to have ended there
MAX_HELD_BYTES = 1_000_000

_DOT_LINE = re.compile(rb"(?<![^\n])\.\r?\n")
_CLOSING_DOT = re.compile(rb"(?<![^\n])\.\r?\n?\Z")
_TAIL_BYTES = len(b"\n.\r\n")


class GopherClient:
    def __init__(self, wire: Transport, options: Options, access: RequestIdentities) -> None:
        self._wire = wire

    async def perform(self, transfer: Transfer, detour: ProxyRoute | None) -> Failure | None:
        patience, broken = asyncio.timeout(None), None
        with (
            closing(_Reply(transfer, patience)) as reply,
            self._wire.handle(transfer.request.url, detour) as handle,
        ):
            with suppress(TimeoutError):
                async with patience:
                    error = await self._wire.run(handle, reply)
                    broken = handle.explain(error) if error else None
            return reply.conclude(broken)


class _Reply(Transfer):
    """Stands between the wire and a transfer, to tell what arrives and take off its framing.

    Many servers neither end a text with a dot nor double the dots in it. Only the end shows
    which kind this one is, so what is in doubt is held back until then.
    """

    def __init__(self, transfer: Transfer, patience: asyncio.Timeout) -> None:
        super().__init__(transfer.request)
        self._transfer = transfer
        self._patience = patience
        self._type = type_of(item_at(transfer.request.url))
        self._media_type = ""
        self._opening = b""
        self._held = bytearray()
        self._has_ended = False

    @property
    def was_cut(self) -> bool:
        return self._has_ended or self._transfer.was_cut

    def receive(self, chunk: bytes) -> int:
        if len(self._opening) < TELLING_BYTES:
            self._opening = (self._opening + chunk)[:TELLING_BYTES]
            self._media_type = media_type_of(self._type, self._opening)
            self._transfer.declare(200, {"content-type": self._media_type})
        held = self._held
        held += chunk
        if self._media_type == MENU_MEDIA_TYPE and (dot := self._first_dot_line()):
            del held[dot.end() :]
            self._has_ended = True
        is_at_dot = self._is_framed and held.endswith((b"\n.\r\n", b"\n.\n"))
        now = asyncio.get_running_loop().time()
        if not self._patience.expired():
            self._patience.reschedule(now + LINGER_SECONDS if is_at_dot else None)
        doubt = held.find(b"\n..") if len(held) < MAX_HELD_BYTES else -1
        goes_on = self._pass_on(doubt if doubt >= 0 else len(held) - _TAIL_BYTES)
        return len(chunk) if goes_on and not self._has_ended else 0

    def conclude(self, broken: Failure | None) -> Failure | None:
        transfer = self._transfer
        transfer.address = self.address
        transfer.latency, transfer.duration = self.latency, self.duration
        if self._is_framed and (dot := _CLOSING_DOT.search(self._held)):
            self._held = self._held[: dot.start()]
            if self._media_type != MENU_MEDIA_TYPE:
                self._held = self._held.replace(b"\n..", b"\n.")
            broken = None  # it is whole, however rudely the server hung up
        if not transfer.was_cut:
            self._pass_on(len(self._held))
        is_short = len(self._opening) < TELLING_BYTES
        if is_short and (complaint := complaint_in(self._type, self._opening)):
            transfer.declare(complaint.status, {}, complaint.words)
            return None
        if not (self._opening or broken):
            transfer.declare(200, {"content-type": media_type_of(self._type, b"")})
        return broken

    @property
    def _is_framed(self) -> bool:
        is_binary = self._opening.startswith(b"%PDF-") or b"\0" in self._opening
        return self._media_type.startswith(("text/", MENU_MEDIA_TYPE)) and not is_binary

    def _first_dot_line(self) -> re.Match[bytes] | None:
        """What is held may start within a line."""
        return _DOT_LINE.search(self._held, 1 if self._transfer.received else 0)

    def _pass_on(self, size: int) -> bool:
        if size <= 0:
            return True
        data = bytes(self._held[:size])
        del self._held[:size]
        return self._transfer.receive(data) == size
