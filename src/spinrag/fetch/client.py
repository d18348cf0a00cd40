"""The base class of the clients, of which each protocol has one."""

from abc import ABC, abstractmethod
from collections.abc import Mapping

import pycurl

from spinrag.fetch.curl_handle import ProxyRoute
from spinrag.fetch.identity import RequestIdentities
from spinrag.fetch.transfer import Transfer
from spinrag.fetch.transport import Transport
from spinrag.model.network.response import Failure
from spinrag.model.options import Options
from spinrag.model.schemes.registry import scheme_for


class ProtocolClient(ABC):
    """A client fetches the URLs of one protocol, and reports each result in the terms of HTTP.

    It connects through `self.transport`, so the address guard and the proxy apply to it. The
    fetcher enforces the time limit, and the transfer enforces the size limit.
    """

    transport_class = Transport
    # An HTTP proxy would answer in HTTP if it were asked for the URL and not for a tunnel.
    curl_settings: Mapping[int, object] = {pycurl.HTTPPROXYTUNNEL: True}
    calls_on_sent = False
    """If this is false, the fetcher calls `transfer.on_sent` just before `perform`."""

    def __init__(self, transport: Transport, options: Options, identities: RequestIdentities):
        self.transport = transport
        self.options = options
        self.identities = identities

    @abstractmethod
    async def perform(self, transfer: Transfer, route: ProxyRoute | None) -> Failure | None:
        """Give `transfer` its status, headers and body. Return the failure if it broke off."""

    def uses_tls(self, url: str) -> bool:
        """Return whether requests for `url` are encrypted."""
        return scheme_for(url).uses_tls
