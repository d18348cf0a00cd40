"""Converting the times of a host's last request and back-off between memory and the store.

In memory they are by `time.monotonic()`, which never jumps but means nothing after a reboot or on
another machine. In the store they are by the store's wall clock, which may be set at any time.
"""

import time

from spinrag.model.host import HostState
from spinrag.store.db.database import Database


def to_stored(db: Database, state: HostState) -> tuple[float, float]:
    """Return the values for the columns `last_start` and `rest_until`.

    A back-off that is over is stored as 0, so that setting the clock back cannot revive it.
    """
    now, wall = time.monotonic(), db.now()
    rest_until = wall + (state.rest_until - now) if state.rest_until > now else 0.0
    return wall + (state.last_start - now), rest_until


def from_stored(db: Database, last_start: float, rest_until: float) -> tuple[float, float]:
    """Return the stored `last_start` and `rest_until` by `time.monotonic()`.

    A last request in the future shows that the clock was set back. It counts as made now, and
    the back-off that followed it keeps its length.
    """
    offset = max(db.now(), last_start) - time.monotonic()
    return last_start - offset, rest_until - offset
