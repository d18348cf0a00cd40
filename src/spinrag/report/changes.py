"""The pages that recrawls found added, changed or gone."""

import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from spinrag.model import values
from spinrag.model.dates import iso
from spinrag.model.errors import UsageError
from spinrag.model.text import one_line
from spinrag.report.diff import diff
from spinrag.store import catalog, findings, recrawls
from spinrag.store.database import Database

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
    offset: int = 0,
) -> Changes:
    start = 0 if since is None else _time_of(since)
    with db.snapshot():
        if not (latest := recrawls.latest(db)):
            return Changes((), 0, None, False)
        choice = findings.Choice(latest.id if since is None else 0, latest.id, start)
        found = findings.newest(db, choice, limit and min(limit, MAX_COUNT), min(offset, MAX_COUNT))
        return Changes(
            tuple(_change(db, finding) for finding in found),
            findings.count(db, choice),
            iso(latest.started),
            bool(latest.check_only),
        )


def _change(db: Database, finding: findings.Finding) -> Change:
    old, new = (catalog.document(db, d) if d else None for d in (finding.old, finding.new))
    title = (page.title if (page := new or old) else "") or finding.name or ""
    return Change(
        *(finding.id, finding.url, finding.kind, one_line(title), iso(finding.at)),
        *(one_line(finding.detail.removesuffix(": ")), diff(old, new)),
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
