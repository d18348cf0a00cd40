"""Report a crawl's progress over time, and its latest fetches."""

from dataclasses import dataclass

from spinrag.model.verdict import State
from spinrag.store.db.database import Database
from spinrag.store.read import history, urls
from spinrag.store.read.urls import UrlRecord

TIMELINE_POINTS = 60


@dataclass(frozen=True, slots=True)
class TimelinePoint:
    """The number of requests that all runs had made by the Unix time `at`."""

    at: float
    requests: int


@dataclass(frozen=True, slots=True)
class RecentFetch:
    """A recently fetched URL and its outcome."""

    url: str
    state: str
    reason: str
    detail: str
    found_on: str
    """The page that linked to it. It is empty for a seed."""


def timeline(db: Database) -> tuple[TimelinePoint, ...]:
    points, latest = [], 0.0
    for requests, at in history.visit_times(db, TIMELINE_POINTS):
        latest = max(latest, at)  # visits are not stored quite in the order of their times
        points.append(TimelinePoint(round(latest, 3), requests))
    return tuple(points)


def latest_fetches(db: Database, limit: int, state: State | None = None) -> tuple[RecentFetch, ...]:
    entries = (urls.by_id(db, id) for id in history.last_visited_ids(db, limit, state))
    return tuple(_fetch(db, entry) for entry in entries if entry)


def _fetch(db: Database, entry: UrlRecord) -> RecentFetch:
    verdict = entry.verdict
    parent = urls.by_id(db, entry.parent) if entry.parent else None
    found_on = parent.url if parent else ""
    return RecentFetch(
        entry.url, verdict.state.value, verdict.reason.value, verdict.detail, found_on
    )
