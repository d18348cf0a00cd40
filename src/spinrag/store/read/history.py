"""Reads the history of visits and the log of changed records, at a cost that stays flat."""

from collections.abc import Iterator

from spinrag.model.verdict import State
from spinrag.store.db.database import Database
from spinrag.store.read import urls
from spinrag.store.read.urls import PAGE_ROWS, UrlRecord

LOOKBACK_VISITS = 10_000


def visit_times(db: Database, limit: int) -> list[tuple[int, float]]:
    """Return the id and time of evenly spread visits, including the first and the last."""
    last = db.value("SELECT max(id) FROM visits") or 1
    ids = {(1 + (last - 1) * step // (limit - 1),) for step in range(limit)}
    return db.with_values(  # a visit that was deleted is represented by the next one
        """WITH wanted (id) AS ({values})
           SELECT id, at FROM visits WHERE id IN (
               SELECT (SELECT min(id) FROM visits WHERE visits.id >= wanted.id) FROM wanted)
           ORDER BY id""",
        [*ids],
    )


def last_visited_ids(db: Database, limit: int, state: State | None = None) -> list[int]:
    """Return the ids of the URLs that were visited last, optionally only those in one state."""
    rows = db.rows(
        """SELECT urls.id FROM visits {sqlite:CROSS} JOIN urls ON urls.id = visits.url
           WHERE visits.id > (SELECT max(id) FROM visits) - ?
             AND urls.visit = visits.id AND state = coalesce(?, state)
           ORDER BY visits.id DESC LIMIT ?""",
        LOOKBACK_VISITS,
        state and state.value,
        limit,
    )
    return [id for (id,) in rows]


def last_sequence(db: Database) -> int:
    return int(db.value("SELECT max(sequence) FROM revisions") or 0)


def collection_identity(db: Database) -> str:
    """Return a constant that tells this collection from any other, even of the same site."""
    return repr(db.rows("SELECT origin, first_seen FROM servers ORDER BY id LIMIT 1"))


def after(db: Database, sequence: int) -> Iterator[UrlRecord]:
    sql = "SELECT sequence, url FROM revisions WHERE sequence > ? ORDER BY sequence"
    rows = db.walk(sql, size=PAGE_ROWS, after=sequence)
    return filter(None, (urls.by_id(db, id) for _, id in rows))
