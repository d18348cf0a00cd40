"""The pages that recrawls found added, changed or gone."""

import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

from spinrag.model import values
from spinrag.model.errors import UsageError
from spinrag.model.text import one_line
from spinrag.policy.directives import directives_for
from spinrag.report.diff import diff
from spinrag.store import catalog, findings, recrawls, settings
from spinrag.store.database import Database
from spinrag.store.destinations import snapshot

MAX_COUNT = 2**62  # SQLite's integers end soon after


@dataclass(frozen=True, slots=True)
class Change:
    id: int
    url: str
    kind: str
    """added, changed or gone."""
    title: str
    at: str
    detail: str
    """Why it is gone, or how the size or date of a file changed."""
    diff: str


@dataclass(frozen=True, slots=True)
class Changes:
    changes: tuple[Change, ...]
    """Newest first."""
    total: int
    recrawled_at: str | None
    """When the latest recrawl began, if there was one."""
    check_only: bool


def changes(
    db: Database,
    since: str | datetime | None,
    limit: int | None,
    public: bool = False,
    offset: int = 0,
) -> Changes:
    start = 0 if since is None else _time_of(since)
    with snapshot(db):
        if not (latest := recrawls.latest(db)):
            return Changes((), 0, None, False)
        choice = findings.Choice(latest.id if since is None else 0, latest.id, start, public)
        robot = settings.load_options(db).robot_name if public else None
        found = findings.newest(db, choice, limit and min(limit, MAX_COUNT), min(offset, MAX_COUNT))
        return Changes(
            tuple(_change(db, finding, robot) for finding in found),
            findings.count(db, choice),
            _iso(latest.started),
            bool(latest.check_only),
        )


def _change(db: Database, finding: findings.Finding, robot: str | None) -> Change:
    """With the name of a `robot`, it quotes only what the page lets that robot show to anybody."""
    old, new = (catalog.document(db, d) if d else None for d in (finding.old, finding.new))
    title = (page.title if (page := new or old) else "") or finding.name or ""
    detail, may_quote = finding.detail.removesuffix(": "), True
    if robot:
        tags = directives_for(robot, new.meta if new else (), (), finding.at)
        is_limited = finding.limits_snippets or tags.snippet_limit is not None
        may_quote = bool(new) and not (finding.is_withdrawn or is_limited)
        title = "" if finding.is_withdrawn else title
        detail = detail.partition(":")[0] if finding.kind == "gone" else detail
    return Change(
        *(finding.id, finding.url, finding.kind, one_line(title), _iso(finding.at)),
        *(one_line(detail), diff(old, new) if may_quote else ""),
    )


def _time_of(since: str | datetime) -> float:
    """A time without a zone is local, as it is to Python."""
    with suppress(ValueError, OverflowError, OSError):
        if isinstance(since, datetime):
            return since.timestamp()
        text = str(since).strip().upper()
        with suppress(ValueError):
            return datetime.fromisoformat(text).timestamp()
        ago = text.removesuffix("AGO").strip()
        if ago == "0" or ago[-1:].isalpha():  # a bare number could as well be a year
            return time.time() - values.seconds(ago)
    raise UsageError(
        "--since wants a date such as 2026-01-31, a date and time such as 2026-01-31T09:00,"
        f" or a time ago such as 12h or 7d, not {one_line(str(since), 80)!r}"
    )


def _iso(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).isoformat(timespec="seconds")
