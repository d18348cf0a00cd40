"""Whom the trap logs, and whom it shuts out.

Entering is no proof: a polite robot may hold a robots.txt from before the trap, and any page can
make its visitors ask for any URL. So the links inside carry a ticket made for the one client that
was shown them. A client that comes back with its own ticket has read a nofollow page and gone on,
and a lenient keeper blocks only that one.
"""

import hmac
import logging
import math
import re
import threading
from collections import OrderedDict
from time import monotonic

from spinrag.siteowner.trap import pages
from spinrag.siteowner.trap.clients import Client, Clients
from spinrag.siteowner.trap.messages import TrapRequest, TrapResponse, plain

MAX_CLIENTS = 10_000
QUIET_SECONDS = 3600  # between two like lines about a client, so that none can flood the log
TICKET_CHARACTERS = 16

_PREFETCH_HEADERS = ("sec-purpose", "purpose", "x-purpose", "x-moz")
_AFTER_HOST = re.compile(r"[/?#,]|:\d*(?:$|/)")

log = logging.getLogger("spinrag.trap")


class Roll:
    """Clients, each for the same time. When it is full, the first to be due leaves early."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._ends: OrderedDict[int, float] = OrderedDict()  # by hash, as a detail may be long
        self._lock = threading.Lock()

    def __bool__(self) -> bool:
        """Whether anybody is still on it."""
        with self._lock:
            return next(reversed(self._ends.values()), -math.inf) > monotonic()

    def seconds_left(self, client: Client) -> float:
        with self._lock:
            return max(0.0, self._ends.get(hash(client), -math.inf) - monotonic())

    def add(self, client: Client) -> bool:
        """False if it is on it already."""
        key = hash(client)
        with self._lock:
            now = monotonic()
            if self._ends.get(key, -math.inf) > now:
                return False
            self._ends[key] = now + self._seconds
            self._ends.move_to_end(key)
            if len(self._ends) > MAX_CLIENTS:
                self._ends.popitem(last=False)
            return True


class Keeper:
    def __init__(
        self, path: str, block_for: float, lenient: bool, clients: Clients, secret: bytes
    ) -> None:
        self._path = path
        self._block_for = block_for
        self._lenient = lenient
        self._clients = clients
        self._secret = secret
        self._blocked = Roll(block_for)
        self._entered = Roll(QUIET_SECONDS)
        self._followed = Roll(QUIET_SECONDS)

    def answer(self, call: TrapRequest) -> TrapResponse | None:
        """None if the request is the site's own business."""
        is_inside = call.path.startswith(self._path)
        if not is_inside and not self._blocked:
            return None
        client = self._clients.behind(call)
        if client and (seconds := self._seconds_blocked(client)):
            text = "This client entered a trap that robots.txt forbids. Try again later."
            return plain(429, text, ("Retry-After", str(math.ceil(seconds))))
        if not is_inside:
            return None
        if call.method not in ("GET", "HEAD"):
            return plain(405, "Only GET and HEAD are served here.", ("Allow", "GET, HEAD"))
        shown, _, place = call.path.removeprefix(self._path).partition("/")
        ticket = self._ticket(client)
        self._note(call, client, shown.isascii() and hmac.compare_digest(shown, ticket))
        return pages.page(f"{self._path}{ticket}/", place)

    def _seconds_blocked(self, client: Client) -> float:
        """A blocked address does not get away by adding a header."""
        return self._blocked.seconds_left(client) or self._blocked.seconds_left(
            Client(client.address)
        )

    def _ticket(self, client: Client | None) -> str:
        return hmac.digest(self._secret, ascii(client).encode(), "sha256").hex()[:TICKET_CHARACTERS]

    def _note(self, call: TrapRequest, client: Client | None, has_followed: bool) -> None:
        roll, deed = self._entered, "entered the trap"
        if client is None:
            client = Client(call.peer, "for somebody it does not name")
        elif not _is_unasked(call):
            if has_followed:
                roll, deed = self._followed, "followed a link in the trap"
            if self._block_for and (has_followed or not (self._lenient or _is_sent(call))):
                roll, deed = self._blocked, f"{deed}, and is blocked for {self._block_for:g} s"
        if roll.add(client):
            who = client.address
            if client.detail.startswith("for "):
                who += f" ({client.detail!a})"
            log.warning("%s %s: %a, as %a", who, deed, call.path[:200], _agent(call))


def _agent(call: TrapRequest) -> str:
    return call.header("user-agent")[:200]


def _is_sent(call: TrapRequest) -> bool:
    """Whether another site's page led here. Over plain HTTP, browsers give no better sign."""
    referrer = _host_in(call.header("referer").partition("//")[2])
    ours = map(_host_in, map(call.header, ("host", "x-forwarded-host")))
    is_foreign = bool(referrer) and referrer not in ours
    return is_foreign or call.header("accept").startswith("image/")


def _host_in(text: str) -> str:
    return _AFTER_HOST.split(text.lower(), maxsplit=1)[0]


def _is_unasked(call: TrapRequest) -> bool:
    """Whether a browser says that it fetches ahead, or for another site or a part of a page."""
    return (
        any(map(call.header, _PREFETCH_HEADERS))
        or call.header("sec-fetch-site") in ("cross-site", "same-site")
        or call.header("sec-fetch-dest") not in ("", "document")
    )
