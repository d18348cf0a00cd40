"""Identifies the client of a request. It would rather miss a robot than block somebody else."""

import re
from collections.abc import Iterable
from ipaddress import IPv4Address, IPv6Address, IPv6Network, ip_address, ip_network
from typing import NamedTuple

from spinrag.model.errors import UsageError
from spinrag.siteowner.trap.messages import TrapRequest

MAX_HOPS = 20
MAX_DETAIL_CHARACTERS = 300

_FORWARDING = ("x-forwarded-for", "forwarded", "x-real-ip")
_FOR = re.compile(r'(?:^|;)\s*for="?([^";]*)', re.IGNORECASE)
_PORT = re.compile(r"\[(.*)\](?::\d+)?|([\d.]+):\d+")

_Address = IPv4Address | IPv6Address


class Client(NamedTuple):
    """The identity by which a client is logged and blocked."""

    address: str
    """The IP address. For IPv6 it is the /64, within which one machine can pick any address."""
    detail: str = ""
    """Unverified text that tells the client from others who may share the address."""
    is_forwarded: bool = False
    """This is true if the detail says for whom the address asks, and so belongs in the log."""


class ClientResolver:
    """Finds the client of a request, trusting only the proxies that the owner has named."""

    def __init__(self, proxies: Iterable[str] | None, header: str) -> None:
        """`proxies` is None if the owner has not said whether there are any."""
        self._knows_proxies = proxies is not None
        self._header = header.lower()
        self._forwarding = dict.fromkeys((self._header, *_FORWARDING))
        names = [proxies] if isinstance(proxies, str) else proxies or ()
        try:
            self._proxies = [ip_network(name, strict=False) for name in names]
        except ValueError as error:
            raise UsageError(f"proxies takes addresses and networks: {error}") from None

    def client_of(self, request: TrapRequest) -> Client | None:
        """Return the client, or None if a proxy does not say for whom it asks."""
        peer = _parse_address(request.peer)
        if self._proxies and (peer is None or self._is_proxy(peer)):
            client = _parse_address(self._last_untrusted_hop(request))
            return Client(_address_key(client)) if client else None
        name = _address_key(peer) if peer else "unknown"
        if self._knows_proxies and peer:
            # A server may have put a header's claim in the peer's place, as uvicorn does.
            claims = request.header("x-forwarded-for")
            if request.peer not in claims:
                return Client(name)
            hop = self._last_untrusted_hop(request) or claims
            return Client(name, f"for {hop[-MAX_DETAIL_CHARACTERS:]}", is_forwarded=True)
        # The peer may be a proxy or a forger. Peer and claim together are right for both.
        hops = [_parse_hop(key, request.header(key).rpartition(",")[2]) for key in self._forwarding]
        if any(hops):
            return Client(name, "for " + " ".join(filter(None, hops)), is_forwarded=True)
        if peer and peer.is_global:
            return Client(name)
        # It may be a proxy that says nothing, and then all visitors have this address.
        return Client(name, f"as {request.header('user-agent')[:MAX_DETAIL_CHARACTERS]}")

    def _last_untrusted_hop(self, request: TrapRequest) -> str:
        """Return the last hop that is no trusted proxy. The hops before it may be forged."""
        for text in reversed(request.header(self._header).rsplit(",", MAX_HOPS)):
            hop = _parse_hop(self._header, text)
            if not ((address := _parse_address(hop)) and self._is_proxy(address)):
                return hop
        return ""

    def _is_proxy(self, address: _Address) -> bool:
        return any(address in network for network in self._proxies)


def _parse_hop(header: str, text: str) -> str:
    """Return an entry of a forwarding header without its port, which changes per connection."""
    text = text[-MAX_DETAIL_CHARACTERS:].strip()
    if header == "forwarded" and (named := _FOR.search(text)):  # RFC 7239
        text = named[1]
    parts = _PORT.fullmatch(text)
    return (parts[1] or parts[2] or "") if parts else text


def _parse_address(text: str) -> _Address | None:
    try:
        address = ip_address(text)
    except ValueError:
        return None
    return (address.ipv4_mapped or address) if isinstance(address, IPv6Address) else address


def _address_key(address: _Address) -> str:
    return str(address if address.version == 4 else IPv6Network((int(address), 64), strict=False))
