"""The versions of a page, and which copy stands for a URL at a given time."""

import time
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import groupby

from spinrag.model.url import Base, is_web
from spinrag.store.archive import captures, versions
from spinrag.store.archive.captures import Capture
from spinrag.store.archive.versions import StoredSource
from spinrag.store.db.database import Database
from spinrag.store.read import urls

MAX_HOPS = 20  # as in browsers

Kept = Capture | StoredSource


@dataclass(frozen=True, slots=True)
class Version:
    at: str
    """When it was first fetched."""
    content_type: str
    size: int
    archived: bool
    """If not, the store has its source alone, without images or styles."""
    truncated: bool


def versions_of(db: Database, url: str) -> tuple[Version, ...]:
    """The newest first. A page that goes back to what it was has one more."""
    bodies = [kept for kept in _history(db, url) if not _is_redirect(kept)]
    runs = groupby(bodies, key=lambda kept: kept.digest)
    return tuple(version_of(next(run)) for _, run in runs)[::-1]


def version_of(kept: Kept) -> Version:
    is_archived = isinstance(kept, Capture)
    is_cut = isinstance(kept, Capture) and bool(kept.truncated)
    return Version(stamp(kept.at), kept.media_type, kept.size, is_archived, is_cut)


def stamp(at: float) -> str:
    """Exact enough to tell any two versions apart."""
    return datetime.fromtimestamp(at, UTC).isoformat(timespec="microseconds")


def nearest(db: Database, url: str, at: float) -> Kept | None:
    """The copy nearest in time, at the end of any redirects."""
    followed: set[Kept] = set()
    for _ in range(MAX_HOPS):
        # A redirect may come back to its URL with a cookie, and only then get the page.
        left = [kept for kept in _with_confirmations(db, url) if kept not in followed]
        kept = _nearest_of(left, at)
        if isinstance(kept, Capture) and _is_redirect(kept):
            followed.add(kept)
            with captures.opened(db, kept) as copy:
                url = Base(url).resolve(copy.headers.get("location")) or url
        elif kept:
            return kept
        elif (entry := urls.by_url(db, url)) and entry.verdict.state == "redirect":
            url = entry.verdict.detail
        else:
            break
    return None


def _nearest_of(copies: list[Kept], at: float) -> Kept | None:
    """A copy that is dated in the future counts as made now, unless `at` is in the future too."""
    now = time.time()
    if at > now:
        return min(copies, key=lambda kept: abs(kept.at - at), default=None)
    return min(
        copies, key=lambda kept: (abs(min(kept.at, now) - at), -max(kept.at, now)), default=None
    )


def _history(db: Database, url: str) -> list[Kept]:
    # What was read from FTP or Gopher is shown as the store has it.
    if not is_web(url) and (sources := versions.sources(db, url, also_archived=True)):
        return [*sources]
    both: list[Kept] = [*versions.sources(db, url), *versions.answers(db, url)]
    return sorted(both, key=lambda kept: kept.at)


def _with_confirmations(db: Database, url: str) -> list[Kept]:
    """An answer of "not modified" counts as one more copy of the body before it."""
    history = _history(db, url)
    bodies = [kept for kept in reversed(history) if not _is_redirect(kept)]
    for at in versions.confirmations(db, url):
        if before := next((kept for kept in bodies if kept.at < at), None):
            history.append(replace(before, at=at))
    return history


def _is_redirect(kept: Kept) -> bool:
    return isinstance(kept, Capture) and kept.status >= 300
