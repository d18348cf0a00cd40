"""List the versions of a page, and find the copy of a URL that is nearest to a given time."""

import time
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import groupby

from spinrag.model.url import UrlResolver, is_web
from spinrag.store.archive import captures, versions
from spinrag.store.archive.captures import Capture
from spinrag.store.archive.versions import StoredSource
from spinrag.store.db.database import Database
from spinrag.store.read import urls

MAX_HOPS = 20  # as in browsers

StoredCopy = Capture | StoredSource


@dataclass(frozen=True, slots=True)
class Version:
    """One version of a page. `at` is the time at which it was first fetched."""

    at: str
    content_type: str
    size: int
    archived: bool
    """If false, the store has only the page's source, without images or style sheets."""
    truncated: bool


def versions_of(db: Database, url: str) -> tuple[Version, ...]:
    """Return the versions, newest first. A return to earlier content counts as a new version."""
    bodies = [copy for copy in _history(db, url) if not _is_redirect(copy)]
    runs = groupby(bodies, key=lambda copy: copy.digest)
    return tuple(_to_version(next(run)) for _, run in runs)[::-1]


def _to_version(copy: StoredCopy) -> Version:
    is_archived = isinstance(copy, Capture)
    is_truncated = isinstance(copy, Capture) and bool(copy.truncated)
    return Version(format_timestamp(copy.at), copy.media_type, copy.size, is_archived, is_truncated)


def format_timestamp(at: float) -> str:
    """Format a time precisely enough to tell any two versions apart."""
    return datetime.fromtimestamp(at, UTC).isoformat(timespec="microseconds")


def find_nearest_copy(db: Database, url: str, at: float) -> StoredCopy | None:
    """Return the copy that is nearest in time to `at`, after following any redirects."""
    followed: set[StoredCopy] = set()
    for _ in range(MAX_HOPS):
        # A redirect may come back to its URL with a cookie, and only then get the page.
        left = [copy for copy in _with_confirmations(db, url) if copy not in followed]
        copy = _nearest_of(left, at)
        if isinstance(copy, Capture) and _is_redirect(copy):
            followed.add(copy)
            with captures.open_capture(db, copy) as response:
                url = UrlResolver(url).resolve(response.headers.get("location")) or url
        elif copy:
            return copy
        elif (entry := urls.by_url(db, url)) and entry.verdict.state == "redirect":
            url = entry.verdict.subject
        else:
            break
    return None


def _nearest_of(copies: list[StoredCopy], at: float) -> StoredCopy | None:
    """A copy that is dated in the future counts as made now, unless `at` is in the future too."""
    now = time.time()
    if at > now:
        return min(copies, key=lambda copy: abs(copy.at - at), default=None)
    return min(
        copies, key=lambda copy: (abs(min(copy.at, now) - at), -max(copy.at, now)), default=None
    )


def _history(db: Database, url: str) -> list[StoredCopy]:
    # What was read from FTP or Gopher is shown as the store has it.
    if not is_web(url) and (sources := versions.sources(db, url, also_archived=True)):
        return [*sources]
    both: list[StoredCopy] = [*versions.sources(db, url), *versions.viewable_captures(db, url)]
    return sorted(both, key=lambda copy: copy.at)


def _with_confirmations(db: Database, url: str) -> list[StoredCopy]:
    """Return the URL's copies. Each "not modified" response counts as a copy of the last body."""
    history = _history(db, url)
    bodies = [copy for copy in reversed(history) if not _is_redirect(copy)]
    for at in versions.confirmation_times(db, url):
        if before := next((copy for copy in bodies if copy.at < at), None):
            history.append(replace(before, at=at))
    return history


def _is_redirect(copy: StoredCopy) -> bool:
    return isinstance(copy, Capture) and copy.status >= 300
