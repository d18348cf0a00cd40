"""Count the servers that a collection has seen, by protocol, software, domain and time."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, fields
from itertools import groupby, starmap

from spinrag.store.census import read as stored
from spinrag.store.census.read import ServerGroup
from spinrag.store.db.database import Database
from spinrag.system import spreadsheet

GROWTH_POINTS = 200  # the growth table has no more rows, unless it spans over 200 weeks
GROWTH_STEPS_SECONDS = (1, 10, 60, 600, 3600, 6 * 3600, 24 * 3600, 7 * 24 * 3600)


@dataclass(frozen=True, slots=True)
class CensusServer:
    """What the collection knows about one server."""

    origin: str
    state: str
    """It is "linked" (and never contacted), "answering" or "dead"."""
    reason: str
    """Why the latest request got no response, if it got none."""
    protocol: str
    tls: bool
    tld: str
    """It is empty for an IP address, and for a host name without a dot."""
    software: str
    version: str
    banner: str
    """The Server header, or the program that an FTP greeting names."""
    pages: int
    first_seen: str
    last_seen: str
    """When it last answered, or a new link to it was found."""


@dataclass(frozen=True, slots=True)
class CensusGroup:
    """The counts for the servers that share one property, such as a protocol."""

    name: str
    servers: int
    answering: int
    dead: int
    linked: int
    pages: int

    def in_words(self) -> str:
        return f"{self.answering:,} answering, {self.dead:,} dead, {self.linked:,} only linked to"


@dataclass(frozen=True, slots=True)
class GrowthPoint:
    """The number of servers that had been seen by a given time."""

    at: str
    servers: int
    answered: int
    """How many of them had answered at least once."""


@dataclass(frozen=True, slots=True)
class Census:
    """The result of `census`."""

    total: CensusGroup
    by_protocol: tuple[CensusGroup, ...]
    by_software: tuple[CensusGroup, ...]
    by_tld: tuple[CensusGroup, ...]
    by_tls: tuple[CensusGroup, ...]
    """The groups are named "yes", "no" and "untrusted"."""
    growth: tuple[GrowthPoint, ...]
    servers: tuple[CensusServer, ...]
    """The servers with the most pages come first."""

    def servers_csv(self) -> Iterator[str]:
        return _to_csv(CensusServer, self.servers)

    def growth_csv(self) -> Iterator[str]:
        return _to_csv(GrowthPoint, self.growth)


def census(db: Database, limit: int | None) -> Census:
    with db.snapshot():  # so that the figures agree while a crawl runs
        rows = stored.server_groups(db)
        return Census(
            total=_sum_rows("all", rows),
            by_protocol=_group_by(rows, lambda row: row.protocol),
            by_software=_group_by(rows, lambda row: row.software),
            by_tld=_group_by(rows, lambda row: row.tld),
            by_tls=_group_by(rows, lambda row: row.tls),
            growth=_growth(db),
            servers=tuple(
                CensusServer(origin, state, reason, protocol, bool(tls), *rest)
                for origin, state, reason, protocol, tls, *rest in stored.servers(db, limit)
            ),
        )


def total(db: Database) -> CensusGroup:
    return _sum_rows("all", stored.server_groups(db))


def _group_by(
    rows: list[ServerGroup], name_of: Callable[[ServerGroup], str]
) -> tuple[CensusGroup, ...]:
    """Sum the rows for each name, and return the largest group first."""
    grouped = groupby(sorted(rows, key=name_of), name_of)
    return tuple(sorted(starmap(_sum_rows, grouped), key=lambda group: -group.servers))


def _sum_rows(name: str, rows: Iterable[ServerGroup]) -> CensusGroup:
    states, pages = Counter[str](), 0
    for row in rows:
        states[row.state] += row.servers
        pages += row.pages
    return CensusGroup(
        name, states.total(), states["answering"], states["dead"], states["linked"], pages
    )


def _growth(db: Database) -> tuple[GrowthPoint, ...]:
    least = stored.span_seconds(db) / (GROWTH_POINTS - 1)
    step = next((s for s in GROWTH_STEPS_SECONDS if s >= least), GROWTH_STEPS_SECONDS[-1])
    return tuple(GrowthPoint(*row) for row in stored.growth(db, step))


def _to_csv(kind: type[CensusServer | GrowthPoint], rows: tuple[object, ...]) -> Iterator[str]:
    columns = [field.name for field in fields(kind)]
    return spreadsheet.table(columns, ([getattr(row, name) for name in columns] for row in rows))
