"""How far --ascend has looked through the URLs that are known."""

from collections.abc import Iterator
from typing import NamedTuple

from spinrag.store import settings
from spinrag.store.db.database import Database

PAGE_ROWS = 5_000

_CURSOR = "ascended_through"


class Known(NamedTuple):
    id: int
    url: str
    seed: int
    depth: int
    barren: int


def start_over(db: Database) -> None:
    settings.put(db, _CURSOR, 0)


def not_yet_seen(db: Database) -> Iterator[list[Known]]:
    """A stretch counts as seen once the next is asked for.

    What is queued ascends when it is fetched, and the images of a listing are the server's icons.
    """
    last, end = settings.get(db, _CURSOR) or 0, db.value("SELECT max(id) FROM urls") or 0
    for start in range(last, end, PAGE_ROWS):
        stop = min(start + PAGE_ROWS, end)
        rows = db.rows(
            """SELECT id, url, seed, depth, barren FROM urls WHERE id > ? AND id <= ?
                 AND (state NOT IN ('queued', 'skipped', 'gone') OR reason = 'robots')
                 AND via NOT IN ('ascent', 'convention')
                 AND NOT (via = 'image' AND url {glob:*/icons/*.gif})""",
            *(start, stop),
        )
        yield [Known(*row) for row in rows]
        settings.put(db, _CURSOR, stop)
