"""What one recrawl has seen of a site: which of its pending answers are losses."""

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
    """The pending answers that this recrawl got."""
    earlier: list[PendingAnswer]
    stand_ins: set[int]
    """The ids of the fresh answers that show, or lead to, what several others do."""
    losses: set[int]
    """The ids of the fresh answers that give no page of their own, here or elsewhere."""
    destinations: dict[int, str]
    """By the id of a fresh redirect, the URL at which it ends."""

    @property
    def lost_pages(self) -> list[PendingAnswer]:
        return [answer for answer in self.fresh if answer.is_page and answer.id in self.losses]

    @property
    def typical_loss(self) -> PendingAnswer:
        """The first lost page with the commonest symptom."""
        lost = self.lost_pages
        [(symptom, _)] = Counter(answer.symptom for answer in lost).most_common(1)
        return next(answer for answer in lost if answer.symptom is symptom)


def evidence_of(db: Database, site: ReviewedSite, answers: list[PendingAnswer]) -> Evidence:
    fresh = [answer for answer in answers if answer.is_fresh]
    candidates, destinations, moved = {}, {}, set()
    for answer in fresh:
        replaces = (answer.old_content or answer.id) if answer.is_page else None
        candidates[answer.id] = PlaceholderCandidate(answer.fingerprint, answer.sketch, replaces)
        if not answer.symptom.is_redirect:
            continue
        # A permanent redirect is a move unless it leads to an error. A temporary one has to lead
        # to a new URL, with the text that the page had.
        end, is_move = pending.destination(db, answer.target), answer.symptom is Symptom.REDIRECT
        destinations[answer.id] = end.url if end else answer.target
        if end and end.content:
            new = urls.document(db, end.content)
            old = urls.document(db, answer.old_content) if answer.old_content else None
            candidates[answer.id] = PlaceholderCandidate(
                fingerprint_of(new), sketch_of(new, old), replaces
            )
            is_move |= end.is_new and (not old or site_failures.is_recognisable(old, new))
        if is_move and not (end and end.state in _DEAD):
            moved.add(answer.id)
    shared = find_placeholders(candidates, site_failures.min_affected_pages(len(site.pages)))
    losses = shared.union(a.id for a in fresh if not (a.symptom.is_text or a.id in moved))
    earlier = [answer for answer in answers if not answer.is_fresh]
    return Evidence(site, fresh, earlier, shared, losses, destinations)
