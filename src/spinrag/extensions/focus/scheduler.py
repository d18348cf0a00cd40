"""The frontier of a focused crawl. Ratings order the queue, and are renewed as the crawl learns.

A rated URL has clues, and a priority between 0 and 1: one less what it promises.
"""

import math
import time
from collections.abc import Collection, Sequence
from typing import NamedTuple

from spinrag.crawl.frontier.scheduler import Demand, HostChoice, Scheduler
from spinrag.extensions.focus.page_scorer import BECAUSE, PageScorer, Rating, Waiting
from spinrag.model.job import AT_ONCE, FIRST, NEXT_RUN, JobKind, Via
from spinrag.model.verdict import Reason, State
from spinrag.store.db.database import Database, Row
from spinrag.store.frontier import queue, states

SHARE = 0.5  # of the best promise anywhere, which a URL needs in order to be drawn
BETTER = 0.01  # by which a new link must beat the one that is stored
UNRATED_ROWS = 5_000  # at a time
HEAD_ROUNDS = 10
SWEEP_ROWS = 2_000  # the most at a time
# A job that is taken from the queue early misses what the pages before it teach.
BUFFER_JOBS = 2
BUFFER_SHARE = 0.05  # of the jobs done, without a delay: by then each page teaches less
STALL_SECONDS = 2  # past its delay, a host that starts no request holds up no others,
EXAMPLE_SECONDS = 20  # unless they have only begun, and it may have an example

_OPEN = f"due = {AT_ONCE} AND visit IS NULL"
_OURS = "kind != 'requisite' AND (clues != '' OR priority = 0 OR kind = 'page' AND priority > 0)"
_OWN_NOTE = f"note = '' OR note {{glob:{BECAUSE}}}"
_WAITING = "id, url, kind, via, depth, barren, priority, clues"


def _write(db: Database, ratings: Sequence[Rating], condition: str) -> set[str]:
    """Gives the hosts whose queues have changed."""
    stays = "reason NOT IN ('', 'off-topic')"
    hosts = db.with_values(
        f"""WITH new (link, rank, words, line, refusal) AS ({{values}})
            UPDATE urls SET priority = new.rank, clues = line, note = iif({_OWN_NOTE}, words, note)
            FROM new WHERE url = link AND visit IS NULL AND ({condition})
            RETURNING iif({stays} OR (reason = '') = (priority <= 1), NULL, url)""",
        ratings,
    )
    changed = {url for (url,) in hosts if url}
    hosts = db.with_values(
        f"""WITH new (link, state, reason, detail) AS ({{values}})
            UPDATE urls SET {states.rejudge("new")}
            FROM new WHERE url = link AND urls.state IN ('queued', 'skipped') RETURNING host""",
        list({r.url: _verdict_row(r) for r in ratings if r.url in changed}.values()),
    )
    return {host for (host,) in hosts}


def _verdict_row(rating: Rating) -> Row:
    if rating.refusal:
        return rating.url, State.SKIPPED.value, Reason.OFF_TOPIC.value, rating.refusal
    return rating.url, State.QUEUED.value, "", ""


def offer(db: Database, ratings: Sequence[Rating]) -> set[str]:
    """Keep the best link to each URL. It may revive one that was given up, or lie out of scope."""
    best = {rating.url: rating for rating in sorted(ratings, key=lambda r: -r.priority)}
    return _write(
        db,
        list(best.values()),
        f"""(state = 'queued' OR reason IN ('off-topic', 'scope')) AND {_OURS}
            AND (clues = '' OR priority = 0 OR new.rank < priority - {BETTER})
            AND (reason != 'off-topic' OR {states.CURRENT_PURPOSE} = '')""",
    )


def save_ratings(db: Database, ratings: Sequence[Rating]) -> None:
    """Store the ratings of a batch, of which the best for each URL counts."""
    queue.update_host_flags(db, offer(db, ratings))


def clear(db: Database) -> None:
    """Forget all that was judged by a topic."""
    db.run(
        f"""UPDATE urls
            SET relevance = NULL, clues = '', note = iif({_OWN_NOTE}, '', note),
                priority = iif(priority > 0 AND {_OURS} OR clues != '', 0, priority)
            WHERE relevance NOTNULL OR clues != '' OR priority > 0"""
    )


def score(db: Database, relevances: Sequence[tuple[int, float | None]]) -> None:
    db.with_values(
        """WITH new AS ({values:id, relevance REAL})
           UPDATE urls SET relevance = new.relevance FROM new WHERE urls.id = new.id""",
        relevances,
    )


def hasten(db: Database, examples: Sequence[int]) -> None:
    """Have these fetched first, whatever became of them before."""
    hosts = db.with_values(
        f"""UPDATE urls SET {states.QUEUE}, attempts = 0, errand = '', priority = {FIRST},
                            via = iif(depth = 0, via, 'example')
            WHERE id IN ({{values}}) AND reason != 'forgotten' RETURNING host""",
        [(id,) for id in examples],
    )
    queue.update_host_flags(db, {host for (host,) in hosts})


def beyond_scope(db: Database, least_promise: float, limit: int) -> list[int]:
    """The best of the URLs that lie out of scope, and whose own words speak for them."""
    rows = db.rows(
        """SELECT id FROM urls
           WHERE reason = 'scope' AND clues != '' AND priority <= ? AND note {glob:* says "*}
           ORDER BY priority LIMIT ?""",
        *(1 - least_promise, limit),
    )
    return [id for (id,) in rows]


