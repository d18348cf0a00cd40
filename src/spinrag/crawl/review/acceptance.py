"""Deciding, site by site, which pending answers replace the stored pages.

`policy/accidents.py` has the rules. This asks for the answers that they need, and applies them.
"""

import time
from collections import defaultdict
from typing import NamedTuple

from spinrag.crawl.review.evidence import Evidence, evidence_of
from spinrag.crawl.review.orphans import reach_of
from spinrag.crawl.review.sites import POOLED, Sites
from spinrag.model.job import AT_ONCE
from spinrag.model.url import origin_of
from spinrag.policy import accidents
from spinrag.policy.accidents import Pending, Symptom, is_accident, is_most
from spinrag.store import findings, pending, recrawls, sites
from spinrag.store.database import Database
from spinrag.store.recrawls import Recrawl
from spinrag.store.sites import HeldSite

ACCEPTED_AT_A_TIME = 1_000
MIN_LIVING_PAGES = 2  # a front page alone may be a placeholder


class _Decision(NamedTuple):
    accepted: list[Pending]
    hold: HeldSite | None = None


class Acceptance:
    def __init__(self, db: Database, sites: Sites, accepts_all: bool) -> None:
        self._db = db
        self._sites = sites
        self._accepts_all = accepts_all
        self._asked_again: set[int] = set()

    def settle(self, recrawl: Recrawl, may_ask: bool) -> bool:
        """Accept or hold what is pending. Return whether a site is waiting for more answers."""
        db, is_waiting = self._db, False
        held = {(site.origin, site.seed): site for site in sites.held(db)}
        for origin in pending.origins(db):
            by_seed = self._sites.of_origin(origin, recrawl.id)
            answers = defaultdict[int, list[Pending]](list)
            for answer in pending.of_origin(db, origin, recrawl.id):
                answers[answer.seed if answer.seed in by_seed else POOLED].append(answer)
            decisions = []
            for seed, site in by_seed.items():
                evidence, before = evidence_of(db, site, answers[seed]), held.get((origin, seed))
                if may_ask and self._ask_more(evidence, before, recrawl):
                    is_waiting = True
                    decisions.append(_Decision([], before))
                else:
                    decisions.append(self._decide(evidence, before, recrawl))
            self._carry_out(origin, decisions, recrawl.check_only)
        return is_waiting

    def _ask_more(self, evidence: Evidence, before: HeldSite | None, recrawl: Recrawl) -> bool:
        """Queue what is needed to judge a site. Return whether anything was."""
        site = evidence.site
        differing = {answer.id for answer in evidence.fresh if answer.is_page}
        asked = differing.union(page.id for page in site.pages if page.is_asked)
        # A few pages that are due at a time could otherwise be lost one after another.
        if (before or is_most(len(differing), len(asked))) and self._sites.ask_sample(site):
            return True
        if self._follow_seeds(evidence):
            return True
        if self._is_accident(evidence, recrawl) and not self._is_over(evidence, before, recrawl):
            return False
        targets = [answer.detail for answer in evidence.fresh if answer.symptom.is_redirect]
        ids = [answer.id for answer in evidence.earlier] + sites.revisitable(self._db, targets)
        if before or is_most(site.estimate(differing), len(site.pages)):
            ids += site.unasked()
        return self._sites.ask(ids)

    def _follow_seeds(self, evidence: Evidence) -> bool:
        """Ask again for the seeds that lead to a place of their own. Their scope then widens."""
        seeds = [
            answer.id
            for answer in evidence.fresh
            if answer.depth == 0
            and answer.fingerprint not in evidence.shared
            and answer.id not in self._asked_again
            and pending.leads_elsewhere(self._db, answer.id)
        ]
        self._asked_again.update(seeds)
        with self._db.transaction():
            return recrawls.ask_again(self._db, seeds, AT_ONCE)

    def _decide(self, evidence: Evidence, before: HeldSite | None, recrawl: Recrawl) -> _Decision:
        now, lost = time.time(), evidence.lost_pages
        if not self._is_accident(evidence, recrawl):
            accepted = [
                answer
                for answer in evidence.fresh
                if (self._accepts_all and not answer.symptom.is_fault)
                or accidents.is_believed(
                    answer, answer.id in evidence.losses, now, has_network=recrawl.checked > 0
                )
            ]
            was_asked = any(page.is_asked for page in evidence.site.pages)
            return _Decision(accepted, before if evidence.earlier and not was_asked else None)
        if self._is_over(evidence, before, recrawl):
            is_done = not (recrawl.check_only or evidence.site.has_queued_pages)
            return _Decision(evidence.fresh, None if is_done else before)
        # What all the rest redirects to is a part of the accident, and so is any file of a page.
        targets = {answer.detail for answer in lost}
        accepted = [
            answer
            for answer in evidence.fresh
            if answer.id not in evidence.losses
            and answer.symptom is not Symptom.DEAD_END
            and answer.fingerprint
            and answer.url not in targets
        ]
        site, typical = evidence.site, evidence.typical_loss
        if not before and len(lost) < min(accidents.FEW_PAGES, len(site.pages)):
            return _Decision(accepted)  # the run was stopped too early to tell
        hold = HeldSite(
            origin=site.origin,
            seed=site.seed,
            recrawl=before.recrawl if before else recrawl.id,
            since=min(before.since, now) if before else now,
            symptom=typical.symptom,
            example=typical.url,
            detail=typical.detail,
            lost=round(site.estimate({answer.id for answer in lost})),
            pages=len(site.pages),
        )
        return _Decision(accepted, hold)

    def _is_accident(self, evidence: Evidence, recrawl: Recrawl) -> bool:
        """Pages that were added count for the site, also at the origin that its seed moved to."""
        site, lost = evidence.site, evidence.lost_pages
        moves = (a.detail for a in evidence.fresh if a.depth == 0 and a.symptom.is_redirect)
        new_origins = set(map(origin_of, moves)) - {site.origin}
        added = sum(findings.count_added(self._db, recrawl.id, one) for one in new_origins)
        added += sum(  # those that were there before are still pending
            not answer.is_page and answer.symptom.is_text and answer.id not in evidence.losses
            for answer in evidence.fresh
            if answer.fingerprint
        )
        return is_accident(site.estimate({answer.id for answer in lost}), len(site.pages) + added)

    def _is_over(self, evidence: Evidence, before: HeldSite | None, recrawl: Recrawl) -> bool:
        """Return whether what looks like an accident is to be accepted after all."""
        symptom = evidence.typical_loss.symptom
        if not before or before.recrawl == recrawl.id:
            return self._accepts_all and not symptom.is_fault
        has_network = symptom is not Symptom.NO_ANSWER or recrawl.checked > 0
        if self._accepts_all or (has_network and accidents.has_lasted(before.since, time.time())):
            return True
        return not symptom.is_fault and self._is_intended(evidence)

    def _is_intended(self, evidence: Evidence) -> bool:
        """Return whether the pages that are left have stopped linking to most of the lost ones."""
        lost = {answer.id for answer in evidence.lost_pages}
        doubted = lost.union(answer.id for answer in evidence.earlier)
        living = {page.id for page in evidence.site.pages if page.is_asked} - doubted
        if len(living) < MIN_LIVING_PAGES:
            return False
        reached = reach_of(self._db).depths.keys()
        return len(living & reached) >= MIN_LIVING_PAGES and 2 * len(lost & reached) < len(lost)

    def _carry_out(self, origin: str, decisions: list[_Decision], check_only: bool) -> None:
        db, ids = self._db, [answer.id for one in decisions for answer in one.accepted]
        for start in range(0, len(ids), ACCEPTED_AT_A_TIME):
            with db.transaction():
                pending.accept(db, ids[start : start + ACCEPTED_AT_A_TIME], check_only)
        with db.transaction():
            sites.set_held(db, origin, [one.hold for one in decisions if one.hold])
