"""Deciding, site by site, which pending answers replace the stored pages.

`policy/recrawl/site_failures.py` has the rules. This module applies them.
"""

import time
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from spinrag.crawl.review.evidence import Evidence, evidence_of
from spinrag.crawl.review.followup_requests import FollowupRequests
from spinrag.crawl.review.orphans import reach_of
from spinrag.crawl.review.sites import POOLED, ReviewedSites
from spinrag.model.url import is_web, origin_of
from spinrag.policy.recrawl import site_failures
from spinrag.policy.recrawl.site_failures import (
    MIN_HEALTHY_PAGES,
    PendingAnswer,
    Symptom,
    is_site_failure,
)
from spinrag.store.db.database import Database
from spinrag.store.recrawl import changes, pending, sites
from spinrag.store.recrawl.runs import Recrawl
from spinrag.store.recrawl.sites import HeldSiteRow

ACCEPTED_AT_A_TIME = 1_000


class _Decision(NamedTuple):
    evidence: Evidence
    accepted: list[PendingAnswer]
    hold: HeldSiteRow | None = None
    is_waiting: bool = False
    """Whether more answers have been asked for."""


class Acceptance:
    def __init__(self, db: Database, sites: ReviewedSites, accepts_all: bool) -> None:
        self._db = db
        self._sites = sites
        self._inquiry = FollowupRequests(db, sites)
        self._accepts_all = accepts_all

    def settle(self, recrawl: Recrawl, may_ask: bool) -> bool:
        """Accept or hold what is pending. Return whether a site is waiting for more answers."""
        held = {(site.origin, site.seed): site for site in sites.held(self._db)}
        decisions = []
        for evidence in self._evidence(recrawl):
            before = held.get((evidence.site.origin, evidence.site.seed))
            if may_ask and self._ask_more(evidence, before, recrawl):
                decisions.append(_Decision(evidence, [], before, is_waiting=True))
            else:
                decisions.append(self._decide(evidence, before, recrawl))
        self._carry_out(decisions, recrawl.check_only, is_last=not may_ask)
        return any(decision.is_waiting for decision in decisions)

    def _evidence(self, recrawl: Recrawl) -> Iterator[Evidence]:
        for origin in pending.origins(self._db):
            by_seed = self._sites.of_origin(origin, recrawl.id)
            answers = defaultdict[int, list[PendingAnswer]](list)
            for answer in pending.of_origin(self._db, origin, recrawl.id):
                answers[answer.seed if answer.seed in by_seed else POOLED].append(answer)
            for seed, site in by_seed.items():
                yield evidence_of(self._db, site, answers[seed])

    def _ask_more(self, evidence: Evidence, before: HeldSiteRow | None, recrawl: Recrawl) -> bool:
        """Queue what is needed to judge a site. Return whether anything was."""
        inquiry, is_held = self._inquiry, before is not None
        if inquiry.sample(evidence, is_held):
            return True
        is_accident = self._is_accident(evidence, recrawl)
        if is_accident and not self._is_over(evidence, before, recrawl):
            return inquiry.follow_seeds(evidence, to_any_place=False)
        return (
            inquiry.follow_seeds(evidence, to_any_place=True)
            or inquiry.complete(evidence, is_held)
            or (not is_accident and inquiry.confirm(evidence))
        )

    def _decide(
        self, evidence: Evidence, before: HeldSiteRow | None, recrawl: Recrawl
    ) -> _Decision:
        now, lost = time.time(), evidence.lost_pages
        if not self._is_accident(evidence, recrawl):
            if evidence.site.has_queued_pages and len(lost) >= site_failures.FEW_PAGES:
                rest = [answer for answer in evidence.fresh if answer.id not in evidence.losses]
                return _Decision(evidence, rest, before)  # until the run can confirm the losses
            accepted = [
                answer
                for answer in evidence.fresh
                if (self._accepts_all and not answer.symptom.is_fault)
                or site_failures.should_accept(
                    answer, answer.id in evidence.losses, now, has_network=recrawl.checked > 0
                )
            ]
            was_asked = any(page.is_asked for page in evidence.site.pages)
            return _Decision(
                evidence, accepted, before if evidence.earlier and not was_asked else None
            )
        if self._is_over(evidence, before, recrawl):
            is_done = not (recrawl.check_only or evidence.site.has_queued_pages)
            return _Decision(evidence, evidence.fresh, None if is_done else before)
        # What all the rest redirects to is a part of the accident, and so is any file of a page.
        targets = {evidence.destinations.get(answer.id) for answer in lost}
        accepted = [
            answer
            for answer in evidence.fresh
            if answer.id not in evidence.losses
            and answer.symptom is not Symptom.DEAD_END
            and answer.fingerprint
            and answer.url not in targets
        ]
        site, typical = evidence.site, evidence.typical_loss
        if not before and len(lost) < site_failures.min_affected_pages(len(site.pages)):
            return _Decision(evidence, accepted)  # the run was stopped too early to tell
        hold = HeldSiteRow(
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
        return _Decision(evidence, accepted, hold)

    def _is_accident(self, evidence: Evidence, recrawl: Recrawl) -> bool:
        """Pages that were added count for the site, also at the origin that its seed moved to."""
        site, lost = evidence.site, evidence.lost_pages
        moves = (a.target for a in evidence.fresh if a.depth == 0 and a.symptom.is_redirect)
        new_origins = set(map(origin_of, moves)) - {site.origin}
        added = sum(changes.count_added(self._db, recrawl.id, one) for one in new_origins)
        added += sum(  # those that were there before are still pending
            not answer.is_page and answer.symptom.is_text and answer.id not in evidence.losses
            for answer in evidence.fresh
            if answer.fingerprint
        )
        return is_site_failure(
            site.estimate({answer.id for answer in lost}), len(site.pages) + added
        )

    def _is_over(self, evidence: Evidence, before: HeldSiteRow | None, recrawl: Recrawl) -> bool:
        """Return whether what looks like an accident is to be accepted after all."""
        symptom = evidence.typical_loss.symptom
        if not before or before.recrawl == recrawl.id:
            return self._accepts_all and not symptom.is_fault
        has_network = symptom is not Symptom.NO_ANSWER or recrawl.checked > 0
        if self._accepts_all or (
            has_network and site_failures.is_past_grace_period(before.since, time.time())
        ):
            return True
        # A listing shows only what is on the disk, so it cannot say that a loss is intended.
        may_say = is_web(evidence.site.origin) and not symptom.is_fault
        return may_say and self._is_intended(evidence)

    def _is_intended(self, evidence: Evidence) -> bool:
        """Return whether the pages that are left have stopped linking to most of the lost ones."""
        lost = {answer.id for answer in evidence.lost_pages}
        doubted = lost.union(answer.id for answer in evidence.earlier)
        living = {page.id for page in evidence.site.pages} - doubted
        if len(living) < MIN_HEALTHY_PAGES:
            return False
        reached = reach_of(self._db).depths.keys()
        return len(living & reached) >= MIN_HEALTHY_PAGES and 2 * len(lost & reached) < len(lost)

    def _carry_out(self, decisions: list[_Decision], check_only: bool, is_last: bool) -> None:
        db, withheld = self._db, _new_pages_behind_losses(decisions)
        ids = [a.id for decision in decisions for a in decision.accepted if a.id not in withheld]
        for start in range(0, len(ids), ACCEPTED_AT_A_TIME):
            with db.transaction():
                pending.accept(db, ids[start : start + ACCEPTED_AT_A_TIME], check_only)
        with db.transaction():
            sites.set_held(db, [decision.hold for decision in decisions if decision.hold])
            if is_last:
                pending.withdraw_new_pages(db, list(withheld))


def _new_pages_behind_losses(decisions: list[_Decision]) -> set[int]:
    """Return the ids of the new pages that only a loss which is not accepted leads to.

    Such a page is the notice that a site redirects to, or a page that its parking page links to.
    """
    accepted = {answer.id for decision in decisions for answer in decision.accepted}
    sources, targets, new_pages = set[int | None](), set[str | None](), []
    for evidence in (decision.evidence for decision in decisions):
        held = {answer.id for answer in evidence.lost_pages} - accepted
        sources |= held
        targets.update(evidence.destinations.get(id) for id in held)
        new_pages += [a for a in evidence.fresh if not a.is_page and a.symptom.is_text]
    withheld = set()
    for answer in sorted(new_pages, key=lambda answer: answer.id):  # each after its parent
        if answer.is_first_visit and (answer.parent in sources or answer.url in targets):
            withheld.add(answer.id)
            sources.add(answer.id)
    return withheld
