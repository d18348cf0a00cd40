"""The leases that say which worker owns which host.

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
from spinrag.model.verdict import Reason, State, Verdict
from spinrag.store.db.database import Database, Row
from spinrag.store.frontier import host_times, workers
from spinrag.store.frontier.queue import host_has_work
from spinrag.store.read import urls

LEASE_SECONDS = 15
MARGIN_SECONDS = 2  # a worker stops making requests this long before its lease ends
SAMPLE_CHARACTERS = 10_000


class LeaseLostError(SpinragError):
    """A worker was silent for too long, and may no longer commit."""


def register(db: Database, now: float) -> int:
    """Add a worker, and return its id."""
    sql = "INSERT INTO workers (alive_until) VALUES (?) RETURNING id"
    return int(db.value(sql, now + LEASE_SECONDS))


def renew(db: Database, worker: int, now: float) -> None:
    """Renew a worker's lease. Every transaction of a worker must call this."""
    sql = "UPDATE workers SET alive_until = ? WHERE id = ?"
    if not db.count_changed(sql, now + LEASE_SECONDS, worker):
        raise LeaseLostError(
            "this worker did not renew its leases in time, and another took over its hosts"
        )


def acquire(db: Database, worker: int, limit: int, only: JobKind | None = None) -> list[Lease]:
    """Lease up to `limit` hosts that have no owner, and have jobs, or jobs of `only` one kind."""
    rows = db.rows(
        f"""UPDATE hosts SET owner = ?
            WHERE id IN (WITH free AS MATERIALIZED (
                             SELECT id FROM hosts WHERE {host_has_work(only)} AND owner IS NULL
                             LIMIT ? {{postgres:FOR UPDATE SKIP LOCKED}})
                         SELECT id FROM free)
            RETURNING name, last_start, rest_until, trap_state, samples, slowdown""",
        worker,
        limit,
    )
    robots = _robots_files(db, [row[0] for row in rows])
    return [Lease(state := _state(db, *row), robots[row[0]], _samples(db, state)) for row in rows]


def _state(
    db: Database, name: str, start: float, rest: float, patterns: str, samples: str, slowdown: str
) -> HostState:
    start, rest = host_times.from_stored(db, start, rest)
    return HostState(name, start, rest, None, patterns, tuple(json.loads(samples)), slowdown)


def _samples(db: Database, state: HostState) -> tuple[tuple[str, str, str], ...]:
    return tuple(
        (record.url, page.whole_title, page.whole_text[:SAMPLE_CHARACTERS])
        for record, page in urls.searchable(db, state.samples)
    )


def _robots_files(db: Database, hosts: list[str]) -> dict[str, tuple[RobotsFile, ...]]:
    """Return the stored robots.txt files of each host.

    One that is dated in the future is dated now in the store too, so that it starts to age.
    """
    files: dict[str, tuple[RobotsFile, ...]] = dict.fromkeys(hosts, ())
    now = time.time()
    sql = "SELECT host, origin, fetched_at, body FROM robots WHERE host IN ({values})"
    for host, origin, fetched_at, body in db.with_values(sql, [(host,) for host in hosts]):
        if fetched_at > now:
            db.run("UPDATE robots SET fetched_at = ? WHERE origin = ?", now, origin)
        files[host] += (RobotsFile(origin, min(fetched_at, now), body),)
    return files


def read_host(db: Database, host: str) -> Lease:
    """Return what politeness needs to know of a host, without leasing its queue."""
    sql = """SELECT last_start, rest_until, suspended_reason, suspended_detail FROM hosts
             WHERE name = ?"""
    [(start, rest, reason, detail)] = db.rows(sql, host) or [(0.0, 0.0, "", "")]
    start, rest = host_times.from_stored(db, start, rest)
    suspension = Verdict(State.QUEUED, Reason(reason), detail) if reason else None
    return Lease(HostState(host, start, rest, suspension), _robots_files(db, [host])[host])


def live_workers(db: Database, now: float) -> set[int]:
    """Return the workers whose leases have not ended by the store's wall clock.

    This is an estimate for a caller that looks only once, and a jump of the clock misleads it.
    Never take hosts from a worker because of it: use `LivenessMonitor` for that.
    """
    sql = "SELECT id FROM workers WHERE {greatest}(alive_until, {server_start} + ?) >= ?"
    return {id for (id,) in db.rows(sql, LEASE_SECONDS, now)}


def save_back_offs(db: Database, worker: int, states: Collection[HostState]) -> None:
    """Save the back-offs of a batch that was aborted, so that the next owner keeps to them."""
    db.with_values(
        """WITH new (name, owner, last_start, rest_until) AS ({values})
           UPDATE hosts SET (last_start, rest_until) = (new.last_start, new.rest_until)
           FROM new WHERE (hosts.name, hosts.owner) = (new.name, new.owner)""",
        [(state.name, worker, *host_times.to_stored(db, state)) for state in states],
    )


def release(db: Database, hosts: Collection[str]) -> None:
    db.with_values("UPDATE hosts SET owner = NULL WHERE name IN ({values})", [(h,) for h in hosts])


def release_all(db: Database, worker: int) -> None:
    db.run("UPDATE hosts SET owner = NULL WHERE owner = ?", worker)


def owned_hosts(db: Database, worker: int) -> list[str]:
    """Return those of a worker's hosts that have work."""
    rows = db.rows("SELECT name FROM hosts WHERE waiting AND owner = ?", worker)
    return [name for (name,) in rows]


def unregister(db: Database, worker: int, now: float) -> None:
    """Unregister a worker that has ended or is silent, in a transaction with the whole store."""
    _count_pages(db, db.rows("DELETE FROM workers WHERE id = ? RETURNING pages", worker))
    _release_unowned(db, now)


def unregister_all(db: Database, now: float) -> None:
    """Unregister every worker. Only the holder of the crawl lock knows that they are dead."""
    if ended := db.rows("DELETE FROM workers RETURNING pages"):
        _count_pages(db, ended)
        _release_unowned(db, now)


def _count_pages(db: Database, ended: list[Row]) -> None:
    if pages := sum(pages for (pages,) in ended):
        workers.add_pages(db, pages)


def _release_unowned(db: Database, now: float) -> None:
    """Release the hosts of dead workers, which may have sent them a request a moment ago.

    If the clock was set back since a host's last request, its back-off moves back by as much.
    """
    db.run(
        """UPDATE hosts SET owner = NULL, last_start = ?1,
                            rest_until = rest_until - iif(last_start > ?1, last_start - ?1, 0)
           WHERE owner IS NOT NULL AND owner NOT IN (SELECT id FROM workers)""",
        now,
    )
