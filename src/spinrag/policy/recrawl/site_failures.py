"""Tells a site that has changed from one that has a site-wide failure.

An answer that would remove or replace a page is *pending* until the rest of its site has been
asked. If most of the site is lost at once, the answers are *held back*, and the stored pages stay.

| The answer, while the rest of its site is well | Is accepted                      |
|------------------------------------------------|----------------------------------|
| New text, 404, 410, 401, 451, a login, a move  | at once                          |
| 403, a notice, a temporary redirect, a copy    | if the next recrawl gets it too  |
| 5xx, or no answer                              | when it has lasted for seven days|
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

from spinrag.model.document import Document, Link
from spinrag.model.job import WEAK, Via
from spinrag.model.url import host_of
from spinrag.model.verdict import Reason, State
from spinrag.model.visit import Content, Outcome
from spinrag.policy.politeness.block_detection import has_password_field
from spinrag.policy.recrawl.change_detection import is_missing
from spinrag.policy.recrawl.noise import share_kept, words_of
from spinrag.policy.recrawl.placeholder_pages import TextSketch

MAJORITY_SHARE = 0.6  # of the pages of a site
FEW_PAGES = 3  # fewer are no sign of a site failure, unless the site has no others
MIN_HEALTHY_PAGES = 2  # a front page alone may be a placeholder
GRACE_PERIOD_SECONDS = 7 * 86400  # an outage over a long holiday is shorter
NOTICE_CHARACTERS = 1_000
MINOR_EDIT_SHARE = 0.9  # of its words that a page keeps
REWRITE_SHARE = 0.5

_TEMPORARY_STATUSES = (302, 303, 307)
_UNAVAILABLE_FOR_LEGAL_REASONS = 451
_NOTICE = re.compile(
    r"(?:for|under|undergoing|scheduled|planned) maintenance|maintenance (?:mode|in progress)"
    r"|^\W*(?:site )?(?:maintenance|onderhoud)\W*$|in onderhoud|be (?:right )?back (?:soon|shortly)"
    r"|(?:temporarily|service|currently) (?:unavailable|offline|down)|try again later"
    r"|database (?:error|connection)|internal server error|bad gateway",
    re.IGNORECASE | re.MULTILINE,
)
"""This only delays a single page by one recrawl. A notice on many pages is found without words."""


class Symptom(StrEnum):
    """What is suspicious about a pending answer. The values are stored."""

    REPLACED = "replaced"  # another text, or a page where there was none
    DEAD_END = "dead-end"  # another text, without the links that the page had
    NOTICE = "notice"  # a blank, a notice of maintenance, a login form, or a file
    MISSING = "missing"
    LOCKED = "locked"  # it is no longer for everyone
    REFUSED = "refused"
    REDIRECT = "redirect"
    TEMPORARY_REDIRECT = "temporary-redirect"
    ERROR = "error"
    NO_ANSWER = "no-answer"

    @property
    def is_fault(self) -> bool:
        """Whether the server failed, which says nothing about the page itself."""
        return self in (Symptom.ERROR, Symptom.NO_ANSWER)

    @property
    def is_redirect(self) -> bool:
        return self in (Symptom.REDIRECT, Symptom.TEMPORARY_REDIRECT)

    @property
    def is_text(self) -> bool:
        return self in (Symptom.REPLACED, Symptom.DEAD_END)


@dataclass(frozen=True, slots=True)
class PendingAnswer:
    """An answer that is not applied until the rest of its site has been fetched."""

    symptom: Symptom
    sketch: TextSketch | None
    id: int
    url: str
    seed: int
    parent: int | None
    depth: int
    is_page: bool
    """Whether the URL holds a page, which would be lost. Only those count as part of a site."""
    is_first_visit: bool
    is_fresh: bool
    """Whether this recrawl got the answer, rather than an earlier one."""
    recrawls: int
    since: float
    fingerprint: str
    old_content: bytes | None
    detail: str
    target: str
    """Where it redirects to, if it does."""


def is_majority(part: float, whole: float) -> bool:
    return part > 0 and part >= MAJORITY_SHARE * whole


def min_affected_pages(pages: int) -> int:
    """Return how many pages of a site must show one thing before that is taken for a sign."""
    return min(FEW_PAGES, max(pages, 2))


def is_site_failure(lost: float, pages: int) -> bool:
    """Return whether so many of the pages of a site are too many to lose at once."""
    return is_majority(lost, pages) and lost >= min_affected_pages(pages)


def is_past_grace_period(since: float, now: float) -> bool:
    return now - since >= GRACE_PERIOD_SECONDS


def symptom_of_failure(outcome: Outcome, was_credentialed: bool) -> Symptom | None:
    """Return the symptom of an outcome that is no page. Return None if it is one."""
    verdict, visit = outcome.verdict, outcome.visit
    status = visit and visit.status
    if is_missing(verdict):
        return Symptom.MISSING
    if not (visit and status):
        return Symptom.REFUSED if visit and outcome.due is None else Symptom.NO_ANSWER
    if verdict.reason is Reason.LOGIN or status == _UNAVAILABLE_FOR_LEGAL_REASONS:
        return Symptom.REFUSED if was_credentialed else Symptom.LOCKED  # a session may expire
    if verdict.state in (State.FAILED, State.QUEUED):
        may_be_temporary = outcome.due is not None and verdict.reason is not Reason.BLOCKED
        return Symptom.ERROR if may_be_temporary else Symptom.REFUSED
    if verdict.state is State.REDIRECT:
        return Symptom.TEMPORARY_REDIRECT if status in _TEMPORARY_STATUSES else Symptom.REDIRECT
    is_blank = verdict.reason is Reason.EMPTY or (
        verdict.reason is Reason.COPIED and not visit.size
    )
    return Symptom.NOTICE if is_blank else None


def symptom_of_text(
    url: str, old: Content, old_links: Iterable[Link], new: Content, new_links: Iterable[Link]
) -> Symptom | None:
    """Return the symptom of a new text. Return None for a minor edit, which need not wait."""
    before, after = old.document, new.document
    kept = share_kept(words_of(before.whole_text), words_of(after.whole_text))
    if kept >= MINOR_EDIT_SHARE and before.whole_title == after.whole_title:
        return None
    if kept < REWRITE_SHARE and _is_notice(new) and not _is_notice(old):
        return Symptom.NOTICE
    if _has_internal_links(url, old_links) and not _has_internal_links(url, new_links):
        return Symptom.DEAD_END
    return Symptom.REPLACED


def is_recognisable(old: Document, new: Document) -> bool:
    """Return whether `new` is the page that `old` was, perhaps with edits."""
    kept = share_kept(words_of(old.whole_text), words_of(new.whole_text))
    return old.whole_title == new.whole_title and kept >= REWRITE_SHARE


def _is_notice(content: Content) -> bool:
    page = content.document
    return len(page.whole_text) < NOTICE_CHARACTERS and bool(
        _NOTICE.search(page.title_and_text) or has_password_field(content.source)
    )


def _has_internal_links(url: str, links: Iterable[Link]) -> bool:
    followed = (link.url for link in links if link.via not in (*WEAK, Via.CANONICAL))
    return any(target != url and host_of(target) == host_of(url) for target in followed)


def should_accept(answer: PendingAnswer, is_loss: bool, now: float, has_network: bool) -> bool:
    """Return whether to accept an answer of a site that is otherwise well.

    `has_network` says that some server has answered, so that silence is not our own fault.
    """
    if answer.symptom.is_fault:
        is_server_fault = has_network or answer.symptom is Symptom.ERROR
        return is_server_fault and is_past_grace_period(answer.since, now)
    is_definite = answer.symptom in (Symptom.MISSING, Symptom.LOCKED, Symptom.REDIRECT)
    return is_definite or not is_loss or answer.recrawls > 1
