"""What one recrawl has seen of a site: which of its pending answers are losses."""

from collections import Counter
from dataclasses import dataclass, replace

from spinrag.crawl.review.sites import Site
from spinrag.model.verdict import State
from spinrag.policy import accidents
from spinrag.policy.accidents import Pending, Symptom
from spinrag.store import catalog, pending
from spinrag.store.database import Database

_DEAD = (State.FAILED, State.GONE, State.QUEUED, State.REDIRECT)


@dataclass(frozen=True, slots=True)
class Evidence:
    site: Site
    fresh: list[Pending]
    """The pending answers that this recrawl got."""
    earlier: list[Pending]
    shared: set[str]
    """The fingerprints of the pages that stand in the place of several others."""
    losses: set[int]
    """The ids of the fresh answers that give no page of their own, here or elsewhere."""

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
    fresh, moved = [], set[int]()
    for answer in answers:
        if answer.is_fresh and answer.symptom.is_redirect:
            answer, has_moved = _followed(db, answer)
            moved.update([answer.id] if has_moved else ())
        fresh += [answer] if answer.is_fresh else []
    shared = accidents.shared_fingerprints(fresh, len(site.pages))
    losses = {
        answer.id
        for answer in fresh
        if answer.fingerprint in shared or not (answer.symptom.is_text or answer.id in moved)
    }
    earlier = [answer for answer in answers if not answer.is_fresh]
    return Evidence(site, fresh, earlier, shared, losses)


def _followed(db: Database, answer: Pending) -> tuple[Pending, bool]:
    """Return a redirect with the fingerprint of the page that it leads to, and if it is a move.

    A permanent redirect is one unless it leads to an error. A temporary one has to lead to a
    new URL, with the text that the page had.
    """
    end, is_permanent = pending.destination(db, answer.detail), answer.symptom is Symptom.REDIRECT
    if not (end and end.content):
        return answer, is_permanent and not (end and end.state in _DEAD)
    new = catalog.document(db, end.content)
    old = catalog.document(db, answer.old_content) if answer.old_content else None
    has_moved = is_permanent or (end.is_new and (not old or accidents.is_recognisable(old, new)))
    return replace(answer, fingerprint=accidents.fingerprint_of(new, old)), has_moved
