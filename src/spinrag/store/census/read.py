"""Reads the census. The cost depends on the number of servers, and not on that of URLs."""

import sys
import time
from typing import NamedTuple

from spinrag.store.db.database import Database, Row


class ServerGroup(NamedTuple):
    """The number of servers, and of their pages, that have the first five fields in common."""

    protocol: str
    software: str
    tld: str
    tls: str
    state: str
    servers: int
    pages: int


def servers(db: Database, limit: int | None) -> list[Row]:
    """Return the servers with the most pages first, and then in the order of discovery."""
    rows = db.rows(
        """SELECT origin, state, reason, protocol, tls, tld, software, version, banner, pages,
                  first_seen, last_seen
           FROM servers ORDER BY pages DESC, id LIMIT ?""",
        sys.maxsize if limit is None else min(limit, sys.maxsize),
    )
    return [(*row, _format_time(first), _format_time(last)) for *row, first, last in rows]


def _format_time(at: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(at))


def server_groups(db: Database) -> list[ServerGroup]:
    rows = db.rows(
        """SELECT protocol, software, tld,
                  iif(reason = 'certificate', 'untrusted', iif(tls, 'yes', 'no')),
                  state, count(*), sum(pages)
           FROM servers GROUP BY 1, 2, 3, 4, 5"""
    )
    return list(map(ServerGroup._make, rows))


def span_seconds(db: Database) -> float:
    """Return the seconds from the first discovery to the last discovery or first response."""
    sql = "SELECT max(coalesce(first_answer, first_seen)) - min(first_seen) FROM servers"
    return float(db.value(sql) or 0)


def growth(db: Database, step: int) -> list[tuple[str, int, int]]:
    """Return the time and the totals of seen and answering servers, for each `step` seconds."""
    rows = db.rows(
        """WITH event (at, seen, answered) AS (
               SELECT first_seen, 1, 0 FROM servers
               UNION ALL SELECT first_answer, 0, 1 FROM servers WHERE first_answer IS NOT NULL
           )
           SELECT max(at), sum(sum(seen)) OVER so_far, sum(sum(answered)) OVER so_far
           FROM event GROUP BY {to_integer:at / ?}
           WINDOW so_far AS (ORDER BY max(at)) ORDER BY max(at)""",
        step,
    )
    return [(_format_time(at), seen, answered) for at, seen, answered in rows]
