"""Decides which clients the trap logs, and which it blocks.

Entering is no proof: a polite robot may hold a robots.txt from before the trap, and any page can
make its visitors ask for any URL. So the links inside carry a token made for the one client that
was shown them. A client that comes back with its own token has followed a link on a nofollow page,
and a lenient trap blocks only such clients.
"""

import hmac
import logging
import math
import re
import threading
from time import monotonic

from spinrag.siteowner.trap import pages
from spinrag.siteowner.trap.clients import Client, ClientResolver
from spinrag.siteowner.trap.messages import TrapRequest, TrapResponse, text_response
from spinrag.system.bounded import BoundedCache

MAX_CLIENTS = 10_000
LOG_INTERVAL_SECONDS = 3600  # between equal log lines about a client, so that none floods the log
TOKEN_CHARACTERS = 16

_PREFETCH_HEADERS = ("sec-purpose", "purpose", "x-purpose", "x-moz")
_AFTER_HOST = re.compile(r"[/?#,]|:\d*(?:$|/)")

log = logging.getLogger("spinrag.trap")


class ExpiringClients:
    """Holds each client for the same number of seconds. When full, it drops the oldest early."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._expiry = BoundedCache[int, float](MAX_CLIENTS)  # by hash, as a detail may be long
        self._lock = threading.Lock()

    def __bool__(self) -> bool:
        """Return whether any client has not yet expired."""
        with self._lock:
            return next(reversed(self._expiry.values()), -math.inf) > monotonic()

    def seconds_left(self, client: Client) -> float:
        with self._lock:
            return max(0.0, self._expiry.get(hash(client), -math.inf) - monotonic())

    def add(self, client: Client) -> bool:
        """Add a client. Return False if it is in the set already."""
        key = hash(client)
        with self._lock:
            now = monotonic()
            if self._expiry.get(key, -math.inf) > now:
                return False
            self._expiry[key] = now + self._seconds
            return True


class TrapHandler:
    """Answers the requests inside the trap, and all requests of blocked clients."""

    def __init__(
        self, path: str, block_for: float, lenient: bool, resolver: ClientResolver, secret: bytes
    ) -> None:
        self._path = path
        self._block_for = block_for
        self._lenient = lenient
        self._resolver = resolver
        self._secret = secret
        self._blocked = ExpiringClients(block_for)
        self._entered = ExpiringClients(LOG_INTERVAL_SECONDS)
        self._followed = ExpiringClients(LOG_INTERVAL_SECONDS)

    def handle(self, request: TrapRequest) -> TrapResponse | None:
        """Return the trap's response, or None if the site should handle the request."""
        is_inside = request.path.startswith(self._path)
        if not is_inside and not self._blocked:
            return None
        client = self._resolver.client_of(request)
        if client and (seconds := self._seconds_blocked(client)):
            text = "This client entered a trap that robots.txt forbids. Try again later."
            return text_response(429, text, ("Retry-After", str(math.ceil(seconds))))
        if not is_inside:
            return None
        if request.method not in ("GET", "HEAD"):
            return text_response(405, "Only GET and HEAD are served here.", ("Allow", "GET, HEAD"))
        shown, _, subpath = request.path.removeprefix(self._path).partition("/")
        token = self._token(client)
        self._log_visit(request, client, shown.isascii() and hmac.compare_digest(shown, token))
        return pages.page(f"{self._path}{token}/", subpath)

    def _seconds_blocked(self, client: Client) -> float:
        """Check the bare address too, so that a client cannot escape by adding a header."""
        seconds_left = self._blocked.seconds_left
        return seconds_left(client) or seconds_left(Client(client.address))

    def _token(self, client: Client | None) -> str:
        return hmac.digest(self._secret, ascii(client).encode(), "sha256").hex()[:TOKEN_CHARACTERS]

    def _log_visit(self, request: TrapRequest, client: Client | None, has_followed: bool) -> None:
        """Log a visit to the trap, and block the client if the settings call for it."""
        group, event = self._entered, "entered the trap"
        if client is None:
            client = Client(request.peer, "for somebody it does not name", is_forwarded=True)
        elif not _is_automatic(request):
            if has_followed:
                group, event = self._followed, "followed a link in the trap"
            if self._block_for and (has_followed or not (self._lenient or _is_cross_site(request))):
                group, event = self._blocked, f"{event}, and is blocked for {self._block_for:g} s"
        if group.add(client):
            who = client.address
            if client.is_forwarded:
                who += f" ({client.detail!a})"
            agent = request.header("user-agent")[:200]
            log.warning("%s %s: %a, as %a", who, event, request.path[:200], agent)


def _is_cross_site(request: TrapRequest) -> bool:
    """Return whether another site's page led here. Over plain HTTP, browsers say no more."""
    referrer = _host_in(request.header("referer").partition("//")[2])
    ours = map(_host_in, map(request.header, ("host", "x-forwarded-host")))
    is_foreign = bool(referrer) and referrer not in ours
    return is_foreign or request.header("accept").startswith("image/")


def _host_in(text: str) -> str:
    return _AFTER_HOST.split(text.lower(), maxsplit=1)[0]


def _is_automatic(request: TrapRequest) -> bool:
    """Return whether a browser says that it prefetches, or loads for another site or an embed."""
    return (
        any(map(request.header, _PREFETCH_HEADERS))
        or request.header("sec-fetch-site") in ("cross-site", "same-site")
        or request.header("sec-fetch-dest") not in ("", "document")
    )
