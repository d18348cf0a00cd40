"""Asking for the further answers that are needed before a site can be judged."""

import random
from collections.abc import Iterable

from spinrag.crawl.review.evidence import Evidence
from spinrag.crawl.review.sites import ReviewedSites
from spinrag.model.job import AT_ONCE
from spinrag.model.url import is_web
from spinrag.policy.recrawl.site_failures import FEW_PAGES, is_majority
from spinrag.store.db.database import Database
from spinrag.store.recrawl import pending, runs, sites

CONFIRMED_LOSSES = 5
CONFIRMED_PAGES = 2


class FollowupRequests:
    """Each method returns whether it has queued anything. None asks the same thing twice."""

    def __init__(self, db: Database, sites: ReviewedSites) -> None:
        self._db = db
        self._sites = sites
        self._inherited = pending.of_running_recrawl(db)
        """The ids of the answers that an interrupted command has left."""
        self._followed: set[int] = set()
        self._confirming: dict[tuple[str, int], tuple[set[int], set[int]]] = {}
        """By site, the lost pages and the living ones that are asked a second time."""

    def sample(self, evidence: Evidence, is_held: bool) -> bool:
        """The few pages that are due at a time could otherwise be lost one after another."""
        site = evidence.site
        differing = {answer.id for answer in evidence.fresh if answer.is_page}
        asked = differing.union(page.id for page in site.pages if page.is_asked)
        return (is_held or is_majority(len(differing), len(asked))) and self._sites.ask_sample(site)

    def follow_seeds(self, evidence: Evidence, to_any_place: bool) -> bool:
        """Ask again for the seeds that lead to a place of their own. Their scope then widens."""
        seeds = [
            answer.id
            for answer in evidence.fresh
            if answer.depth == 0
            and (to_any_place or answer.id not in evidence.stand_ins)
            and answer.id not in self._followed
            and pending.leads_elsewhere(self._db, answer.id)
        ]
        self._followed.update(seeds)
        with self._db.transaction():
            return runs.ask_in_full(self._db, seeds, AT_ONCE)

    def complete(self, evidence: Evidence, is_held: bool) -> bool:
        """Ask for the other URLs of a site that the answers so far have put in doubt."""
        db, site, fresh = self._db, evidence.site, evidence.fresh
        ids = [answer.id for answer in evidence.earlier]
        ids += sites.revisitable(db, [a.target for a in fresh if a.symptom.is_redirect])
        differing = {answer.id for answer in fresh if answer.is_page}
        if is_held or is_majority(site.estimate(differing), len(site.pages)):
            ids += site.unasked()
        if any(a.depth == 0 and a.symptom.is_text and not a.is_page for a in fresh):
            ids += sites.left_out(db, site.origin)  # the seed is back, and so may the rest be
        return self._sites.ask(ids)

    def confirm(self, evidence: Evidence) -> bool:
        """Before several losses are accepted, see whether the site is still as it was then.

        It may have been down for only a part of the run, or between two commands. So a few lost
        pages and a few living ones are asked again, and all of a kind if one of them has turned.
        """
        site, lost = evidence.site, {answer.id for answer in evidence.lost_pages}
        doubted = {answer.id for answer in evidence.lost_pages if not answer.symptom.is_fault}
        living = {page.id for page in site.pages if page.is_asked and page.can_be_asked} - lost
        are_many = len(doubted) >= FEW_PAGES
        if earlier := self._confirming.get((site.origin, site.seed)):
            were_lost, were_living = earlier
            ids = (doubted if were_lost - lost else set()) | (
                living if were_living & lost else set()
            )
            ids -= were_lost | were_living
            were_lost.clear()
            were_living.clear()
        elif is_web(site.origin) and (are_many or doubted & self._inherited):
            chosen = _some(doubted, CONFIRMED_LOSSES), _some(living, CONFIRMED_PAGES * are_many)
            chosen[0].update(_some(doubted & self._inherited, 1))
            self._confirming[site.origin, site.seed] = chosen
            ids = chosen[0] | chosen[1]
        else:
            return False
        with self._db.transaction():
            return runs.ask_again(self._db, ids)


def _some(ids: Iterable[int], number: int) -> set[int]:
    among = list(ids)
    return set(random.sample(among, min(number, len(among))))
