"""Queues the further requests that are needed before a site can be reviewed."""

import random

from spinrag.crawl.review.evidence import Evidence
from spinrag.crawl.review.sites import ReviewedSites
from spinrag.model.job import AT_ONCE
from spinrag.model.url import is_web
from spinrag.policy.recrawl.site_failures import FEW_PAGES, is_majority
from spinrag.store.db.database import Database
from spinrag.store.recrawl import pending, runs, sites

RECHECKED_BROKEN = 5
RECHECKED_HEALTHY = 2


class FollowupRequests:
    """Each method returns whether it has queued anything. None repeats its requests."""

    def __init__(self, db: Database, sites: ReviewedSites) -> None:
        self._db = db
        self._sites = sites
        self._inherited = pending.of_running_recrawl(db)
        """These ids are of the pending responses that an interrupted command has left."""
        self._followed: set[int] = set()
        self._confirming: dict[tuple[str, int], tuple[set[int], set[int]]] = {}
        """This holds, by site, the broken and the healthy pages that are fetched a second time."""

    def sample(self, evidence: Evidence, is_held: bool) -> bool:
        """Sample a suspect site, or its pages could be removed a few at a time as they fall due."""
        site = evidence.site
        differing = {response.id for response in evidence.fresh if response.is_page}
        fetched = differing.union(page.id for page in site.pages if page.is_done)
        is_suspect = is_held or is_majority(len(differing), len(fetched))
        return is_suspect and self._sites.queue_sample(site)

    def follow_seeds(self, evidence: Evidence, to_placeholders: bool) -> bool:
        """Fetch again the seeds that redirect, so that their scope widens to the new place."""
        seeds = [
            response.id
            for response in evidence.fresh
            if response.depth == 0
            and (to_placeholders or response.id not in evidence.placeholders)
            and response.id not in self._followed
            and pending.leads_elsewhere(self._db, response.id)
        ]
        self._followed.update(seeds)
        with self._db.transaction():
            return runs.queue_unconditional(self._db, seeds, AT_ONCE)

    def complete(self, evidence: Evidence, is_held: bool) -> bool:
        """Queue the other URLs of a site that the responses so far have put in doubt."""
        db, site, fresh = self._db, evidence.site, evidence.fresh
        ids = [response.id for response in evidence.earlier]
        ids += sites.fetchable_ids(db, [r.target for r in fresh if r.symptom.is_redirect])
        differing = {response.id for response in fresh if response.is_page}
        if is_held or is_majority(site.estimate(differing), len(site.pages)):
            ids += site.unfetched()
        if any(r.depth == 0 and r.symptom.is_text and not r.is_page for r in fresh):
            ids += sites.non_page_ids(db, site.origin)  # the seed is back, and so may the rest be
        return self._sites.queue(ids)

    def confirm(self, evidence: Evidence) -> bool:
        """Check that a site has not changed during the run, before several pages are removed.

        It may have been down for only a part of the run, or between two commands. So a few broken
        and a few healthy pages are fetched again, and all of a kind if one of them has changed.
        """
        site, broken = evidence.site, evidence.broken_page_ids
        doubted = {page.id for page in evidence.broken_pages if not page.symptom.is_fault}
        healthy = {page.id for page in site.pages if page.is_done and page.can_be_fetched} - broken
        are_many = len(doubted) >= FEW_PAGES
        if earlier := self._confirming.get((site.origin, site.seed)):
            were_broken, were_healthy = earlier
            ids = set(doubted if were_broken - broken else ())
            ids.update(healthy if were_healthy & broken else ())
            ids -= were_broken | were_healthy
            were_broken.clear()
            were_healthy.clear()
        elif is_web(site.origin) and (are_many or doubted & self._inherited):
            some_broken = _sample(doubted, RECHECKED_BROKEN) | _sample(doubted & self._inherited, 1)
            some_healthy = _sample(healthy, RECHECKED_HEALTHY if are_many else 0)
            self._confirming[site.origin, site.seed] = some_broken, some_healthy
            ids = some_broken | some_healthy
        else:
            return False
        with self._db.transaction():
            return runs.queue_again(self._db, ids)


def _sample(ids: set[int], size: int) -> set[int]:
    return set(random.sample(list(ids), min(size, len(ids))))
