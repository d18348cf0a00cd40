"""Queueing stored pages again when --render is turned on, and storing the request leases."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from spinrag.model.host import HostState
from spinrag.model.options import Options
from spinrag.model.verdict import Flag
from spinrag.store.db.database import Database
from spinrag.store.frontier import host_times, states

_LOCK = "request leases"
_LIVING = "IN (SELECT id FROM workers)"


class HostPace(NamedTuple):
    """What the next holder of a request lease must know of the requests before its own."""

    state: HostState
    crawl_delay: float


def requeue_unrendered(db: Database, before: Options, after: Options) -> None:
    """Queue the pages that a browser would now get. They are fetched in full, not revalidated."""
    is_archive_incomplete = after.archive and not before.runs_scripts
    has_new_fields = set(after.field) - set(before.field if before.runs_scripts else ())
    if is_archive_incomplete or has_new_fields or (after.render_all and not before.render_all):
        chosen = f"""kind = 'page' AND urls.url {{glob:http*}} AND state != 'redirect'
                     AND flag != '{Flag.RENDERED}' AND EXISTS (
                         SELECT 1 FROM visits WHERE id = urls.visit
                           AND status BETWEEN 200 AND 299 AND content_type {{glob:*html*}})"""
    elif not before.runs_scripts:
        chosen = f"flag = '{Flag.NEEDS_SCRIPTS}'"
    else:
        return
    again = states.queue_again("iif(content IS NULL, '', 'index')")
    db.run(f"UPDATE urls SET {again} WHERE visit IS NOT NULL AND {chosen}")


def clear_leases(db: Database) -> None:
    """Forget the leases of the last run. The pace of a crawled host is stored with that host."""
    db.run("DELETE FROM request_leases")


def wanted_leases(db: Database, worker: int) -> list[str]:
    """Return the hosts whose request leases this worker holds and another waits for."""
    rows = db.rows("SELECT host FROM request_leases WHERE holder = ? AND waiter NOTNULL", worker)
    return [host for (host,) in rows]


def stop_waiting(db: Database, worker: int) -> None:
    with db.shared_transaction(lock=_LOCK):
        db.run("UPDATE request_leases SET waiter = NULL WHERE waiter = ?", worker)


def exchange_leases(
    db: Database, worker: int, released: Sequence[HostPace], asked: Collection[str]
) -> list[HostPace]:
    """Give up some request leases, and ask for others. Return those that the worker now holds.

    This is safe to repeat. A holder that has died may have sent a request a moment ago.
    """
    with db.shared_transaction(lock=_LOCK):
        db.with_values(
            """WITH new (host, holder, last_start, rest_until, slowdown, crawl_delay) AS ({values})
               UPDATE request_leases AS old
               SET (holder, last_start, rest_until, slowdown, crawl_delay) =
                   (NULL, new.last_start, new.rest_until, new.slowdown, new.crawl_delay)
               FROM new WHERE (old.host, old.holder) = (new.host, new.holder)""",
            [
                (state.name, worker, *host_times.to_stored(db, state), state.slowdown, delay)
                for state, delay in released
            ],
        )
        return _take_leases(db, worker, list(asked)) if asked else []


def _take_leases(db: Database, worker: int, hosts: list[str]) -> list[HostPace]:
    """Become the waiter for each host that has none, and then take the leases that are free."""
    db.with_values(
        f"""INSERT INTO request_leases AS old (host, waiter) {{values}}
            ON CONFLICT (host) DO UPDATE SET waiter = excluded.waiter
            WHERE old.waiter IS NULL OR old.waiter NOT {_LIVING}""",
        [(host, worker) for host in hosts],
    )
    rows = db.rows(
        f"""UPDATE request_leases
            SET holder = ?, waiter = nullif(waiter, ?1),
                last_start = iif(holder != ?1, ?, last_start)
            WHERE host {{in_list}}
              AND (holder = ?1 OR waiter = ?1 AND (holder IS NULL OR holder NOT {_LIVING}))
            RETURNING host, last_start, rest_until, slowdown, crawl_delay""",
        worker,
        db.now(),
        hosts,
    )
    return [
        HostPace(HostState(host, *host_times.from_stored(db, start, rest), slowdown=slow), delay)
        for host, start, rest, slow, delay in rows
    ]
