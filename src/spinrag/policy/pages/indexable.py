"""Decides whether a fetched page belongs in the search index."""

from spinrag.model.document import ParseResult
from spinrag.model.text import one_line
from spinrag.model.verdict import Reason, State, Verdict
from spinrag.policy.pages.soft_404 import is_soft_404
from spinrag.policy.robots.meta_tags import RobotsMeta
from spinrag.policy.traps.novelty import PageSample


def why_not_indexable(
    page: PageSample, parsed: ParseResult, directives: RobotsMeta, may_be_missing: bool = True
) -> Verdict | None:
    if directives.noindex:
        return Verdict(State.FETCHED, Reason.NOINDEX, one_line(directives.noindex))
    if not (page.text or page.title or parsed.items):
        return Verdict(State.FETCHED, Reason.EMPTY, parsed.remark)
    if may_be_missing and is_soft_404(page):
        return Verdict(State.FETCHED, Reason.SOFT_404, page.title)
    return None
