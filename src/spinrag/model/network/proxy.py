"""A proxy, and the URL that names it."""

import re
from dataclasses import dataclass, field
from urllib.parse import unquote_to_bytes

from spinrag.model.url import WEB_SCHEMES, scheme_of

_PROXY_URL = re.compile(
    r"(?:(?P<scheme>https?|socks|socks4a?|socks5h?)://)?(?:(?P<login>(?:(?!://).)*)@)?"
    r"(?P<host>\[[\da-f:.]+\]|[\w.-]+)(?::(?P<port>\d{1,5}))?/?",
    re.IGNORECASE | re.ASCII,
)
_HTTP_PORTS = {"http": 80, "https": 443}
_SOCKS_PORT = 1080


@dataclass(frozen=True, slots=True)
class Proxy:
    """An HTTP or SOCKS proxy, with its credentials."""

    scheme: str
    address: str
    """It is written as host:port."""
    user: bytes = field(default=b"", repr=False)
    password: bytes = field(default=b"", repr=False)

    def __str__(self) -> str:
        return f"{self.scheme}://{self.address}"

    @property
    def speaks_http(self) -> bool:
        return self.scheme in WEB_SCHEMES

    @property
    def resolves_names(self) -> bool:
        """Return whether host names must be looked up by the proxy, and never on this machine."""
        return self.scheme in ("socks5h", "socks4a")

    def relays(self, url: str) -> bool:
        """Return whether the proxy itself reads the request for `url`, and opens no tunnel."""
        return self.speaks_http and scheme_of(url) == "http"


def parse_proxy(text: str) -> Proxy:
    """Parse a proxy URL. A ValueError never quotes `text`, as it may hold a password."""
    match = _PROXY_URL.fullmatch(text.strip())
    if not match or int(match["port"] or 0) > 65535:
        raise ValueError("a URL such as http://proxy:3128 or socks5://proxy:1080")
    scheme = (match["scheme"] or "http").lower()
    port = match["port"] or _HTTP_PORTS.get(scheme, _SOCKS_PORT)
    user, _, password = (match["login"] or "").partition(":")
    return Proxy(
        "socks5" if scheme == "socks" else scheme,  # as GNOME writes it
        f"{match['host']}:{port}",
        unquote_to_bytes(user),
        unquote_to_bytes(password),
    )
