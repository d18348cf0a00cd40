"""Who made a request. In doubt a robot goes free, rather than somebody else taking the blame."""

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
    address: str
    """For IPv6 the /64, within which one machine can pick any address."""
    detail: str = ""
    """What tells it from others who may share the address. Nobody vouches for it."""


class Clients:
    def __init__(self, proxies: Iterable[str] | None, header: str) -> None:
        """`proxies` is None if the owner has not said whether there are any."""
        self._is_told = proxies is not None
        self._header = header.lower()
        self._forwarding = dict.fromkeys((self._header, *_FORWARDING))
        names = [proxies] if isinstance(proxies, str) else proxies or ()
        try:
            self._proxies = [ip_network(name, strict=False) for name in names]
        except ValueError as error:
            raise UsageError(f"proxies takes addresses and networks: {error}") from None

    def behind(self, call: TrapRequest) -> Client | None:
        """None if a proxy does not say for whom it asks."""
        peer = _address(call.peer)
        if self._proxies and (peer is None or self._is_proxy(peer)):
            client = _address(self._last_stranger(call))
            return Client(_name(client)) if client else None
        name = _name(peer) if peer else "unknown"
        if self._is_told and peer:
            # A server may have put a header's claim in the peer's place, as uvicorn does.
            claims = call.header("x-forwarded-for")
            if call.peer not in claims:
                return Client(name)
            hop = self._last_stranger(call) or claims
            return Client(name, f"for {hop[-MAX_DETAIL_CHARACTERS:]}")
        # The peer may be a proxy or a forger. Peer and claim together are right for both.
        hops = [_hop(key, call.header(key).rpartition(",")[2]) for key in self._forwarding]
        if any(hops):
            return Client(name, "for " + " ".join(filter(None, hops)))
        if peer and peer.is_global:
            return Client(name)
        # It may be a proxy that says nothing, and then all visitors have this address.
        return Client(name, f"as {call.header('user-agent')[:MAX_DETAIL_CHARACTERS]}")

    def _last_stranger(self, call: TrapRequest) -> str:
        """Each proxy appends its peer. What stands before the first stranger may be forged."""
        for text in reversed(call.header(self._header).rsplit(",", MAX_HOPS)):
            hop = _hop(self._header, text)
            if not ((address := _address(hop)) and self._is_proxy(address)):
                return hop
        return ""

    def _is_proxy(self, address: _Address) -> bool:
        return any(address in network for network in self._proxies)


def _hop(header: str, text: str) -> str:
    """One entry of a forwarding header, less the port, which changes with each connection."""
    text = text[-MAX_DETAIL_CHARACTERS:].strip()
    if header == "forwarded" and (named := _FOR.search(text)):  # RFC 7239
        text = named[1]
    parts = _PORT.fullmatch(text)
    return (parts[1] or parts[2] or "") if parts else text


def _address(text: str) -> _Address | None:
    try:
        address = ip_address(text)
    except ValueError:
        return None
    return (address.ipv4_mapped or address) if isinstance(address, IPv6Address) else address


def _name(address: _Address) -> str:
    return str(address if address.version == 4 else IPv6Network((int(address), 64), strict=False))
