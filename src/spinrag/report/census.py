"""The servers that a collection has seen, counted."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, fields
from itertools import groupby, starmap

from spinrag.store.census import read as stored
from spinrag.store.census.read import ServerGroup
from spinrag.store.db.database import Database
from spinrag.system import spreadsheet

GROWTH_POINTS = 200  # at most, for the first four years
GROWTH_STEPS_SECONDS = (1, 10, 60, 600, 3600, 6 * 3600, 24 * 3600, 7 * 24 * 3600)


@dataclass(frozen=True, slots=True)
class CensusServer:
    origin: str
    state: str
    """linked (and never asked), answering or dead."""
    reason: str
    """Why the latest request got no response, if it got none."""
    protocol: str
    tls: bool
    tld: str
    """Empty for an address, and for a name without a dot."""
    software: str
    version: str
    banner: str
    """The Server header, or the program that an FTP greeting names."""
    pages: int
    first_seen: str
    last_seen: str
    """When it last answered, or a new link to it was found."""


@dataclass(frozen=True, slots=True)
class Group:
    name: str
    servers: int
    answering: int
    dead: int
    linked: int
    pages: int

    def in_words(self) -> str:
        return f"{self.answering:,} answering, {self.dead:,} dead, {self.linked:,} only linked to"


@dataclass(frozen=True, slots=True)
class Growth:
    at: str
    servers: int
    """Seen until then."""
    answered: int
    """Those of them that had ever answered."""


@dataclass(frozen=True, slots=True)
class Census:
    total: Group
    by_protocol: tuple[Group, ...]
    by_software: tuple[Group, ...]
    by_tld: tuple[Group, ...]
    by_tls: tuple[Group, ...]
    """yes, no, or untrusted."""
    growth: tuple[Growth, ...]
    servers: tuple[CensusServer, ...]
    """Those with the most pages first."""

    def servers_csv(self) -> Iterator[str]:
        return _csv(CensusServer, self.servers)

    def growth_csv(self) -> Iterator[str]:
        return _csv(Growth, self.growth)


def census(db: Database, limit: int | None) -> Census:
    with db.snapshot():  # so that the figures agree while a crawl runs
        tallies = stored.tallies(db)
        return Census(
            total=_group("all", tallies),
            by_protocol=_groups(tallies, lambda tally: tally.protocol),
            by_software=_groups(tallies, lambda tally: tally.software),
            by_tld=_groups(tallies, lambda tally: tally.tld),
            by_tls=_groups(tallies, lambda tally: tally.tls),
            growth=_growth(db),
            servers=tuple(
                CensusServer(origin, state, reason, protocol, bool(tls), *rest)
                for origin, state, reason, protocol, tls, *rest in stored.servers(db, limit)
            ),
        )


def total(db: Database) -> Group:
    return _group("all", stored.tallies(db))


def _groups(tallies: list[ServerGroup], name_of: Callable[[ServerGroup], str]) -> tuple[Group, ...]:
    """The largest first."""
    alike = groupby(sorted(tallies, key=name_of), name_of)
    return tuple(sorted(starmap(_group, alike), key=lambda group: -group.servers))


def _group(name: str, tallies: Iterable[ServerGroup]) -> Group:
    states, pages = Counter[str](), 0
    for tally in tallies:
        states[tally.state] += tally.servers
        pages += tally.pages
    return Group(name, states.total(), states["answering"], states["dead"], states["linked"], pages)


def _growth(db: Database) -> tuple[Growth, ...]:
    least = stored.span(db) / (GROWTH_POINTS - 1)
    step = next((s for s in GROWTH_STEPS_SECONDS if s >= least), GROWTH_STEPS_SECONDS[-1])
    return tuple(Growth(*row) for row in stored.growth(db, step))


def _csv(kind: type[CensusServer | Growth], rows: tuple[object, ...]) -> Iterator[str]:
    columns = [field.name for field in fields(kind)]
    return spreadsheet.table(columns, ([getattr(row, name) for name in columns] for row in rows))
