"""Reading the census. Its cost follows the number of servers, and not that of URLs."""

import sys

from spinrag.store.database import Database, Row

_GROUPINGS = {
    "nothing": "'all'",
    "protocol": "protocol",
    "software": "software",
    "tld": "tld",
    "tls": "CASE WHEN reason = 'certificate' THEN 'untrusted' WHEN tls THEN 'yes' ELSE 'no' END",
}


def servers(db: Database, limit: int | None) -> list[Row]:
    """Those with the most pages first, then in the order of discovery."""
    return db.rows(
        """SELECT origin, state, reason, protocol, tls, tld, software, version, banner, pages,
                  strftime('%Y-%m-%dT%H:%M:%SZ', first_seen, 'unixepoch'),
                  strftime('%Y-%m-%dT%H:%M:%SZ', last_seen, 'unixepoch')
           FROM servers ORDER BY pages DESC, rowid LIMIT ?""",
        -1 if limit is None else min(limit, sys.maxsize),
    )


def groups(db: Database, by: str) -> list[tuple[str, int, int, int, int, int]]:
    """Name, servers, how many of them are answering, dead and only linked to, and their pages."""
    return db.rows(
        f"""SELECT {_GROUPINGS[by]} AS name, count(*), sum(state = 'answering'),
                   sum(state = 'dead'), sum(state = 'linked'), sum(pages)
            FROM servers GROUP BY name ORDER BY 2 DESC, name"""
    )


def span(db: Database) -> float:
    """The seconds from the first event to the last."""
    sql = "SELECT max(coalesce(first_answer, first_seen)) - min(first_seen) FROM servers"
    return float(db.value(sql) or 0)


def growth(db: Database, step: int) -> list[tuple[str, int, int]]:
    """For each `step` seconds with news: when the last came, and servers seen and heard by then."""
    return db.rows(
        """WITH event (at, seen, heard) AS (
               SELECT first_seen, 1, 0 FROM servers
               UNION ALL SELECT first_answer, 0, 1 FROM servers WHERE first_answer IS NOT NULL
           )
           SELECT strftime('%Y-%m-%dT%H:%M:%SZ', CAST(max(at) AS INTEGER), 'unixepoch'),
                  sum(sum(seen)) OVER so_far, sum(sum(heard)) OVER so_far
           FROM event GROUP BY CAST(at / ? AS INTEGER)
           WINDOW so_far AS (ORDER BY max(at)) ORDER BY max(at)""",
        step,
    )
