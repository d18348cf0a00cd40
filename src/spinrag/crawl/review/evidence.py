"""Sorts the pending responses of a site into those that give a page and those that are broken."""

from collections import Counter
from dataclasses import dataclass

from spinrag.crawl.review.sites import ReviewedSite
from spinrag.model.verdict import State
from spinrag.policy.recrawl import site_failures
from spinrag.policy.recrawl.placeholder_pages import (
    PlaceholderCandidate,
    find_placeholders,
    fingerprint_of,
    sketch_of,
)
from spinrag.policy.recrawl.site_failures import PendingAnswer, Symptom
from spinrag.store.db.database import Database
from spinrag.store.read import urls
from spinrag.store.recrawl import pending

_DEAD = (State.FAILED, State.GONE, State.QUEUED, State.REDIRECT)


@dataclass(frozen=True, slots=True)
class Evidence:
    site: ReviewedSite
    fresh: list[PendingAnswer]
    """These are the pending responses that this recrawl got."""
    earlier: list[PendingAnswer]
    placeholders: set[int]
    """These ids are of fresh responses that show, or lead to, the same page as several others."""
    broken: set[int]
    """These ids are of fresh responses that give no page of their own, here or elsewhere."""
    destinations: dict[int, str]
    """This maps the id of each fresh redirect to the URL at which it ends."""

    @property
    def broken_pages(self) -> list[PendingAnswer]:
        return [one for one in self.fresh if one.is_page and one.id in self.broken]

    @property
    def broken_page_ids(self) -> set[int]:
        return {response.id for response in self.broken_pages}

    @property
    def typical_failure(self) -> PendingAnswer:
        """This is the first broken page with the most common symptom."""
        pages = self.broken_pages
        [(symptom, _)] = Counter(response.symptom for response in pages).most_common(1)
        return next(response for response in pages if response.symptom is symptom)


def evidence_of(db: Database, site: ReviewedSite, responses: list[PendingAnswer]) -> Evidence:
    fresh = [response for response in responses if response.is_fresh]
    earlier = [response for response in responses if not response.is_fresh]
    candidates, destinations, moved = {}, {}, set()
    for response in fresh:
        fingerprint, sketch = response.fingerprint, response.sketch
        if response.symptom.is_redirect:
            # A permanent redirect is a move unless it leads to an error. A temporary one has to
            # lead to a new URL, with the text that the page had.
            is_move = response.symptom is Symptom.REDIRECT
            end = pending.destination(db, response.target)
            destinations[response.id] = end.url if end else response.target
            if end and end.content:
                new = urls.document(db, end.content)
                old = urls.document(db, response.old_content) if response.old_content else None
                fingerprint, sketch = fingerprint_of(new), sketch_of(new, old)
                is_move |= end.is_new and (not old or site_failures.is_recognisable(old, new))
            if is_move and not (end and end.state in _DEAD):
                moved.add(response.id)
        replaces = (response.old_content or response.id) if response.is_page else None
        candidates[response.id] = PlaceholderCandidate(fingerprint, sketch, replaces)
    placeholders = find_placeholders(candidates, site_failures.min_affected_pages(len(site.pages)))
    broken = placeholders.union(r.id for r in fresh if not (r.symptom.is_text or r.id in moved))
    return Evidence(site, fresh, earlier, placeholders, broken, destinations)
