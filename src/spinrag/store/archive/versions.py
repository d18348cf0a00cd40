"""Lists the versions of a URL, both its captures and the sources that the store has kept."""

from collections.abc import Sequence
from dataclasses import dataclass

from spinrag.store.archive import captures, chronology
from spinrag.store.archive.captures import Capture
from spinrag.store.db.database import Database
from spinrag.warc.surt import surt

_ALLOWED = f"NOT {captures.IS_LEFT_OUT} AND NOT latest.noarchive"
_URLS = "urls JOIN visits AS latest ON latest.id = coalesce(urls.visit, hidden_visit)"


@dataclass(frozen=True, slots=True)
class StoredSource:
    """A body that was stored for its text."""

    url: str
    at: float
    media_type: str
    digest: bytes
    size: int


def urls_with_versions(db: Database, urls: Sequence[str]) -> set[str]:
    rows = db.with_values(
        f"""WITH asked (url, key) AS ({{values}})
            SELECT asked.url FROM asked CROSS JOIN {_URLS}
            WHERE urls.url = asked.url AND {_ALLOWED} AND (urls.content IS NOT NULL OR EXISTS (
                SELECT 1 FROM captures WHERE captures.key = asked.key AND captures.url = asked.url
                                         AND captures.status BETWEEN 200 AND 299))""",
        [(url, surt(url)) for url in urls],
    )
    return {url for (url,) in rows}


def sources(db: Database, url: str, also_archived: bool = False) -> list[StoredSource]:
    """Return the stored sources, oldest first. By default, leave out those that are archived."""
    rows = db.rows(
        f"""SELECT visits.id, visits.at, visits.content_type, visits.content,
                   coalesce(visits.size, 0), visits.archived
            FROM {_URLS} JOIN visits ON visits.url = urls.id
            WHERE urls.url = ? AND {_ALLOWED}
              AND visits.status BETWEEN 200 AND 299 AND NOT visits.noarchive
              AND (visits.content IS NULL
                   OR EXISTS (SELECT 1 FROM contents WHERE digest = visits.content))
            ORDER BY visits.id""",
        url,
    )
    # An import adds a visit only if that is the newest, so the ids of visits are in their order.
    times = chronology.corrected_times([chronology.StoredTime(id, at) for id, at, *_ in rows])
    found: list[StoredSource] = []
    archived_digests = set()
    for id, _, media_type, digest, size, archived in rows:
        if digest:
            found.append(StoredSource(url, times[id], media_type, digest, size))
        # A visit that finds a page unchanged stores no content, but may make its first capture.
        if archived and found and found[-1].size == size:
            archived_digests.add(found[-1].digest)
    return [source for source in found if also_archived or source.digest not in archived_digests]


def confirmation_times(db: Database, url: str) -> list[float]:
    """Return the times at which the server confirmed that the capture before was current."""
    sql = """SELECT id, at, confirmed_at FROM captures WHERE key = ? AND url = ? AND NOT is_removed
             AND (status = 304 OR (status BETWEEN 200 AND 299 AND confirmed_at IS NOT NULL))"""
    rows = db.rows(sql, surt(url), url)
    times = chronology.capture_times(db, url) if rows else {}
    return [max(times.get(id) or at, confirmed_at or 0.0) for id, at, confirmed_at in rows]


def viewable_captures(db: Database, url: str) -> list[Capture]:
    """Return the captures of a URL that are successes or redirects."""
    return [capture for capture in captures.of_url(db, url) if 200 <= capture.status < 400]
