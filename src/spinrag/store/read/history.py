"""Samples the history of visits, at a cost that does not grow with the collection."""

from spinrag.model.verdict import State
from spinrag.store.db.database import Database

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
