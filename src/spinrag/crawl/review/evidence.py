"""What one recrawl has seen of a site: which of its pending answers are losses."""

from collections import Counter
from dataclasses import dataclass

from spinrag.crawl.review.sites import Site
from spinrag.model.verdict import State
from spinrag.policy import accidents
from spinrag.policy.accidents import Pending, Symptom
from spinrag.policy.stand_ins import Candidate, fingerprint_of, sketch_of, stand_ins
from spinrag.store import catalog, pending
from spinrag.store.database import Database

_DEAD = (State.FAILED, State.GONE, State.QUEUED, State.REDIRECT)


@dataclass(frozen=True, slots=True)
class Evidence:
    site: Site
    fresh: list[Pending]
    """The pending answers that this recrawl got."""
    earlier: list[Pending]
    stand_ins: set[int]
    """The ids of the fresh answers that show, or lead to, what several others do."""
    losses: set[int]
    """The ids of the fresh answers that give no page of their own, here or elsewhere."""
    destinations: dict[int, str]
    """By the id of a fresh redirect, the URL at which it ends."""

    @property
    def lost_pages(self) -> list[Pending]:
        return [answer for answer in self.fresh if answer.is_page and answer.id in self.losses]

    @property
    def typical_loss(self) -> Pending:
        """The first lost page with the commonest symptom."""
        lost = self.lost_pages
        [(symptom, _)] = Counter(answer.symptom for answer in lost).most_common(1)
        return next(answer for answer in lost if answer.symptom is symptom)


def evidence_of(db: Database, site: Site, answers: list[Pending]) -> Evidence:
    fresh = [answer for answer in answers if answer.is_fresh]
    candidates, destinations, moved = {}, {}, set()
    for answer in fresh:
        replaces = (answer.old_content or answer.id) if answer.is_page else None
        candidates[answer.id] = Candidate(answer.fingerprint, answer.sketch, replaces)
        if not answer.symptom.is_redirect:
            continue
        # A permanent redirect is a move unless it leads to an error. A temporary one has to lead
        # to a new URL, with the text that the page had.
        end, is_move = pending.destination(db, answer.detail), answer.symptom is Symptom.REDIRECT
        destinations[answer.id] = end.url if end else answer.detail
        if end and end.content:
            new = catalog.document(db, end.content)
            old = catalog.document(db, answer.old_content) if answer.old_content else None
            candidates[answer.id] = Candidate(fingerprint_of(new), sketch_of(new, old), replaces)
            is_move |= end.is_new and (not old or accidents.is_recognisable(old, new))
        if is_move and not (end and end.state in _DEAD):
            moved.add(answer.id)
    shared = stand_ins(candidates, accidents.fewest_of(len(site.pages)))
    losses = shared.union(a.id for a in fresh if not (a.symptom.is_text or a.id in moved))
    earlier = [answer for answer in answers if not answer.is_fresh]
    return Evidence(site, fresh, earlier, shared, losses, destinations)
