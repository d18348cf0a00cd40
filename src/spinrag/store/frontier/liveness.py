"""Telling living workers from silent ones, without trusting any wall clock.

Each renewal of a lease writes a new `alive_until`. Comparing that with the time of day would end
every lease when the clock is set forward, and none when it is set back. So the value serves as a
heartbeat: a worker is silent once an observer has seen it unchanged for the length of a lease.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass

from spinrag.store.db.database import Database
from spinrag.store.frontier.leases import LEASE_SECONDS


@dataclass(frozen=True, slots=True)
class _Heartbeat:
    alive_until: float
    server_start: float
    """Nobody could renew while the server was away, so its restart starts every lease anew."""


class LivenessMonitor:
    """Watches the heartbeats of all workers. Keep one, and ask it again and again.

    Invariant: a heartbeat is seen only after it was written. So a worker has stopped making
    requests, by its own monotonic clock, before any monitor calls it silent.
    """

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._first_seen: dict[int, tuple[_Heartbeat, float]] = {}

    def silent_workers(self, db: Database) -> set[int]:
        """Return the ids of the registered workers that have let their leases run out."""
        asked_at = self._clock()  # the time that the query takes is no proof of silence
        rows = db.rows("SELECT id, alive_until, {server_start} FROM workers")
        answered_at, before = self._clock(), self._first_seen
        self._first_seen = {}
        for id, alive_until, server_start in rows:
            heartbeat = _Heartbeat(alive_until, server_start)
            is_unchanged = id in before and before[id][0] == heartbeat
            self._first_seen[id] = before[id] if is_unchanged else (heartbeat, answered_at)
        return {id for id, (_, at) in self._first_seen.items() if asked_at - at > LEASE_SECONDS}

    def living_workers(self, db: Database) -> set[int]:
        """Return the ids of the registered workers that are not silent."""
        silent = self.silent_workers(db)
        return self._first_seen.keys() - silent
