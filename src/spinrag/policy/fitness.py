"""Whether a page that was read belongs in search."""

from spinrag.model.document import Reading
from spinrag.model.text import one_line
from spinrag.model.verdict import Reason, State, Verdict
from spinrag.policy.directives import Directives
from spinrag.policy.soft_404 import is_soft_404
from spinrag.policy.traps.novelty import Page


def objection_to(
    page: Page, reading: Reading, directives: Directives, may_be_missing: bool = True
) -> Verdict | None:
    if directives.noindex:
        return Verdict(State.FETCHED, Reason.NOINDEX, one_line(directives.noindex))
    if not (page.text or page.title or reading.items):
        return Verdict(State.FETCHED, Reason.EMPTY, reading.remark)
    if may_be_missing and is_soft_404(page):
        return Verdict(State.FETCHED, Reason.SOFT_404, page.title)
    return None
