"""Choosing the proxy for a URL."""

import re
from collections.abc import Mapping
from contextlib import suppress
from ipaddress import ip_address, ip_network

from spinrag.fetch.dns import hostname_of, is_address
from spinrag.model.errors import UsageError
from spinrag.model.network.proxy import Proxy, parse_proxy
from spinrag.model.schemes.registry import SCHEMES
from spinrag.model.url import host_and_port, scheme_of

_WITH_PORT = re.compile(r"(\[.*\]|[^:]*):(\d+)")


class Proxies:
    """The proxies that --proxy or the environment variables name."""

    def __init__(self, chosen: str | None, environment: Mapping[str, str]) -> None:
        """The `chosen` proxy is used for every URL, whatever the environment says."""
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
    """Match a no_proxy entry: `*`, a domain, an address or a network, perhaps with a port."""
    if with_port := _WITH_PORT.fullmatch(entry):
        entry, port = with_port.groups()
        if int(port) != host_and_port(url)[1]:
            return False
    if entry == "*":
        return True
    hostname = hostname_of(url)
    if is_address(hostname):
        with suppress(ValueError):
            return ip_address(hostname) in ip_network(entry.strip("[]"), strict=False)
        return False
    return f".{hostname}".endswith("." + entry.lstrip("*").strip("."))
