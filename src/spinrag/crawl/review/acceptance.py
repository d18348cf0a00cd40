"""Decides, site by site, which pending responses replace the stored pages.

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
from spinrag.policy.recrawl.site_failures import MIN_HEALTHY_PAGES, PendingAnswer, Symptom
from spinrag.store.db.database import Database
from spinrag.store.recrawl import changes, pending, sites
from spinrag.store.recrawl.runs import Recrawl
from spinrag.store.recrawl.sites import HeldSiteRow

ACCEPTED_AT_A_TIME = 1_000


class _Decision(NamedTuple):
    evidence: Evidence
    accepted: list[PendingAnswer]
    hold: HeldSiteRow | None = None


class Acceptance:
    """Accepts the pending responses of a healthy site, and holds back those of a failed one."""

    def __init__(self, db: Database, sites: ReviewedSites, accepts_all: bool) -> None:
        self._db = db
        self._sites = sites
        self._followups = FollowupRequests(db, sites)
        self._accepts_all = accepts_all

    def decide(self, recrawl: Recrawl, may_queue: bool) -> bool:
        """Accept or hold what is pending. Return whether a site is waiting for more responses."""
        held = {(site.origin, site.seed): site for site in sites.held(self._db)}
        decisions, is_waiting = [], False
        for evidence in self._evidence(recrawl):
            before = held.get((evidence.site.origin, evidence.site.seed))
            decision = self._decide_site(evidence, before, recrawl, may_queue)
            is_waiting |= decision is None
            decisions.append(decision or _Decision(evidence, [], before))
        self._apply_decisions(decisions, recrawl.check_only, is_last=not may_queue)
        return is_waiting

    def _evidence(self, recrawl: Recrawl) -> Iterator[Evidence]:
        for origin in pending.origins(self._db):
            by_seed = self._sites.of_origin(origin, recrawl.id)
            responses = defaultdict[int, list[PendingAnswer]](list)
            for response in pending.of_origin(self._db, origin, recrawl.id):
                responses[response.seed if response.seed in by_seed else POOLED].append(response)
            for seed, site in by_seed.items():
                yield evidence_of(self._db, site, responses[seed])

    def _decide_site(
        self, evidence: Evidence, before: HeldSiteRow | None, recrawl: Recrawl, may_queue: bool
    ) -> _Decision | None:
        """Decide on one site, which was held `before` or not. Return None if URLs were queued."""
        followups, is_held = self._followups, before is not None
        if may_queue and followups.sample(evidence, is_held):
            return None
        has_failed = self._is_site_failure(evidence, recrawl)
        if has_failed and not self._should_accept_failure(evidence, before, recrawl):
            if may_queue and followups.follow_seeds(evidence, to_placeholders=False):
                return None
            return _hold_site(evidence, before, recrawl)
        if may_queue and (
            followups.follow_seeds(evidence, to_placeholders=True)
            or followups.complete(evidence, is_held)
            or (not has_failed and followups.confirm(evidence))
        ):
            return None
        if has_failed:
            is_done = not (recrawl.check_only or evidence.site.has_queued_pages)
            return _Decision(evidence, evidence.fresh, None if is_done else before)
        return self._decide_healthy_site(evidence, before, recrawl)

    def _decide_healthy_site(
        self, evidence: Evidence, before: HeldSiteRow | None, recrawl: Recrawl
    ) -> _Decision:
        site, broken = evidence.site, evidence.broken
        if site.has_queued_pages and len(evidence.broken_pages) >= site_failures.FEW_PAGES:
            rest = [response for response in evidence.fresh if response.id not in broken]
            return _Decision(evidence, rest, before)  # until a run can confirm the broken pages
        now, has_network = time.time(), recrawl.checked > 0
        accepted = [
            response
            for response in evidence.fresh
            if (self._accepts_all and not response.symptom.is_fault)
            or site_failures.should_accept(response, response.id in broken, now, has_network)
        ]
        stays_held = evidence.earlier and not any(page.is_done for page in site.pages)
        return _Decision(evidence, accepted, before if stays_held else None)

    def _is_site_failure(self, evidence: Evidence, recrawl: Recrawl) -> bool:
        """Return whether too many pages broke. New pages count too, also at a seed's new origin."""
        site = evidence.site
        moves = (r.target for r in evidence.fresh if r.depth == 0 and r.symptom.is_redirect)
        new_origins = set(map(origin_of, moves)) - {site.origin}
        added = sum(changes.count_added(self._db, recrawl.id, one) for one in new_origins)
        added += sum(  # those that were there before are still pending
            not response.is_page and response.symptom.is_text and response.id not in evidence.broken
            for response in evidence.fresh
            if response.fingerprint
        )
        broken = site.estimate(evidence.broken_page_ids)
        return site_failures.is_site_failure(broken, len(site.pages) + added)

    def _should_accept_failure(
        self, evidence: Evidence, before: HeldSiteRow | None, recrawl: Recrawl
    ) -> bool:
        """Return whether what looks like a site failure is to be accepted after all."""
        symptom = evidence.typical_failure.symptom
        if not before or before.recrawl == recrawl.id:
            return self._accepts_all and not symptom.is_fault
        has_network = symptom is not Symptom.NO_ANSWER or recrawl.checked > 0
        has_lasted = site_failures.is_past_grace_period(before.since, time.time())
        if self._accepts_all or (has_network and has_lasted):
            return True
        # A listing shows only what is on the disk, so it cannot say that a removal is intended.
        may_say = is_web(evidence.site.origin) and not symptom.is_fault
        return may_say and self._is_intended(evidence)

    def _is_intended(self, evidence: Evidence) -> bool:
        """Return whether the pages that are left have stopped linking to most broken ones."""
        broken = evidence.broken_page_ids
        doubted = broken.union(response.id for response in evidence.earlier)
        healthy = {page.id for page in evidence.site.pages} - doubted
        if len(healthy) < MIN_HEALTHY_PAGES:
            return False
        reached = reach_of(self._db).depths.keys()
        are_most_unlinked = 2 * len(broken & reached) < len(broken)
        return are_most_unlinked and len(healthy & reached) >= MIN_HEALTHY_PAGES

    def _apply_decisions(self, decisions: list[_Decision], check_only: bool, is_last: bool) -> None:
        db, withheld = self._db, _new_pages_behind_failures(decisions)
        ids = [r.id for decision in decisions for r in decision.accepted if r.id not in withheld]
        for start in range(0, len(ids), ACCEPTED_AT_A_TIME):
            with db.transaction():
                pending.accept(db, ids[start : start + ACCEPTED_AT_A_TIME], check_only)
        with db.transaction():
            sites.set_held(db, [decision.hold for decision in decisions if decision.hold])
            if is_last:
                pending.withdraw_new_pages(db, list(withheld))