class _Head(NamedTuple):
    """The lowest priorities among the new URLs of a host, or 0."""

    first: float
    best: float
    """Of those above 0: what a page needs in order to display goes first, and promises nothing."""

    @property
    def bar(self) -> float:
        if self.first <= FIRST:
            return FIRST
        return 1 - SHARE * (1 - self.best) if 0 < self.best < 1 else math.inf


class FocusScheduler(Scheduler):
    """Takes jobs a few at a time, the best rated of all hosts first."""

    def __init__(self, scorer: PageScorer, delay: float) -> None:
        self._ranker = scorer
        self._delay = delay
        self._pages = 0
        self._swept = 0
        self._fresh: set[int] = set()

    def priority_of(self, url: str, text: str, unproductive: int) -> int:
        """A rating replaces this 0."""
        return 0

    def buffer_size(self, usual: int) -> int:
        return min(usual, BUFFER_JOBS + (0 if self._delay else int(BUFFER_SHARE * self._pages)))

    def _leaders(self, demand: Demand) -> list[str]:
        """Return the hosts that get on with their work. Worse links wait for theirs."""
        since = time.monotonic() - self._delay - (STALL_SECONDS if self._pages else EXAMPLE_SECONDS)
        return [
            host.name
            for host in demand.hosts
            if not host.suspension
            and not (host.held and max(host.refilled_at, host.throttle.last_start) < since)
        ]

    def choose(self, db: Database, demand: Demand) -> HostChoice:
        """Bring the ratings up to date, and choose the hosts that have the best links."""
        wanted, pages = demand.wanted, demand.jobs_done
        leaders = [*self._leaders(demand), *demand.newly_leased]
        self._fresh.clear()
        self._pages += pages
        self._rate_new(db, wanted)
        self._sweep(db, min(SWEEP_ROWS, pages * _rows_per_page(self._pages)))
        done: set[str] = set()
        for _ in range(HEAD_ROUNDS):  # the bar falls when the best turn out to be stale
            heads = _heads(db, {*wanted, *leaders})
            bar = min((heads[host].bar for host in leaders), default=math.inf)
            hosts = {host for host in wanted if heads[host].first <= bar}
            if hosts <= done:
                break
            for host in hosts - done:
                self._rate_head(db, host, wanted[host])
            done |= hosts
        if cutoff := self._ranker.cutoff():
            _give_up(db, [host for host in hosts if heads[host].best > cutoff[0]], *cutoff)
        return HostChoice(hosts, bar)

    def _rate_new(self, db: Database, hosts: Collection[str]) -> None:
        names = list(hosts)
        db.run(  # what an earlier run left competes with the rest
            f"""UPDATE urls SET due = {AT_ONCE}
                WHERE host {{in_list}} AND due = {states.AFTER_NEW_URLS} AND visit IS NULL""",
            names,
        )
        unrated = f"host {{in_list}} AND {_OPEN} AND priority = 0 AND kind != 'requisite'"
        while rows := _rows(db, f"{unrated} LIMIT {UNRATED_ROWS}", names):  # none stays at 0
            self._rate(db, rows)

    def _rate_head(self, db: Database, host: str, jobs: int) -> None:
        head = f"host = ? AND {_OPEN} AND clues != '' ORDER BY priority, id LIMIT ?"
        for round in range(HEAD_ROUNDS):
            rows = _rows(db, head, host, jobs * (1 + round))
            if not self._rate(db, [row for row in rows if row[0] not in self._fresh]):
                break

    def _sweep(self, db: Database, limit: int) -> None:
        """Go round the whole queue, a stretch at a time, for links that have come to promise."""
        if limit:
            stretch = "id > ? AND clues != '' AND due IS NOT NULL ORDER BY id LIMIT ?"
            rows = _rows(db, stretch, self._swept, limit)
            self._swept = rows[-1][0] if len(rows) == limit else 0
            self._rate(db, rows)

    def _rate(self, db: Database, rows: Sequence[Row]) -> bool:
        """Whether any has changed its place."""
        ratings = []
        for id, url, kind, via, *rest in rows:
            self._fresh.add(id)
            rating = self._ranker.rate(Waiting(url, JobKind(kind), Via(via), *rest))
            if rating:
                ratings.append(rating)
        queue.update_host_flags(db, _write(db, ratings, f"due < {NEXT_RUN}"))
        return bool(ratings)


def _rows_per_page(pages: int) -> int:
    """To rate again. The first pages teach most, and a long crawl must not be slowed."""
    return 2 + 2_500 // (30 + pages)


def _rows(db: Database, condition: str, *parameters: object) -> list[Row]:
    source = f"(SELECT {_WAITING} FROM urls WHERE {condition}) AS waiting"
    return db.rows_at_once(_WAITING, source, *parameters)


def _heads(db: Database, hosts: Collection[str]) -> dict[str, _Head]:
    lowest = f"SELECT min(priority) FROM urls WHERE host = hosts.name AND due = {AT_ONCE}"
    heads = db.rows_at_once(
        f"name, coalesce(({lowest}), 0), coalesce(({lowest} AND priority > 0), 0)",
        "hosts WHERE name {in_list}",
        list(hosts),
    )
    return {host: _Head(*head) for host, *head in heads}


def _give_up(db: Database, hosts: Sequence[str], above: float, detail: str) -> None:
    db.run(
        f"""UPDATE urls SET {states.skip(Reason.OFF_TOPIC, detail="?")}
            WHERE host {{in_list}} AND {_OPEN} AND priority > ?
              AND clues != '' AND depth > 0 AND kind != 'submission' """,
        *(detail, list(hosts), above),
    )
    queue.update_host_flags(db, hosts)
