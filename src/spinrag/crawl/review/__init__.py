"""Judging a recrawl as a whole, once its workers have emptied the queue.

Each step may need more answers than the run has got. It then queues URLs, the workers run again,
and the steps start over.

1. `acceptance` decides which pending answers replace stored pages, and which are held back. It
   goes by the `evidence` of each of the `sites`, and `inquiry` asks for more.
2. `orphans` leaves out the pages that no link leads to any more.
3. `reporting` tells the edits from noise, and publishes the rest in `changes`.
"""

from spinrag.crawl.review.acceptance import Acceptance
from spinrag.crawl.review.orphans import settle_orphans
from spinrag.crawl.review.reporting import Reporting
from spinrag.crawl.review.sites import ReviewedSites
from spinrag.store.db.database import Database
from spinrag.store.frontier import queue
from spinrag.store.recrawl import changes, pending, reachability, runs


class Review:
    def __init__(self, db: Database, accepts_all: bool = False, is_thorough: bool = False) -> None:
        """`is_thorough` has it look for orphans even if no page seems to have changed."""
        self._db = db
        self._accepts_all = accepts_all
        self._is_thorough = is_thorough
        self._held_orphans = 0
        self._sites = ReviewedSites(db)
        self._acceptance = Acceptance(db, self._sites, accepts_all)
        self._reporting = Reporting(db, self._sites)

    def ask_more(self) -> bool:
        """Judge what can be judged. Return whether URLs were queued in order to judge the rest."""
        db = self._db
        if not (recrawl := runs.latest(db)) or recrawl.ended:
            return False
        if queue.has_work(db):  # another command has joined this one, and was quicker
            return True
        if self._acceptance.settle(recrawl, may_ask=True) or self._reporting.ask_more(recrawl):
            return True
        if self._may_have_orphans(recrawl):
            self._held_orphans = settle_orphans(db, recrawl.id, self._accepts_all)
        return queue.has_work(db)

    def _may_have_orphans(self, recrawl: runs.Recrawl) -> bool:
        db = self._db
        return not recrawl.check_only and (
            self._is_thorough or changes.any_unjudged(db) or reachability.any_unlinked(db)
        )

    def conclude(self) -> None:
        """Judge with the answers that there are. A run that was stopped early has only some."""
        db = self._db
        if not (recrawl := runs.latest(db)) or (recrawl.ended and not changes.any_unjudged(db)):
            return
        if not recrawl.ended or changes.any_waiting(db):
            self._acceptance.settle(recrawl, may_ask=False)
        self._reporting.publish(recrawl)
        with db.transaction():
            held = pending.count_held(db, recrawl.id) + self._held_orphans
            runs.record_counts(db, recrawl.id, held)
            if recrawl.ended:  # it was started by `crawl --archive`
                runs.end(db, recrawl.ended)
