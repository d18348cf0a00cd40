"""What a second visit says of a page: that it changed, that it is gone, or nothing at all."""

import re
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from spinrag.model.document import Document
from spinrag.model.job import Answer
from spinrag.model.verdict import Reason, State, Verdict
from spinrag.model.visit import Outcome

PATIENCE_SECONDS = 7 * 86400  # with a page that is blank, or "temporarily" somewhere else
DAY_SECONDS = 86400

NOT_MODIFIED = Verdict(State.FETCHED, detail="not modified")
"""Never stored: it stands for whatever is."""

_MISSING = (Reason.NOT_FOUND, Reason.SOFT_404)
_TEMPORARY = (302, 303, 307)
_STAMP = re.compile(
    r"\b(?:(?:generated|rendered|served|cached|retrieved|loaded|processed) (?:on|at|in|by)"
    r"|(?:page )?(?:generation|render|load|execution|server|current|local) time|all times are"
    r"|it is currently|time now|(?:request|trace|ray|correlation|session)[ _-]?id"
    r"|nonce|csrf[\w -]{0,7}|you are visitor|visitor (?:number|count)|page views)\b.{0,100}",
    re.IGNORECASE,
)
"""How a server speaks of this one response, and not of its subject."""
_FIGURE = re.compile(r"(?<!\S)\S*\d\S*")


def is_same(old: Document, new: Document) -> bool:
    """Whether two versions say the same to a reader."""
    if (old.title, old.description) != (new.title, new.description):
        return False
    return old.text == new.text or _unstamped(old.text) == _unstamped(new.text)


def _unstamped(text: str) -> str:
    return _STAMP.sub(lambda stamp: _FIGURE.sub("0", stamp[0]), text)


def is_present(verdict: Verdict) -> bool:
    """Whether there is a page or a file that could go."""
    has_text = verdict.state in (State.INDEXED, State.DUPLICATE)
    return has_text or verdict.reason in (Reason.LINKS_ONLY, Reason.COPIED)


def is_missing(verdict: Verdict) -> bool:
    return verdict.reason in _MISSING


def is_inconclusive(outcome: Outcome, before: Verdict, unseen_for: float) -> bool:
    """Whether `outcome` may come of a passing fault, and so says nothing about the page."""
    verdict, visit = outcome.verdict, outcome.visit
    if is_missing(verdict) or verdict.reason is Reason.ROBOTS:
        return False
    if visit is None or verdict.state in (State.QUEUED, State.FAILED):
        return True
    is_doubtful = verdict.reason is Reason.EMPTY or visit.status in _TEMPORARY
    return is_doubtful and is_present(before) and unseen_for < PATIENCE_SECONDS


def time_of(date: str) -> float | None:
    """As sitemaps and feeds write one."""
    for parse in (datetime.fromisoformat, parsedate_to_datetime):
        try:
            moment = parse(date.strip())
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
        except (ValueError, OverflowError):
            continue
    return None


def telling_date(last: Answer) -> str:
    """Last-Modified counts seconds, so it hides a second change in the second of our visit."""
    modified = time_of(last.last_modified)
    return "" if modified and 0 <= last.at - modified < 1 else last.last_modified


def is_same_time(old: float | None, new: float | None) -> bool:
    """Of a listing, which after half a year gives only the day."""
    return old == new or (old is not None and new == old - old % DAY_SECONDS)
