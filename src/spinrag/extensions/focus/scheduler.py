"""The scheduler of a focused crawl. Ratings order the queue, and are renewed as the crawl learns.

A rated URL has link features, and a priority that is 1 minus its link score.
"""

import math
import time
from collections.abc import Collection, Sequence

from spinrag.crawl.frontier.scheduler import Demand, HostChoice, Scheduler
from spinrag.extensions.focus import queries, sharing
from spinrag.extensions.focus.page_scorer import PageScorer, QueuedUrl
from spinrag.model.job import JobKind, Via
from spinrag.store.db.database import Database, Row

HEAD_ROUNDS = 10
SWEEP_ROWS = 2_000  # At most this many URLs are rated again at a time.
# A job that is taken from the queue early misses what the pages before it teach.
BUFFER_JOBS = 2
BUFFER_SHARE = 0.05  # Without a delay it grows by this share of the jobs done.
STALL_SECONDS = 2  # A host that is this long past its delay holds up no others,
EXAMPLE_SECONDS = 20  # or this long at the start, when it may have an example.


class FocusScheduler(Scheduler):
    """Takes jobs a few at a time, the best rated of all workers' hosts first."""

    may_postpone = False
    is_exclusive = True  # A page rates links on any host, and all workers count one harvest.

    def __init__(self, scorer: PageScorer, delay: float, worker: int) -> None:
        self._scorer = scorer
        self._delay = delay
        self._worker = worker
        self._stalled: set[str] | None = None
        """These are the hosts that the other workers were last told not to wait for."""
        self._pages = 0
        self._swept = 0
        self._just_rated: set[int] = set()

    def priority_of(self, url: str, text: str, unproductive: int) -> int:
        """Return 0, which marks the URL as not yet rated."""
        return 0

    def buffer_size(self, usual: int) -> int:
        return min(usual, BUFFER_JOBS + (0 if self._delay else int(BUFFER_SHARE * self._pages)))

    def _active_hosts(self, demand: Demand) -> list[str]:
        """Return the hosts that are making progress. Worse links of other hosts wait for theirs."""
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
        self._pages += pages
        active = self._active_hosts(demand)
        if (stalled := {host.name for host in demand.hosts}.difference(active)) != self._stalled:
            sharing.save_stalled_hosts(db, self._worker, stalled)
            self._stalled = stalled
        if (of_others := sharing.active_hosts_of_others(db, self._worker)) is None:
            return HostChoice(())  # The worker that is starting may get the best links.
        active += [*demand.newly_leased, *of_others]
        self._just_rated.clear()
        self._rate_new(db, wanted)
        self._sweep(db, min(SWEEP_ROWS, pages * _rows_per_page(self._pages)))
        if unexplored := self._hosts_to_explore(db, active):
            active, wanted = unexplored, {h: wanted[h] for h in unexplored if h in wanted}
        done: set[str] = set()
        for _ in range(HEAD_ROUNDS):  # The threshold moves when the best ratings prove stale.
            heads = queries.queue_heads(db, {*wanted, *active})
            threshold = min((heads[host].threshold for host in active), default=math.inf)
            hosts = {host for host in wanted if heads[host].first <= threshold}
            if hosts <= done:
                break
            for host in hosts - done:
                self._rate_head(db, host, wanted[host])
            done |= hosts
        if not unexplored and (cutoff := self._scorer.cutoff()):
            exhausted = [host for host in hosts if heads[host].best > cutoff[0]]
            queries.skip_off_topic(db, exhausted, *cutoff)
        return HostChoice(hosts, threshold)

    def _hosts_to_explore(self, db: Database, active: Collection[str]) -> list[str]:
        """Return the hosts that go before all others for now. Each has rated links to follow."""
        hosts = self._scorer.hosts_to_explore(active)
        heads = queries.queue_heads(db, hosts) if hosts else {}
        return [host for host, head in heads.items() if head.best]

    def _rate_new(self, db: Database, hosts: Collection[str]) -> None:
        queries.resume_earlier_urls(db, hosts)
        while rows := queries.unrated_urls(db, hosts):  # Every one of them gets a rating.
            self._rate(db, rows)

    def _rate_head(self, db: Database, host: str, jobs: int) -> None:
        for round in range(HEAD_ROUNDS):
            rows = queries.best_urls(db, host, jobs * (1 + round))
            if not self._rate(db, [row for row in rows if row[0] not in self._just_rated]):
                break

    def _sweep(self, db: Database, limit: int) -> None:
        """Rate the next part of the queue again, to find links whose scores have risen."""
        if limit:
            rows = queries.rated_urls_after(db, self._swept, limit)
            self._swept = rows[-1][0] if len(rows) == limit else 0
            self._rate(db, rows)

    def _rate(self, db: Database, rows: Sequence[Row]) -> bool:
        """Rate queued URLs, and return True if any of their priorities changed."""
        ratings = []
        for id, url, kind, via, *rest in rows:
            self._just_rated.add(id)
            if rating := self._scorer.rate(QueuedUrl(url, JobKind(kind), Via(via), *rest)):
                ratings.append(rating)
        queries.update_ratings(db, ratings)
        return bool(ratings)


def _rows_per_page(pages: int) -> int:
    """Return how many URLs to rate again per page: many early on, and few in a long crawl."""
    return 2 + 2_500 // (30 + pages)
