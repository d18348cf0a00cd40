"""A proxy, and the URL that names it."""

import re
from dataclasses import dataclass, field
from urllib.parse import unquote_to_bytes

from spinrag.model.url import DEFAULT_PORTS, WEB_SCHEMES, scheme_of

_PROXY_URL = re.compile(
    r"(?:(?P<scheme>https?|socks|socks4a?|socks5h?)://)?(?:(?P<login>(?:(?!://).)*)@)?"
    r"(?P<host>\[[\da-f:.]+\]|[\w.-]+)(?::(?P<port>\d{1,5}))?/?",
    re.IGNORECASE | re.ASCII,
)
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
        return self.scheme in WEB_SCHEMES

    @property
    def resolves_names(self) -> bool:
        """Whether its scheme asks that names are looked up by the proxy, and never here."""
        return self.scheme in ("socks5h", "socks4a")

    def relays(self, url: str) -> bool:
        """Whether it reads the request and answers it, instead of opening a tunnel."""
        return self.speaks_http and scheme_of(url) == "http"


def parse_proxy(text: str) -> Proxy:
    """A ValueError says what is wanted, and never quotes `text`: it may hold a password."""
    match = _PROXY_URL.fullmatch(text.strip())
    if not match or int(match["port"] or 0) > 65535:
        raise ValueError("a URL such as http://proxy:3128 or socks5://proxy:1080")
    scheme = (match["scheme"] or "http").lower()
    port = match["port"] or DEFAULT_PORTS.get(scheme, _SOCKS_PORT)
    user, _, password = (match["login"] or "").partition(":")
    return Proxy(
        "socks5" if scheme == "socks" else scheme,  # as GNOME writes it
        f"{match['host']}:{port}",
        unquote_to_bytes(user),
        unquote_to_bytes(password),
    )
