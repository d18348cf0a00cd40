"""The scheduler of a survey. Only picked URLs stay queued, and the rest are skipped as `surveyed`.

A server's first page is picked at once. When new servers run out, extra pages are picked from the
skipped ones, one for a host at a time. The counts of both are stored with the batch.
"""

import time
from collections.abc import Collection

from spinrag.crawl.frontier.scheduler import Scheduler
from spinrag.extensions.survey import queries
from spinrag.extensions.survey.priority import outlink_priority
from spinrag.store.db.database import Database

BUSY_HOSTS = 100  # Extra pages are picked until this many hosts have work.
GRACE_SECONDS = 2  # After this, a new server that is slow to answer holds up no extra pages.


class SurveyScheduler(Scheduler):
    is_exhaustive = False
    may_postpone = False
    is_exclusive = True  # It picks pages of any host, and all workers share its counts.

    def __init__(self, delay: float) -> None:
        self._grace = GRACE_SECONDS + delay
        self._rounds = -1
        self._grace_ends_at = 0.0

    def priority_of(self, url: str, text: str, unproductive: int) -> int:
        return outlink_priority(url, text)

    def after_commit(self, db: Database, hosts: Collection[str]) -> Collection[str]:
        """Pick from the new URLs of `hosts`. Return the hosts that got an extra page."""
        now = time.monotonic()
        queries.pick_new_servers(db, hosts)
        if (rounds := queries.count_rounds(db)) != self._rounds:  # Any worker may have picked.
            self._rounds, self._grace_ends_at = rounds, now + self._grace
        busy = queries.count_busy_hosts(db, BUSY_HOSTS)
        if busy and now < self._grace_ends_at:
            return ()
        return queries.pick_extra_pages(db, BUSY_HOSTS - busy)
