"""Reading the census. Its cost follows the number of servers, and not that of URLs."""

import sys
import time
from typing import NamedTuple

from spinrag.store.db.database import Database, Row


class ServerGroup(NamedTuple):
    """The servers that are alike in all these ways."""

    protocol: str
    software: str
    tld: str
    tls: str
    state: str
    servers: int
    pages: int


def servers(db: Database, limit: int | None) -> list[Row]:
    """Those with the most pages first, then in the order of discovery."""
    rows = db.rows(
        """SELECT origin, state, reason, protocol, tls, tld, software, version, banner, pages,
                  first_seen, last_seen
           FROM servers ORDER BY pages DESC, id LIMIT ?""",
        sys.maxsize if limit is None else min(limit, sys.maxsize),
    )
    return [(*row, _moment(first), _moment(last)) for *row, first, last in rows]


def _moment(at: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(at))


def tallies(db: Database) -> list[ServerGroup]:
    rows = db.rows(
        """SELECT protocol, software, tld,
                  iif(reason = 'certificate', 'untrusted', iif(tls, 'yes', 'no')),
                  state, count(*), sum(pages)
           FROM servers GROUP BY 1, 2, 3, 4, 5"""
    )
    return list(map(ServerGroup._make, rows))


def span(db: Database) -> float:
    """The seconds from the first event to the last."""
    sql = "SELECT max(coalesce(first_answer, first_seen)) - min(first_seen) FROM servers"
    return float(db.value(sql) or 0)


def growth(db: Database, step: int) -> list[tuple[str, int, int]]:
    """For each `step` seconds with news: when the last came, and servers seen and heard by then."""
    rows = db.rows(
        """WITH event (at, seen, heard) AS (
               SELECT first_seen, 1, 0 FROM servers
               UNION ALL SELECT first_answer, 0, 1 FROM servers WHERE first_answer IS NOT NULL
           )
           SELECT max(at), sum(sum(seen)) OVER so_far, sum(sum(heard)) OVER so_far
           FROM event GROUP BY {to_integer:at / ?}
           WINDOW so_far AS (ORDER BY max(at)) ORDER BY max(at)""",
        step,
    )
    return [(_moment(at), seen, heard) for at, seen, heard in rows]
