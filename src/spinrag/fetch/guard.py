"""Which addresses a crawl may connect to.

Anyone can put a link on a page, so a link must not be a way into the network that the crawler
stands in. Names prove nothing, as DNS can point anywhere: the guard sees the address itself,
just before the connection is made.
"""

from collections.abc import Iterable
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

_CARRY_IPV4 = (ip_network("64:ff9b::/96"), ip_network("::/96"))  # NAT64, IPv4-compatible
# The ipaddress module of some Python releases calls these global.
_NOT_PUBLIC = tuple(map(ip_network, ("192.0.0.0/24", "64:ff9b:1::/48", "fec0::/10")))


def _destination(address: str) -> IPv4Address | IPv6Address:
    """Where packets end up: an IPv6 address may only wrap an IPv4 one."""
    ip = ip_address(address.partition("%")[0])
    if isinstance(ip, IPv4Address):
        return ip
    if ip.ipv4_mapped:  # first, as newer Pythons call a mapped 127.0.0.1 loopback too
        return ip.ipv4_mapped
    if ip.is_loopback:
        return ip
    if any(ip in network for network in _CARRY_IPV4):
        return IPv4Address(ip.packed[-4:])
    return ip.sixtofour or ip


def is_public(address: str) -> bool:
    ip = _destination(address)
    return ip.is_global and not ip.is_multicast and not any(ip in net for net in _NOT_PUBLIC)


class AddressGuard:
    def __init__(self, allowed_networks: Iterable[str] = ()) -> None:
        self._allowed = [ip_network(network) for network in allowed_networks]
        self._seed_hosts: set[str] = set()
        self._moved_hosts: set[str] = set()

    def trust_seed(self, host: str) -> None:
        """The user named this host, so it may be anywhere."""
        self._seed_hosts.add(host)

    def trust_move(self, host: str) -> None:
        """A private seed redirected here. That never opens link-local (cloud metadata) space."""
        self._moved_hosts.add(host)

    def permits(self, host: str, address: str) -> bool:
        if host in self._seed_hosts or is_public(address):
            return True
        ip = _destination(address)
        if host in self._moved_hosts and not ip.is_link_local:
            return True
        return any(ip in network for network in self._allowed)
