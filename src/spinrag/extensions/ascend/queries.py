"""The stored URLs that --ascend has not yet ascended from, and the guesses that have failed."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from spinrag.store import settings
from spinrag.store.db.database import Database
from spinrag.store.frontier import states

PAGE_ROWS = 5_000

_CURSOR = "ascended_through"


class SourceUrl(NamedTuple):
    id: int
    url: str
    seed: int
    depth: int
    unproductive: int


def reset_cursor(db: Database) -> None:
    settings.put(db, _CURSOR, 0)


def unprocessed_urls(db: Database) -> Iterator[list[SourceUrl]]:
    """Yield the URLs in batches. A batch is marked as done when the next one is requested.

    Queued URLs are left out because they ascend when fetched, and so are the icons of listings.
    """
    last, end = settings.get(db, _CURSOR) or 0, db.value("SELECT max(id) FROM urls") or 0
    for start in range(last, end, PAGE_ROWS):
        stop = min(start + PAGE_ROWS, end)
        rows = db.rows(
            """SELECT id, url, seed, depth, unproductive FROM urls WHERE id > ? AND id <= ?
                 AND (state NOT IN ('queued', 'skipped', 'gone') OR reason = 'robots')
                 AND via NOT IN ('ascent', 'convention')
                 AND NOT (via = 'image' AND url {glob:*/icons/*.gif})""",
            start,
            stop,
        )
        yield [SourceUrl(*row) for row in rows]
        settings.put(db, _CURSOR, stop)


def requeue_linked(db: Database, guesses: Sequence[int]) -> None:
    """Queue the failed guesses again that a page has linked to since their jobs were taken."""
    db.with_values(
        f"""UPDATE urls SET {states.QUEUE} WHERE id IN ({{values}})
              AND reason IN {states.FAILED_GUESS_REASONS} AND via NOT IN {states.GUESSED_VIAS}""",
        [(id,) for id in guesses],
    )
