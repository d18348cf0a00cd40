"""Decides who may use the server, and under which host names."""

import hmac
import re
import secrets
import socket
from collections.abc import Sequence
from dataclasses import dataclass, field
from ipaddress import IPv4Address, IPv6Address, ip_address

from spinrag.model.errors import UsageError
from spinrag.model.url import has_scheme, parse_url, site_of, split

MIN_TOKEN_CHARACTERS = 16  # nothing slows a guesser down but the token's length
FEED_PATH = "/changes.atom"

_WILDCARD_ADDRESSES = ("0.0.0.0", "::")
_AUTHORITY = re.compile(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9_.-]+?)\.?)(?::[0-9]{1,5})?")


@dataclass(frozen=True, slots=True)
class AccessPolicy:
    """The address, the host names and the token that a server accepts."""

    host: str = "127.0.0.1"
    """The address to listen on."""
    names: tuple[str, ...] = ()
    token: str = field(default="", repr=False)
    public: bool = False
    published: tuple[str, ...] = ()
    """The sites on private networks that a public server may show."""
    reserve_token: str = field(default="", repr=False)
    """A server without a token requires this one once there is logged-in content."""

    @property
    def exposed_names(self) -> list[str]:
        """The address and the names under which other machines can reach the server."""
        return [name for name in (self.host, *self.names) if not _is_loopback(name)]

    @property
    def audience(self) -> str:
        if self.public:
            return f"anybody, as {self.names[0]}"
        return "those who have the token" if self.token else "this machine"

    def allows_host(self, host_header: str) -> bool:
        """Check the Host header, since any site can point its name at us (DNS rebinding)."""
        name = _parse_host(host_header)
        if _is_loopback(name) or name in self.names:
            return True
        own_names = (self.host, socket.gethostname().lower())
        return bool(self.token) and (name in own_names or _parse_ip(name) is not None)

    def is_token(self, text: str) -> bool:
        return hmac.compare_digest(_sign(text), self.cookie)

    def is_cookie(self, text: str) -> bool:
        return hmac.compare_digest(text.encode(), self.cookie.encode())

    @property
    def cookie(self) -> str:
        """The value that a browser keeps in place of the token."""
        return _sign(self.token)

    def is_feed_key(self, text: str) -> bool:
        return hmac.compare_digest(text.encode(), self.feed_key.encode())

    @property
    def feed_key(self) -> str:
        """The key that a feed reader keeps in place of the token. It opens only the feed."""
        return _sign(self.token, b"spinrag feed")[:32] if self.token else ""


def build_access_policy(
    host: str, names: Sequence[str], token: str | None, public: bool, published: Sequence[str] = ()
) -> AccessPolicy:
    """Check the options of `serve`. Raise UsageError if they expose a collection unasked."""
    host = host.lower().strip("[]")
    if not _parse_ip(host) and (not host or _parse_host(host) != host):
        raise UsageError(f"--host wants an address without a port, such as 0.0.0.0, not {host!r}")
    for name in names:
        if not _parse_host(name):
            raise UsageError(f"--name wants a host name such as search.example.org, not {name!r}")
    host_names = tuple(map(_parse_host, names))
    if public and not host_names and host not in _WILDCARD_ADDRESSES:
        host_names = (host,)
    if published and not public:
        raise UsageError("--publish names the sites that --public may show, so it needs --public")
    reserve_token = "" if token or public else secrets.token_hex(16)
    sites = tuple(map(_parse_site, published))
    access = AccessPolicy(host, host_names, token or "", public, sites, reserve_token)
    if public and token is not None:
        raise UsageError("--public lets anybody in, so it cannot go with --token")
    if public and not host_names:
        raise UsageError("--public needs the name that visitors use: --name search.example.org")
    if token is not None and not re.fullmatch(rf"[!-~]{{{MIN_TOKEN_CHARACTERS},}}", token):
        raise UsageError(
            f"a token needs {MIN_TOKEN_CHARACTERS} or more ASCII characters, and no spaces;"
            " `openssl rand -hex 16` makes one"
        )
    if (exposed := access.exposed_names) and not (token or public):
        raise UsageError(
            f"at {exposed[0]}, others could read the whole collection: set $SPINRAG_TOKEN to a"
            " secret, or offer search alone with `spinrag serve --public --name HOST`"
        )
    return access


def _parse_site(text: str) -> str:
    """Return the site that a value of --publish names, as `host` or `host:port`."""
    if not has_scheme(text) and _parse_host(text):
        return site_of(f"http://{text}/")
    url = parse_url(text)
    if split(url)[1] not in ("/", "/1"):  # the second is the root of a Gopher server
        raise UsageError(f"--publish wants a whole site such as wiki.example.org, not {url}")
    return site_of(url)


def _parse_host(authority: str) -> str:
    """Return the host of `host:port`, or "" if the text is malformed."""
    match = _AUTHORITY.fullmatch(authority.lower())
    return match[1] or match[2] if match else ""


def _parse_ip(name: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address(name)
    except ValueError:
        return None


def _is_loopback(name: str) -> bool:
    address = _parse_ip(name)
    return address.is_loopback if address else name == "localhost" or name.endswith(".localhost")


def _sign(token: str, purpose: bytes = b"spinrag cookie") -> str:
    return hmac.new(token.encode(), purpose, "sha256").hexdigest()
