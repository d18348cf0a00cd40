"""Decides which of the accepted differences are reported in `changes`.

The pages are stored by now, whatever comes of this. `policy/recrawl/noise.py` says what noise is.
"""

import time
from collections import defaultdict
from typing import NamedTuple

from spinrag.crawl.review.redundant import findings_awaiting_entries, redundant_findings
from spinrag.crawl.review.sites import ReviewedSite, ReviewedSites
from spinrag.model.change import ChangeKind, FindingStatus
from spinrag.model.url import origin_of
from spinrag.policy.recrawl.noise import SECOND_REQUEST_SECONDS, Edit, real_edits
from spinrag.policy.recrawl.site_failures import FEW_PAGES, is_majority
from spinrag.store.db.database import Database
from spinrag.store.frontier import queue
from spinrag.store.recrawl import changes, outbox, runs, sites
from spinrag.store.recrawl.changes import UnreviewedFinding
from spinrag.store.recrawl.runs import Recrawl
from spinrag.store.write.duplicates import copy_keys


class _Noise(NamedTuple):
    """This is what the findings of one origin have in common."""

    keys: set[str]
    """These are the keys of the edits that are noise."""
    unsure: list[ReviewedSite]
    """On these sites, the pages that were due share an edit, but the other pages may not."""


class Reporting:
    """Marks each accepted difference as reported, as repeated or as noise."""

    def __init__(self, db: Database, sites: ReviewedSites) -> None:
        self._db = db
        self._sites = sites

    def queue_followups(self, recrawl: Recrawl) -> bool:
        """Queue a sample of other pages, or else second requests. Return whether any was."""
        db, has_queued = self._db, False
        for origin, found in self._by_origin().items():
            noise = self._noise_in(origin, found, recrawl)
            if sum(map(self._sites.queue_sample, noise.unsure)):
                has_queued = True
                continue
            unexplained = [
                finding.url_id
                for finding in found
                if (edits := real_edits(finding.edits, noise.keys))
                and all(edit.is_volatile is None for edit in edits)
                and finding.url_id
            ]
            with db.transaction():
                soon = time.time() + SECOND_REQUEST_SECONDS
                has_queued |= runs.queue_unconditional(db, unexplained, soon)
        return has_queued

    def publish(self, recrawl: Recrawl) -> None:
        db, redundant = self._db, redundant_findings(self._db)
        will_resume = not recrawl.ended and queue.has_work(db)
        postponed = findings_awaiting_entries(db) if will_resume else set()
        for origin, of_origin in self._by_origin().items():
            noisy = self._noise_in(origin, of_origin, recrawl).keys
            found = [one for one in of_origin if one.id not in postponed]
            statuses = [(one.id, self._status_of(one, noisy, redundant)) for one in found]
            edits = (edit for one in found for edit in one.edits if not edit.is_volatile)
            shared = [edit.text for edit in edits if edit.text in noisy]
            with db.transaction():
                changes.set_statuses(db, statuses)
                outbox.add(db, [one.id for one in found])
                if shared:
                    sites.add_template_edits(db, origin, shared)

    def _status_of(
        self, finding: UnreviewedFinding, noisy: set[str], redundant: set[int]
    ) -> FindingStatus:
        edits = real_edits(finding.edits, noisy)
        if finding.id in redundant or (finding.edits and not edits):
            return FindingStatus.NOISE
        checked = changes.edits_found_by_check(self._db, finding)
        is_known = checked is not None and _texts(edits) <= _texts(checked)
        return FindingStatus.REPEATED if is_known else FindingStatus.REPORTED

    def _by_origin(self) -> dict[str, list[UnreviewedFinding]]:
        grouped = defaultdict[str, list[UnreviewedFinding]](list)
        for finding in changes.unreviewed(self._db):
            grouped[origin_of(finding.url)].append(finding)
        return grouped

    def _noise_in(self, origin: str, found: list[UnreviewedFinding], recrawl: Recrawl) -> _Noise:
        edited = {one.url_id: one for one in found if one.edits and one.url_id}
        noise = _Noise(set(sites.template_edits(self._db, origin) if edited else ()), [])
        # A page that draws from a few quotations may happen to show the same one twice.
        noise.keys.update(e.value for one in found for e in one.edits if e.is_volatile and e.value)
        if len(edited) < 2:
            return noise
        added = {one.url_id for one in found if one.kind is ChangeKind.ADDED}
        gone = sum(one.kind is ChangeKind.GONE and one.old is not None for one in found)
        for site in self._sites.of_origin(origin, recrawl.id).values():
            pages = [page for page in site.pages if page.has_text and page.id not in added]
            fetched = sum(page.is_done for page in pages)
            pages_by_key = defaultdict[str, set[int]](set)
            for page in pages:
                for edit in edited[page.id].edits if page.id in edited else ():
                    for key in edit.keys:
                        pages_by_key[key].add(page.id)
            common = [
                (key, ids)
                for key, ids in pages_by_key.items()
                if len(ids) > 1 and is_majority(len(ids), fetched)
            ]
            if common:
                noise.unsure.append(site)
            for key, ids in common:
                distinct = len(set(copy_keys(self._db, list(ids)).values()))  # copies count once
                if distinct >= FEW_PAGES and is_majority(site.estimate(ids), len(pages) + gone):
                    noise.keys.add(key)
        return noise


def _texts(edits: list[Edit]) -> set[str]:
    return {edit.text for edit in edits}
