"""Puts the captures of one URL in their real order, although the clock may have been wrong.

Neither times nor ids give that order alone. A capture that was made while the clock was ahead has
too late a time, and an imported one may be much older than its id suggests. But whatever was stored
before a crawl made a capture must be older than that capture, and its time is corrected to say so.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from spinrag.store.db.database import Database
from spinrag.warc.surt import surt

STEP_SECONDS = 0.001  # keeps corrected times apart, since a capture is addressed by its time
# Only an import writes a WARC file without being a worker.
IS_IMPORTED = "(SELECT writer = 0 FROM warcs WHERE warcs.id = captures.warc)"


class StoredTime(NamedTuple):
    id: int
    at: float
    is_imported: bool = False


def corrected_times(stored: Sequence[StoredTime]) -> dict[int, float]:
    """Return the times by id. One that follows that of a later fetch is moved just before it."""
    times, bound = {}, math.inf
    for id, at, is_imported in sorted(stored, reverse=True):
        times[id] = at if at <= bound else bound - STEP_SECONDS
        if at > bound or not is_imported:
            bound = times[id]
    return times


def capture_times(db: Database, url: str) -> dict[int, float]:
    """Return the corrected time of each capture of a URL by its id."""
    return corrected_times(_stored_times(db, url, "TRUE"))


def newest_success(db: Database, url: str, last_capture: int | None = None) -> int | None:
    """Return the id of a URL's newest capture with a 2xx status, of those up to `last_capture`."""
    stored = _stored_times(db, url, "status BETWEEN 200 AND 299 AND NOT (is_held OR is_removed)")
    times = corrected_times([s for s in stored if last_capture is None or s.id <= last_capture])
    return max(times, key=lambda id: (times[id], id), default=None)


def _stored_times(db: Database, url: str, condition: str) -> list[StoredTime]:
    sql = f"SELECT id, at, {IS_IMPORTED} FROM captures WHERE key = ? AND url = ? AND {condition}"
    return [StoredTime(*row) for row in db.rows(sql, surt(url), url)]