def _hold_site(evidence: Evidence, before: HeldSiteRow | None, recrawl: Recrawl) -> _Decision:
    """Accept only the pages of a failed site that still have a text of their own."""
    site, broken, now = evidence.site, evidence.broken_pages, time.time()
    # The page that the broken ones redirect to is a part of the failure, and so is any file.
    targets = {evidence.destinations.get(response.id) for response in broken}
    accepted = [
        response
        for response in evidence.fresh
        if response.id not in evidence.broken
        and response.symptom is not Symptom.DEAD_END
        and response.fingerprint
        and response.url not in targets
    ]
    if not before and len(broken) < site_failures.min_affected_pages(len(site.pages)):
        return _Decision(evidence, accepted)  # the run was stopped too early to tell
    typical = evidence.typical_failure
    hold = HeldSiteRow(
        origin=site.origin,
        seed=site.seed,
        recrawl=before.recrawl if before else recrawl.id,
        since=min(before.since, now) if before else now,
        symptom=typical.symptom,
        example=typical.url,
        detail=typical.detail,
        lost=round(site.estimate(evidence.broken_page_ids)),
        pages=len(site.pages),
    )
    return _Decision(evidence, accepted, hold)


def _new_pages_behind_failures(decisions: list[_Decision]) -> set[int]:
    """Return the ids of the new pages that only a broken page, which is held, leads to.

    Such a page is the notice that a site redirects to, or a page that its parking page links to.
    """
    accepted = {response.id for decision in decisions for response in decision.accepted}
    sources, targets, new_pages = set[int | None](), set[str | None](), []
    for evidence in (decision.evidence for decision in decisions):
        held = evidence.broken_page_ids - accepted
        sources |= held
        targets.update(evidence.destinations.get(id) for id in held)
        new_pages += [r for r in evidence.fresh if not r.is_page and r.symptom.is_text]
    withheld = set()
    for response in sorted(new_pages, key=lambda response: response.id):  # each after its parent
        if response.is_first_visit and (response.parent in sources or response.url in targets):
            withheld.add(response.id)
            sources.add(response.id)
    return withheld
