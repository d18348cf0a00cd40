"""What a second visit says of a page: that it changed, that it is gone, or nothing at all."""

import re

from spinrag.model.dates import time_of
from spinrag.model.document import Document
from spinrag.model.job import Answer
from spinrag.model.verdict import Reason, State, Verdict
from spinrag.model.visit import Outcome, Visit
from spinrag.policy.walls import has_password_field

PATIENCE_SECONDS = 7 * 86400  # with a doubtful answer
CROWD = 3  # different pages that turn into one text
NOTICE_CHARACTERS = 1_000
DAY_SECONDS = 86400

NOT_MODIFIED = Verdict(State.FETCHED, detail="not modified")
"""Never stored: it stands for whatever is."""

_MISSING = (Reason.NOT_FOUND, Reason.SOFT_404)
_COPIED = (Reason.COPIED, Reason.TOO_LARGE)
_TEMPORARY = (302, 303, 307)
_STAMP = re.compile(
    r"""(?=[a-z]) \b (?:
        (?P<clock> (?:generat|render|serv|cach|retriev|load|process|refresh|updat)ed
                 | built | time | currently | now )
        \b [\w\s,:/+-]{0,40}?
        (?: \d\d?:\d\d:\d\d(?:\.\d+)?Z? | \b\d{10}(?:\.\d+)?\b | \b0\.\d{2,} | \b\d[\d.]*\ ?ms\b )
      | (?P<token> (?:request|trace|ray|correlation|session)[\ _-]?id | nonce
                 | csrf(?:[\ _-]?token)?)
        [\s:=\#]+ (?: [\da-f-]{8,} | (?=[\w+/=-]*\d)[\w+/=-]{4,} )
      | (?P<counter> you\ are\ visitor | visitor\ (?:number|count) | page\ views ) [\s:\#]+ [\d,.]+
    )""",
    re.IGNORECASE | re.VERBOSE,
)
"""How a server speaks of this one response, and not of its subject."""
_NOTICE = re.compile(
    r"(?:for|under|undergoing|scheduled|planned) maintenance|maintenance (?:mode|in progress)"
    r"|^\W*(?:site )?(?:maintenance|onderhoud)\W*$|in onderhoud|be (?:right )?back (?:soon|shortly)"
    r"|(?:temporarily|service|currently) (?:unavailable|offline|down)|try again later"
    r"|database (?:error|connection)|internal server error|bad gateway",
    re.IGNORECASE | re.MULTILINE,
)


def is_same(old: Document, new: Document) -> bool:
    """Whether two versions say the same to a reader."""
    if (old.title, old.description) != (new.title, new.description):
        return False
    return old.text == new.text or _unstamped(old.text) == _unstamped(new.text)


def _unstamped(text: str) -> str:
    return _STAMP.sub(r"\g<clock>\g<token>\g<counter>", text)


def is_present(verdict: Verdict) -> bool:
    """Whether there is a page or a file that could go."""
    has_text = verdict.state in (State.INDEXED, State.DUPLICATE)
    is_copied = verdict.state is State.FETCHED and verdict.reason in _COPIED
    return has_text or is_copied or verdict.reason is Reason.LINKS_ONLY


def is_missing(verdict: Verdict) -> bool:
    return verdict.reason in _MISSING


def is_fault(outcome: Outcome, before: Verdict) -> bool:
    """Whether `outcome` says nothing about the page."""
    verdict = outcome.verdict
    if is_missing(verdict) or verdict.reason is Reason.ROBOTS:
        return False
    has_outgrown = verdict.reason is Reason.TOO_LARGE and before.state is State.INDEXED
    return not outcome.visit or has_outgrown or verdict.state in (State.QUEUED, State.FAILED)


def is_evasive(verdict: Verdict, visit: Visit) -> bool:
    """Whether it is blank, or "temporarily" somewhere else."""
    is_blank = verdict.reason is Reason.EMPTY or (
        verdict.reason is Reason.COPIED and not visit.size
    )
    return is_blank or visit.status in _TEMPORARY


def may_be_a_notice(page: Document) -> bool:
    return len(page.text) < NOTICE_CHARACTERS


def is_notice(page: Document, source: bytes) -> bool:
    """Whether it reads as a notice of maintenance, or asks for a login."""
    is_telling = _NOTICE.search(f"{page.title}\n{page.text}") or has_password_field(source)
    return may_be_a_notice(page) and bool(is_telling)


def telling_date(last: Answer) -> str:
    """Last-Modified counts seconds, so it hides a second change in the second of our visit."""
    modified = time_of(last.last_modified)
    return "" if modified and 0 <= last.at - modified < 1 else last.last_modified


def is_same_time(old: float | None, new: float | None) -> bool:
    """Of a listing, which after half a year gives only the day."""
    return old == new or (old is not None and new == old - old % DAY_SECONDS)
