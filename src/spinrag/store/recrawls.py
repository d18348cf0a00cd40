"""Recrawls, and which URLs they visit.

Invariant: at most one recrawl has not ended, and no other run starts without ending it. So what
joins the queue meanwhile is on its errand.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from spinrag.model.job import AT_ONCE, NEXT_RUN
from spinrag.policy.revisits import PUNCTUALITY, History, Schedule
from spinrag.store import queue
from spinrag.store.database import Database, Row
from spinrag.store.queue import ERRAND, LAST_ANSWER

PAGE_ROWS = 5_000

_RUNNING = "(SELECT {} FROM recrawls WHERE ended IS NULL)"
_IS_REPORTED = f"""EXISTS (SELECT 1 FROM findings
                           WHERE recrawl = {_RUNNING.format("id")} AND findings.url = urls.url)"""
_UNSEEN = f"""(SELECT at FROM visits WHERE id = {LAST_ANSWER}) < {_RUNNING.format("started")}
              AND NOT {_IS_REPORTED}"""
# The listing of its folder tells whether such a file has changed.
_DATED_FILE = """(urls.url GLOB 'ftp*[^/]' AND name IS NOT NULL AND listed_time IS NOT NULL AND
                 (SELECT url FROM urls AS folder WHERE folder.id = urls.parent) GLOB 'ftp*/')"""
_HAD_NO_ANSWER = "(state = 'queued' OR (state = 'failed' AND due IS NOT NULL))"


class Recrawl(NamedTuple):
    id: int
    started: float
    ended: float | None
    check_only: bool
    checked: int
    unanswered: int
    trouble: str


def latest(db: Database) -> Recrawl | None:
    rows = db.rows("SELECT * FROM recrawls ORDER BY id DESC LIMIT 1")
    return Recrawl(*rows[0]) if rows else None


def found(db: Database, recrawl: int) -> dict[str, int]:
    return dict(
        db.rows("SELECT kind, count(*) FROM findings WHERE recrawl = ? GROUP BY 1", recrawl)
    )


def begin(db: Database, check_only: bool, now: float) -> None:
    """Start a recrawl, unless one of this kind was interrupted."""
    last = latest(db)
    if not last or last.ended or bool(last.check_only) != check_only:
        end(db, now)
        db.run("INSERT INTO recrawls (started, check_only) VALUES (?, ?)", now, check_only)
        db.run("UPDATE robots SET fetched_at = 0")
    # The new pages that earlier recrawls left.
    db.run(
        f"""UPDATE urls SET due = {AT_ONCE}, errand = {ERRAND}, attempts = 0
            WHERE due IS NOT NULL AND errand IN ('recrawl', 'check') AND NOT {_IS_REPORTED}"""
    )


def end(db: Database, now: float) -> None:
    """What the recrawl under way did not get to is first in line for the next."""
    if db.value(f"SELECT {_RUNNING.format('id')}") is None:
        return
    on_errand = f"due < {NEXT_RUN} AND errand IN ('recrawl', 'check')"
    left = db.rows(
        f"""UPDATE urls SET due = NULL, errand = '', attempts = 0
            WHERE {on_errand} AND visit IS NOT NULL AND state != 'queued' RETURNING id"""
    )
    mark_stale(db, left)
    new = db.run(f"UPDATE urls SET due = {NEXT_RUN}, errand = 'recrawl' WHERE {on_errand}")
    db.run(
        "UPDATE recrawls SET ended = ?, unanswered = unanswered + ? WHERE ended IS NULL",
        *(now, len(left) + new),
    )
    db.run(queue.REVIEW)


def pick(db: Database, mean_interval: float, everything: bool, now: float) -> None:
    """Queue what is due. Sitemaps and feeds always are, as they tell of the rest."""
    histories = () if everything else (history_of(row[2]) for row in _candidates(db))
    schedule = Schedule(histories, mean_interval)
    due = (
        (id,)
        for id, at, history, is_urgent in _candidates(db)
        if everything
        or is_urgent
        or now - at >= PUNCTUALITY * schedule.interval(history_of(history))
    )
    while some := list(islice(due, PAGE_ROWS)):
        _queue(db, some)


def history_of(stored: str | None) -> History:
    return History(*json.loads(stored or "[]"))


def _candidates(db: Database) -> Iterator[Row]:
    is_urgent = f"is_stale OR kind = 'sitemap' OR reason = 'feed' OR {_HAD_NO_ANSWER}"
    return db.walk(
        f"""SELECT urls.id, (SELECT at FROM visits WHERE id = {LAST_ANSWER}), history, {is_urgent}
            FROM urls INDEXED BY urls_visited LEFT JOIN checks ON checks.url = urls.id
            WHERE urls.id > ? AND urls.visit IS NOT NULL AND reason NOT IN ('robots', 'unlisted')
              AND ({is_urgent} OR NOT {_DATED_FILE})
            ORDER BY urls.id""",
        size=PAGE_ROWS,
    )


def copy_all(db: Database, now: float) -> None:
    """Queue what was fetched and has no copy. It is held against the store as in any recrawl."""
    queued = db.run(
        f"""UPDATE urls SET due = {AT_ONCE}, errand = 'recrawl', attempts = 0
            WHERE visit IS NOT NULL AND state != 'gone' AND EXISTS (
                SELECT 1 FROM visits WHERE id = {LAST_ANSWER} AND NOT (archived OR noarchive))"""
    )
    db.run("UPDATE robots SET fetched_at = 0")
    if queued and not db.value(f"SELECT {ERRAND}"):  # to hold what it finds
        db.run("INSERT INTO recrawls (started, ended, check_only) VALUES (?1, ?1, FALSE)", now)


def mark_stale(db: Database, ids: Sequence[Row]) -> None:
    db.with_values(
        """INSERT INTO checks (url, visit, history, is_stale)
           SELECT id, visit, '[]', TRUE FROM urls WHERE id IN ({values}) AND visit IS NOT NULL
           ON CONFLICT (url) DO UPDATE SET is_stale = TRUE""",
        ids,
    )


def urge(db: Database, ids: Iterable[int]) -> None:
    """There is word that these have changed: visit them in this recrawl, or else in the next."""
    rows = [(id,) for id in ids]
    if rows and db.value(f"SELECT {ERRAND}"):
        _queue(db, rows)
    else:
        mark_stale(db, rows)


def _queue(db: Database, ids: Sequence[Row]) -> None:
    hosts = db.with_values(
        f"""UPDATE urls SET due = {AT_ONCE}, errand = {ERRAND}, attempts = 0
            WHERE id IN ({{values}}) AND {_UNSEEN} RETURNING host""",
        ids,
    )
    queue.review(db, {host for (host,) in hosts})
