"""Writes the census: one row for each server, in the batch that observed it."""

import re
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from functools import lru_cache
from itertools import filterfalse

from spinrag.extract.server_software import parse_server_header
from spinrag.fetch.guard import is_public
from spinrag.model.network.response import Failure, Response
from spinrag.model.schemes.registry import SCHEMES, scheme_for
from spinrag.model.text import one_line
from spinrag.model.url import origin_of, scheme_of
from spinrag.model.verdict import Reason
from spinrag.store.db.database import Database, Row
from spinrag.store.read.urls import range_under

BANNER_CHARACTERS = 200

_ROOT_DOT = re.compile(r"\.(?=(?::\d+)?$)")
_OTHER_SERVICE = re.compile(r"gopher://[^/]*/[28T]")  # a phone book or telnet, as a menu names it
_NOT_CONTACTED = (Reason.PRIVATE_ADDRESS, Reason.PROXY)
_GONE = (Reason.DNS, Reason.UNREACHABLE)
_INCONCLUSIVE = (Reason.TIMEOUT, Reason.DISCONNECTED, Reason.TLS)  # one page may cause these


class Network(StrEnum):
    """The network that a server last answered from. One that was once PRIVATE stays so."""

    PUBLIC = "public"
    PRIVATE = "private"
    PROXIED = "proxied"  # only the proxy knew the address
    IMPORTED = "imported"  # the WARC record names no address
    UNRECORDED = "unrecorded"  # it was fetched before format 2


def server_of(url: str) -> str:
    """Return the origin without a dot after its name, or "" for an unsupported scheme."""
    return _normalize_origin(origin_of(url))


@lru_cache(maxsize=4096)
def _normalize_origin(origin: str) -> str:
    return _ROOT_DOT.sub("", origin) if scheme_of(origin) in SCHEMES else ""


def _top_level_domain(server: str) -> str:
    """Return "" for an IP address, and for a name without a dot."""
    name = server.partition("//")[2].partition(":")[0]
    _, dot, last = name.rpartition(".")
    return last if dot and not last.isdecimal() else ""


def add_servers(db: Database, urls: Iterable[str]) -> None:
    now = time.time()
    origins = dict.fromkeys(map(origin_of, filterfalse(_OTHER_SERVICE.match, urls)))
    db.with_values(
        """INSERT INTO servers (origin, protocol, tld, tls, first_seen, last_seen) {values}
           ON CONFLICT (origin)
           DO UPDATE SET last_seen = {greatest}(servers.last_seen, excluded.last_seen)""",
        [
            (name, scheme_of(name), _top_level_domain(name), scheme_for(name).uses_tls, now, now)
            for name in dict.fromkeys(map(_normalize_origin, origins))
            if name
        ],
    )


@dataclass(slots=True)
class _Observation:
    has_answered: bool = False
    is_gone: bool = False
    tls: bool = False
    banner: str = ""
    status: int | None = None
    reason: Reason = Reason.NONE
    network: Network | None = None


@dataclass(slots=True)
class ServerObservations:
    """Collects the outcomes of the requests of one batch, by server."""

    _servers: dict[str, _Observation] = field(default_factory=dict)
    _pages: dict[int, str] = field(default_factory=dict)

    @property
    def origins(self) -> Iterable[str]:
        return self._servers.keys()

    def on_response(
        self, url: str, result: Response | Failure, asked_for_tls: bool, is_imported: bool = False
    ) -> None:
        if isinstance(result, Failure) and result.reason in _NOT_CONTACTED:
            return
        name = server_of(url)
        observed = self._servers.get(name) or self._servers.setdefault(name, _Observation())
        if isinstance(result, Response):
            observed.status, observed.reason = result.status, Reason.NONE
            observed.banner = result.headers.get("server") or observed.banner
            observed.tls = asked_for_tls
            if observed.network is not Network.PRIVATE:
                observed.network = _network_of(result.address, is_imported)
        else:
            observed.status, observed.reason = None, result.reason
        if observed.reason not in _INCONCLUSIVE:
            observed.is_gone = observed.reason in _GONE
            observed.has_answered |= not observed.is_gone

    def add_page(self, id: int, url: str) -> None:
        self._pages[id] = server_of(url)

    def write(self, db: Database) -> None:
        """Update the census. Call it before the visits are stored, or their pages look counted."""
        db.with_values(
            """WITH fetched (url, origin) AS ({values}),
                    new AS (SELECT origin, count(*) AS pages FROM fetched WHERE NOT EXISTS (
                                SELECT 1 FROM visits
                                WHERE url = fetched.url AND status BETWEEN 200 AND 299)
                            GROUP BY origin)
               UPDATE servers SET pages = servers.pages + new.pages
               FROM new WHERE servers.origin = new.origin""",
            list(self._pages.items()),
        )
        now = time.time()
        db.with_values(
            """WITH new AS ({values:origin, first_answer REAL, is_gone, tls, status INTEGER, reason,
                                    banner, software, version, network})
               UPDATE servers
               SET state = CASE WHEN new.is_gone THEN 'dead'
                                WHEN new.first_answer IS NOT NULL THEN 'answering'
                                WHEN state = 'linked' THEN 'dead' ELSE state END,
                   first_answer = coalesce(servers.first_answer, new.first_answer),
                   last_seen = {greatest}(last_seen, coalesce(new.first_answer, 0)),
                   (tls, status, reason) = (servers.tls OR new.tls, new.status, new.reason),
                   banner = coalesce(new.banner, servers.banner),
                   software = coalesce(new.software, servers.software),
                   version = coalesce(new.version, servers.version),
                   network = CASE WHEN servers.network = 'private' OR new.network = ''
                                  THEN servers.network ELSE new.network END
               FROM new WHERE servers.origin = new.origin""",
            [_row(name, observed, now) for name, observed in self._servers.items()],
        )


def _row(name: str, observed: _Observation, now: float) -> Row:
    banner = one_line(observed.banner, BANNER_CHARACTERS)
    software = (banner, *parse_server_header(banner)) if banner else (None, None, None)
    outcome = (observed.is_gone, observed.tls, observed.status, observed.reason.value)
    network = observed.network.value if observed.network else ""
    return (name, now if observed.has_answered else None, *outcome, *software, network)


@lru_cache(maxsize=4096)
def _network_of(address: str, is_imported: bool) -> Network:
    if not address:
        return Network.IMPORTED if is_imported else Network.PROXIED
    return Network.PUBLIC if is_public(address) else Network.PRIVATE


def not_known_as_public(db: Database) -> dict[str, Network]:
    """Return the servers that have answered, other than from a public address, by origin."""
    rows = db.rows("SELECT origin, network FROM servers WHERE network NOT IN ('', 'public')")
    return {origin: Network(network) for origin, network in rows}


def has_pages_without_login(db: Database, origin: str) -> bool:
    """Return whether a public search could find a page or a listed name of this origin."""
    sql = """SELECT 1 FROM urls LEFT JOIN visits ON visits.id = urls.visit
             WHERE urls.url > ? AND urls.url < ? AND findable AND credentialed IS NOT TRUE
             LIMIT 1"""
    return bool(db.rows(sql, *range_under(origin)))
