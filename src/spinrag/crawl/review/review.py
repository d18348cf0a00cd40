"""Runs the steps of a review in their order."""

from spinrag.crawl.review.acceptance import Acceptance
from spinrag.crawl.review.orphans import hide_orphans
from spinrag.crawl.review.reporting import Reporting
from spinrag.crawl.review.sites import ReviewedSites
from spinrag.store.db.database import Database
from spinrag.store.frontier import queue
from spinrag.store.recrawl import changes, pending, reachability, runs


class Review:
    """The review of one run. It does nothing unless the run has visited stored pages again."""

    def __init__(self, db: Database, accepts_all: bool = False, is_thorough: bool = False) -> None:
        """With `is_thorough`, it looks for orphans even if no page seems to have changed."""
        self._db = db
        self._accepts_all = accepts_all
        self._is_thorough = is_thorough
        self._held_orphans = 0
        self._sites = ReviewedSites(db)
        self._acceptance = Acceptance(db, self._sites, accepts_all)
        self._reporting = Reporting(db, self._sites)

    def queue_followups(self) -> bool:
        """Decide what can be decided. Return whether URLs were queued to decide the rest."""
        db = self._db
        if not (recrawl := runs.latest(db)) or recrawl.ended:
            return False
        if queue.has_work(db):  # another command has joined this one, and was quicker
            return True
        is_waiting = self._acceptance.decide(recrawl, may_queue=True)
        if is_waiting or self._reporting.queue_followups(recrawl):
            return True
        if self._may_have_orphans(recrawl):
            self._held_orphans = hide_orphans(db, recrawl.id, self._accepts_all)
        return queue.has_work(db)

    def _may_have_orphans(self, recrawl: runs.Recrawl) -> bool:
        db = self._db
        return not recrawl.check_only and (
            self._is_thorough or changes.any_unreviewed(db) or reachability.any_unlinked(db)
        )

    def finish(self) -> None:
        """Finish with the responses that there are. A run that was stopped early has only some."""
        db = self._db
        if not (recrawl := runs.latest(db)) or (recrawl.ended and not changes.any_unreviewed(db)):
            return
        if not recrawl.ended or changes.any_waiting(db):
            self._acceptance.decide(recrawl, may_queue=False)
        self._reporting.publish(recrawl)
        with db.transaction():
            held = pending.count_held(db, recrawl.id) + self._held_orphans
            runs.record_counts(db, recrawl.id, held)
            if recrawl.ended:  # it was started by `crawl --archive`
                runs.end(db, recrawl.ended)
