"""Starts and ends recrawls, and queues the URLs that they fetch.

Invariant: at most one recrawl has not ended, and no other run starts without ending it. So every
URL that is queued meanwhile belongs to it. A URL records the recrawl that has dealt with it, so no
clock is needed to tell what is left.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from spinrag.model.job import AT_ONCE, NEXT_RUN
from spinrag.model.url import origin_of
from spinrag.policy.politeness.block_detection import MAX_REFUSALS
from spinrag.policy.recrawl.schedule import DUE_FRACTION, ChangeHistory, RecrawlSchedule
from spinrag.store.db.database import Database, Row
from spinrag.store.frontier import queue
from spinrag.store.frontier.queue import HAS_FAILED, LAST_ANSWER
from spinrag.store.frontier.states import CURRENT_PURPOSE, DEFER

PAGE_ROWS = 5_000
LAST_PRIORITY = 1_000  # this puts a URL behind the links that a recrawl finds

_RUNNING = "(SELECT id FROM recrawls WHERE ended IS NULL)"
# The listing of its folder tells whether such a file has changed.
_DATED_FILE = """(urls.url {glob:ftp*} AND urls.url NOT {glob:*/}
                 AND name IS NOT NULL AND listed_time IS NOT NULL AND
                 (SELECT url FROM urls AS folder WHERE folder.id = urls.parent) {glob:ftp*/})"""
_HAD_NO_RESPONSE = "(urls.state = 'queued' OR (urls.state = 'failed' AND due IS NOT NULL))"
_IS_RECRAWLED = "urls.visit IS NOT NULL AND urls.reason NOT IN ('robots', 'unlisted')"
CAN_BE_FETCHED = f"({_IS_RECRAWLED} AND NOT {_DATED_FILE})"

# Seeds and sitemaps go first, and URLs that have failed go last. The rest are spread by the golden
# ratio. So dead URLs do not come in a row, which would pass for a block or an outage, and any part
# of a run is a fair sample of the site. A focused crawl keeps its own order.
_PRIORITY = f"""CASE WHEN features != '' THEN priority
                     WHEN depth = 0 OR kind = 'sitemap' THEN 0
                     ELSE iif({HAS_FAILED}, {LAST_PRIORITY}, 0)
                          + (1 + (id + {_RUNNING}) * 40503 % 65536) / 65537.0 END"""
# A page that has moved away and back would pass for a loop of redirects.
_REDIRECTS = "iif({instr}(' ' || redirects || ' ', ' ' || url || ' ') > 0, '', redirects)"


class Recrawl(NamedTuple):
    """A row of the table `recrawls`. schema.sql explains its columns."""

    id: int
    started: float
    ended: float | None
    check_only: bool
    checked: int
    unanswered: int
    trouble: str
    not_due: int
    held: int


_RECRAWLS = f"SELECT {', '.join(Recrawl._fields)} FROM recrawls"


def latest(db: Database) -> Recrawl | None:
    rows = db.rows(f"{_RECRAWLS} ORDER BY id DESC LIMIT 1")
    return Recrawl(*rows[0]) if rows else None


def by_id(db: Database, id: int) -> Recrawl:
    return Recrawl(*db.rows(f"{_RECRAWLS} WHERE id = ?", id)[0])


def begin(db: Database, check_only: bool, now: float) -> None:
    """Start a recrawl, unless one of this kind was interrupted."""
    last = latest(db)
    if not last or last.ended or bool(last.check_only) != check_only:
        end(db, now)
        db.run("INSERT INTO recrawls (started, check_only) VALUES (?, ?)", now, check_only)
        db.run("UPDATE robots SET fetched_at = 0")
        db.run("DELETE FROM findings WHERE recrawl = ? AND status = 'noise'", last and last.id)
        drop_without_findings(db)
    # Queue the new pages that earlier recrawls left, and those that a crawl failed to fetch.
    was_prevented = "reason != '' OR host IN (SELECT name FROM hosts WHERE suspended_reason != '')"
    db.run(
        f"""UPDATE urls SET due = {AT_ONCE}, purpose = {CURRENT_PURPOSE}, attempts = 0,
                            priority = iif(visit IS NULL, priority, {_PRIORITY})
            WHERE due IS NOT NULL AND recrawl != {_RUNNING}
              AND (purpose IN ('recrawl', 'check') OR (purpose = '' AND ({was_prevented})))"""
    )


def drop_without_findings(db: Database) -> None:
    """Delete the earlier recrawls that have no findings, so that --watch does not pile them up.

    One in which a page lost its last link stays, because its start tells how long ago that was.
    """
    db.run(
        """DELETE FROM recrawls WHERE id < (SELECT max(id) FROM recrawls)
             AND NOT EXISTS (SELECT 1 FROM findings WHERE findings.recrawl = recrawls.id)
             AND id NOT IN (SELECT unlinked_in FROM checks WHERE unlinked_in IS NOT NULL)"""
    )


def end(db: Database, now: float) -> None:
    """End the running recrawl. The URLs that it did not get to come first in the next."""
    db.run("DELETE FROM findings WHERE status IN ('waiting', 'accepted') AND status = 'waiting'")
    if (running := db.value(f"SELECT {_RUNNING}")) is None:
        return
    is_unfinished = f"due < {NEXT_RUN} AND purpose IN ('recrawl', 'check')"
    left = db.rows(
        f"""UPDATE urls SET due = NULL, purpose = '', attempts = 0
            WHERE {is_unfinished} AND state NOT IN ('queued', 'failed')
              AND (visit IS NOT NULL OR state = 'skipped') RETURNING id"""
    )
    mark_stale(db, left)
    new = db.count_changed(f"UPDATE urls SET {DEFER}, purpose = 'recrawl' WHERE {is_unfinished}")
    # Each fetch of a listing tells anew which entries are missing.
    db.run("DELETE FROM pending WHERE reason = 'unlisted' AND recrawl != ?", running)
    sql = "UPDATE recrawls SET ended = ?, unanswered = unanswered + ? WHERE ended IS NULL"
    db.run(sql, now, len(left) + new)
    queue.update_all_host_flags(db)


def record_counts(db: Database, recrawl: int, held: int) -> None:
    sql = f"""UPDATE recrawls SET held = ?1, not_due = (
                  SELECT count(*) FROM urls {{sqlite:INDEXED BY urls_visited}}
                  WHERE {_IS_RECRAWLED} AND recrawl != ?2 AND due IS NULL
                    AND id NOT IN (SELECT url FROM pending))
              WHERE id = ?2"""
    db.run(sql, held, recrawl)


def queue_due(db: Database, mean_interval: float, everything: bool, now: float) -> None:
    """Queue the URLs that are due. Sitemaps and feeds always are, as they date the rest."""
    histories = () if everything else (history_of(row[2]) for row in _candidates(db, now))
    schedule = RecrawlSchedule(histories, mean_interval)
    # Only a sample of a held site is fetched: see `crawl/review/`.
    held = db.rows("SELECT url FROM pending WHERE origin IN (SELECT origin FROM held_sites)")
    held_ids = set() if everything else {id for (id,) in held}
    due = (
        id
        for id, at, history, is_urgent in _candidates(db, now)
        if everything
        or is_urgent
        or not 0 <= now - at < DUE_FRACTION * schedule.interval(history_of(history))
    )
    queue_once(db, (id for id in due if id not in held_ids))
    queue_once(db, _one_refusal_of_each_origin(db))
    queue_once(db, _seeds_of_failing_hosts(db))


def history_of(stored: str | None) -> ChangeHistory:
    return ChangeHistory(*json.loads(stored or "[]"))


def _candidates(db: Database, now: float) -> Iterator[Row]:
    is_urgent = f"""is_stale OR kind = 'sitemap' OR reason = 'feed' OR {_HAD_NO_RESPONSE}
                    OR EXISTS (SELECT 1 FROM pending WHERE pending.url = urls.id)
                    OR (depth = 0 AND (state IN ('gone', 'failed') OR reason = 'noindex'))
                    OR (content IS NOT NULL
                        AND (SELECT expires FROM visits WHERE id = urls.visit) < ?2)"""
    sql = f"""SELECT urls.id, (SELECT at FROM visits WHERE id = {LAST_ANSWER}), history, {is_urgent}
              FROM urls {{sqlite:INDEXED BY urls_visited}} LEFT JOIN checks ON checks.url = urls.id
              WHERE urls.id > ?1 AND {_IS_RECRAWLED} AND ({is_urgent} OR NOT {_DATED_FILE})
              ORDER BY urls.id"""
    return db.walk(sql, now, size=PAGE_ROWS)


def _one_refusal_of_each_origin(db: Database) -> Iterator[int]:
    """Yield URLs that make a recrawl look at the robots.txt or the address that refused them.

    If robots.txt has changed, all that it refused is checked again. An address has no such file,
    so all its URLs are queued, at the cost of one look-up.
    """
    refused = "reason IN ('robots', 'private-address')"
    if not db.rows(f"SELECT 1 FROM tallies WHERE {refused} AND count > 0 LIMIT 1"):
        return
    origins = set()
    sql = f"""SELECT id, url, reason FROM urls
              WHERE id > ? AND {refused} AND (visit IS NOT NULL OR depth = 0 OR url {{glob:http*}})
              ORDER BY id"""
    for id, url, reason in db.walk(sql, size=PAGE_ROWS):
        if reason != "robots" or origin_of(url) not in origins:
            origins.add(origin_of(url))
            yield id


def _seeds_of_failing_hosts(db: Database) -> list[int]:
    """Return a page for each host with many dead URLs in the queue, to show if the host is well."""
    rows = db.rows(
        f"""SELECT min(id) FROM urls WHERE depth = 0 AND content IS NOT NULL AND host IN (
                SELECT host FROM urls WHERE due < {NEXT_RUN} AND priority >= {LAST_PRIORITY}
                GROUP BY host HAVING count(*) >= {MAX_REFUSALS})
            GROUP BY host"""
    )
    return [id for (id,) in rows]


def queue_unarchived(db: Database, now: float) -> None:
    """Queue the fetched URLs that have no capture. They are compared as in any recrawl."""
    queued = db.count_changed(
        f"""UPDATE urls SET due = {AT_ONCE}, purpose = 'recrawl', attempts = 0
            WHERE visit IS NOT NULL AND state != 'gone' AND EXISTS (
                SELECT 1 FROM visits WHERE id = {LAST_ANSWER} AND NOT (archived OR noarchive))"""
    )
    db.run("UPDATE robots SET fetched_at = 0")
    if queued and not db.value(f"SELECT {CURRENT_PURPOSE}"):  # its findings need a recrawl
        db.run("INSERT INTO recrawls (started, ended, check_only) VALUES (?1, ?1, FALSE)", now)


def mark_stale(db: Database, ids: Sequence[Row]) -> None:
    db.with_values(
        """INSERT INTO checks (url, visit, history, is_stale)
           SELECT id, visit, '[]', TRUE FROM urls WHERE id IN ({values}) AND visit IS NOT NULL
           ON CONFLICT (url) DO UPDATE SET is_stale = TRUE""",
        ids,
    )


def mark_due(db: Database, ids: Iterable[int]) -> None:
    """Have URLs that may have changed fetched in the running recrawl, or else in the next."""
    if db.value(f"SELECT {CURRENT_PURPOSE}"):
        queue_once(db, ids)
    else:
        mark_stale(db, [(id,) for id in ids])


def queue_once(db: Database, ids: Iterable[int]) -> bool:
    """Queue the URLs that this recrawl has not dealt with. Return whether there were any."""
    assignments = f"due = {AT_ONCE}, attempts = 0, priority = {_PRIORITY}, redirects = {_REDIRECTS}"
    is_waiting = f"recrawl != {_RUNNING} AND (due IS NULL OR due >= {NEXT_RUN})"
    return _queue(db, ids, assignments, is_waiting)


def queue_again(db: Database, ids: Iterable[int]) -> bool:
    """Queue URLs that this recrawl has dealt with. Return whether there were any."""
    return _queue(db, ids, f"due = {AT_ONCE}, attempts = 0, priority = {_PRIORITY}", "due IS NULL")


def queue_unconditional(db: Database, ids: Iterable[int], not_before: float) -> bool:
    """Queue a second attempt, which sends no validators. Return whether any URL was queued."""
    return _queue(db, ids, f"due = {not_before}, attempts = 1", "due IS NULL")


def _queue(db: Database, ids: Iterable[int], assignments: str, condition: str) -> bool:
    rows, hosts = ((id,) for id in ids), set[str]()
    while batch := list(islice(rows, PAGE_ROWS)):
        queued = db.with_values(
            f"""UPDATE urls SET {assignments}, purpose = {CURRENT_PURPOSE}
                WHERE id IN ({{values}}) AND {condition} RETURNING host""",
            batch,
        )
        hosts.update(host for (host,) in queued)
    queue.update_host_flags(db, hosts)
    return bool(hosts)
