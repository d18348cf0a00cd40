"""Which proxy, if any, a URL goes through."""

import re
from collections.abc import Mapping
from contextlib import suppress
from ipaddress import ip_address, ip_network

from spinrag.fetch.dns import hostname_of, is_address
from spinrag.model.errors import UsageError
from spinrag.model.network.proxy import Proxy, parse_proxy
from spinrag.model.url import DEFAULT_PORTS, SCHEMES, origin_of, scheme_of

_WITH_PORT = re.compile(r"(\[.*\]|[^:]*):(\d+)")


class Proxies:
    def __init__(self, chosen: str | None, environment: Mapping[str, str]) -> None:
        """The `chosen` proxy carries everything, whatever the environment says."""
        self._by_scheme: dict[str, Proxy] = {}
        self._exemptions: list[str] = []
        if chosen:
            self._by_scheme = dict.fromkeys(SCHEMES, _parse(chosen, "--proxy"))
            return
        for scheme in SCHEMES:
            if name := _first_set(environment, f"{scheme}_proxy", "all_proxy"):
                self._by_scheme[scheme] = _parse(environment[name], f"${name}")
        if name := _first_set(environment, "no_proxy"):
            self._exemptions = environment[name].lower().replace(",", " ").split()

    def proxy_for(self, url: str) -> Proxy | None:
        if not self._by_scheme or any(_exempts(entry, url) for entry in self._exemptions):
            return None
        return self._by_scheme.get(scheme_of(url))


def _first_set(environment: Mapping[str, str], *names: str) -> str | None:
    spellings = (spelling for name in names for spelling in (name, name.upper()))
    return next((name for name in spellings if environment.get(name, "").strip()), None)


def _parse(text: str, source: str) -> Proxy:
    try:
        return parse_proxy(text)
    except ValueError as wanted:
        raise UsageError(f"{source} wants {wanted}") from None


def _exempts(entry: str, url: str) -> bool:
    """An entry of no_proxy is `*`, a domain, an address or a network, perhaps with a port."""
    if with_port := _WITH_PORT.fullmatch(entry):
        entry, port = with_port.groups()
        if int(port) != _port_of(url):
            return False
    if entry == "*":
        return True
    hostname = hostname_of(url)
    if is_address(hostname):
        with suppress(ValueError):
            return ip_address(hostname) in ip_network(entry.strip("[]"), strict=False)
        return False
    return f".{hostname}".endswith("." + entry.lstrip("*").strip("."))


def _port_of(url: str) -> int | None:
    with_port = _WITH_PORT.fullmatch(origin_of(url).partition("//")[2])
    return int(with_port[2]) if with_port else DEFAULT_PORTS.get(scheme_of(url))
