"""Gopher (RFC 1436): send a selector, and read until the server closes."""

from spinrag.fetch.access import Access
from spinrag.fetch.handle import Detour
from spinrag.fetch.transfer import Transfer
from spinrag.fetch.wire import Wire
from spinrag.model.options import Options
from spinrag.model.response import Failure
from spinrag.model.url import split

_MEDIA_TYPES = {"1": "application/gopher-menu", "0": "text/plain", "h": "text/html"}


class GopherClient:
    def __init__(self, wire: Wire, options: Options, access: Access) -> None:
        self._wire = wire

    async def perform(self, transfer: Transfer, detour: Detour | None) -> Failure | None:
        url = transfer.request.url
        media_type = _MEDIA_TYPES.get(split(url)[1][1:2] or "1", "application/octet-stream")
        transfer.declare(200, {"content-type": media_type})
        with self._wire.handle(url, detour) as handle:
            error = await self._wire.run(handle, transfer)
            return handle.explain(error) if error else None
