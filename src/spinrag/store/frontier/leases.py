"""Which worker owns which host.

A host has at most one owner, and only its owner fetches from it, so politeness needs no
coordination. A worker that stays silent too long loses all its hosts at once, and with them the
right to commit. `store/frontier/liveness.py` decides when that is.
Each `now` here is `Database.now()`.
"""

import json
import time
from collections.abc import Collection

from spinrag.model.errors import SpinragError
from spinrag.model.host import HostState, Lease, RobotsFile
from spinrag.model.job import JobKind
from spinrag.store.db.database import Database
from spinrag.store.frontier import host_times
from spinrag.store.frontier.queue import with_work
from spinrag.store.read import urls

LEASE_SECONDS = 15
MARGIN_SECONDS = 2  # before its lease ends, a worker stops making requests
SAMPLE_CHARACTERS = 10_000


class LeaseLostError(SpinragError):
    pass


def register(db: Database, now: float) -> int:
    return int(
        db.value("INSERT INTO workers (alive_until) VALUES (?) RETURNING id", now + LEASE_SECONDS)
    )


def renew(db: Database, worker: int, now: float) -> None:
    """Every transaction of a worker begins with this."""
    if not db.run("UPDATE workers SET alive_until = ? WHERE id = ?", now + LEASE_SECONDS, worker):
        raise LeaseLostError("this worker was silent for too long, and another took its hosts")


def take(db: Database, worker: int, limit: int, only: JobKind | None = None) -> list[Lease]:
    """Lease up to `limit` hosts that have work, `only` of one kind, and no owner."""
    rows = db.rows(
        f"""UPDATE hosts SET owner = ?
            WHERE id IN (WITH free AS MATERIALIZED (
                             SELECT id FROM hosts WHERE {with_work(only)} AND owner IS NULL
                             LIMIT ? FOR UPDATE SKIP LOCKED)
                         SELECT id FROM free)
            RETURNING name, last_start, rest_until, ledger, samples, slowdown""",
        worker,
        limit,
    )
    return [_lease(db, *row) for row in rows]


def _lease(
    db: Database, name: str, start: float, rest: float, ledger: str, samples: str, slowdown: str
) -> Lease:
    start, rest = host_times.from_stored(db, start, rest)
    state = HostState(name, start, rest, None, ledger, tuple(json.loads(samples)), slowdown)
    pages = tuple(
        (entry.url, page.title, page.text[:SAMPLE_CHARACTERS])
        for entry, page in urls.searchable(db, state.samples)
    )
    return Lease(state, _robots_files(db, name), pages)


def _robots_files(db: Database, host: str) -> tuple[RobotsFile, ...]:
    """Return the stored robots.txt files of a host.

    One that is dated in the future is dated now in the store too, so that it starts to age.
    """
    rows = db.rows("SELECT origin, fetched_at, body FROM robots WHERE host = ?", host)
    now = time.time()
    if any(fetched_at > now for _, fetched_at, _ in rows):
        db.run("UPDATE robots SET fetched_at = ?1 WHERE host = ?2 AND fetched_at > ?1", now, host)
    return tuple(RobotsFile(origin, min(at, now), body) for origin, at, body in rows)


def living(db: Database, now: float) -> set[int]:
    """Return the workers whose leases have not ended by the store's wall clock.

    This is an estimate for a caller that looks only once, and a jump of the clock misleads it.
    Never take hosts from a worker on its word: use `LivenessMonitor` for that.
    """
    sql = "SELECT id FROM workers WHERE greatest(alive_until, server_start() + ?) >= ?"
    return {id for (id,) in db.rows(sql, LEASE_SECONDS, now)}


def prolong_rests(db: Database, worker: int, states: Collection[HostState]) -> None:
    """All that is saved of a batch that broke off: the next owner must not end a pause early."""
    db.with_values(
        """WITH heard (name, owner, last_start, rest_until) AS ({values})
           UPDATE hosts SET (last_start, rest_until) = (heard.last_start, heard.rest_until)
           FROM heard WHERE (hosts.name, hosts.owner) = (heard.name, heard.owner)""",
        [(state.name, worker, *host_times.to_stored(db, state)) for state in states],
    )


def release(db: Database, hosts: Collection[str]) -> None:
    db.with_values("UPDATE hosts SET owner = NULL WHERE name IN ({values})", [(h,) for h in hosts])


def release_all(db: Database, worker: int) -> None:
    db.run("UPDATE hosts SET owner = NULL WHERE owner = ?", worker)


def owned(db: Database, worker: int) -> list[str]:
    """Those of its hosts that have work."""
    rows = db.rows("SELECT name FROM hosts WHERE waiting AND owner = ?", worker)
    return [name for (name,) in rows]


def unregister(db: Database, worker: int, now: float) -> None:
    db.run("DELETE FROM workers WHERE id = ?", worker)
    _free_orphans(db, now)


def dismiss_all(db: Database, now: float) -> None:
    """For the holder of the crawl lock, who knows that every earlier worker is dead."""
    if db.run("DELETE FROM workers"):
        _free_orphans(db, now)


def _free_orphans(db: Database, now: float) -> None:
    """A worker that ends well releases its hosts. Any other may have asked them a moment ago.

    If the clock was set back since a host's last request, its rest moves back by as much.
    """
    db.run(
        """UPDATE hosts SET owner = NULL, last_start = ?1,
                            rest_until = rest_until - iif(last_start > ?1, last_start - ?1, 0)
           WHERE owner IS NOT NULL AND owner NOT IN (SELECT id FROM workers)""",
        now,
    )
