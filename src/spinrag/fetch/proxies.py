"""Which proxy, if any, a URL goes through."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from ipaddress import ip_address, ip_network
from urllib.parse import unquote_to_bytes

from spinrag.fetch.names import hostname_of, is_address
from spinrag.model.errors import UsageError
from spinrag.model.url import SCHEMES, origin_of, scheme_of

_PROXY_URL = re.compile(
    r"(?:(?P<scheme>https?|socks|socks4a?|socks5h?)://)?(?:(?P<login>(?:(?!://).)*)@)?"
    r"(?P<host>\[[\da-f:.]+\]|[\w.-]+)(?::(?P<port>\d{1,5}))?/?",
    re.IGNORECASE | re.ASCII,
)
_WITH_PORT = re.compile(r"(\[.*\]|[^:]*):(\d+)")
_WEB_PORTS = {"http": 80, "https": 443}
_PORTS = _WEB_PORTS | {"ftp": 21, "ftps": 990, "gopher": 70}
_SOCKS_PORT = 1080


@dataclass(frozen=True, slots=True)
class Proxy:
    scheme: str
    address: str
    """Host and port."""
    user: bytes = field(default=b"", repr=False)
    password: bytes = field(default=b"", repr=False)

    def __str__(self) -> str:
        return f"{self.scheme}://{self.address}"

    @property
    def speaks_http(self) -> bool:
        return self.scheme in _WEB_PORTS

    def relays(self, url: str) -> bool:
        """Whether it reads the request and answers it, instead of opening a tunnel."""
        return self.speaks_http and scheme_of(url) == "http"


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
    match = _PROXY_URL.fullmatch(text.strip())
    if not match or int(match["port"] or 0) > 65535:
        raise UsageError(f"{source} wants a URL such as http://proxy:3128 or socks5://proxy:1080")
    scheme = (match["scheme"] or "http").lower()
    port = match["port"] or _WEB_PORTS.get(scheme, _SOCKS_PORT)
    user, _, password = (match["login"] or "").partition(":")
    return Proxy(
        "socks5" if scheme == "socks" else scheme,  # as GNOME writes it
        f"{match['host']}:{port}",
        unquote_to_bytes(user),
        unquote_to_bytes(password),
    )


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
    return int(with_port[2]) if with_port else _PORTS.get(scheme_of(url))
