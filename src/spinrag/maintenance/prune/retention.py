"""Decides which of the visits, captures and findings of one URL `prune` removes.

A *version* is a run of successful responses with the same body. Its age is the time since it was
last seen. The current state of the URL is never removed.
"""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import NamedTuple


@dataclass(frozen=True, slots=True)
class Retention:
    """The limits that the user gave. A version stays if either of them keeps it."""

    keep_versions: int | None = None
    cutoff: float | None = None  # what was last seen at this time or later stays

    def is_expired(self, last_seen: float, newer: float = math.inf) -> bool:
        """Return whether something may go that has `newer` successors. Without limits nothing may.

        What is no version, such as an error, has no `newer`, and only its age can keep it.
        """
        if self.keep_versions is None and self.cutoff is None:
            return False
        is_recent = self.cutoff is not None and last_seen >= self.cutoff
        return newer >= (self.keep_versions or 0) and not is_recent


class PastVisit(NamedTuple):
    id: int
    at: float
    status: int  # 0 if no response came
    content: bytes | None
    has_links: bool
    archived: bool

    @property
    def is_success(self) -> bool:
        return 200 <= self.status < 300


class PastCapture(NamedTuple):
    id: int
    at: float
    last_seen: float
    status: int
    digest: bytes
    media_type: str
    head_hash: int | None
    truncated: str
    credentialed: bool
    is_held: bool
    bytes_used: int

    @property
    def is_version(self) -> bool:
        return 200 <= self.status < 300 and not self.is_held


class PastFinding(NamedTuple):
    id: int
    at: float
    old: bytes | None
    new: bytes | None
    is_latest: bool  # the latest recrawl found it


@dataclass(slots=True)
class TextVersion:
    visits: list[PastVisit]  # the one that stored the text, and those that confirmed it

    @property
    def first(self) -> PastVisit:
        return self.visits[0]

    @property
    def last_seen(self) -> float:
        return self.visits[-1].at


class VisitPlan(NamedTuple):
    removed: list[int]
    emptied: list[int]
    """These visits lose their text and links. They stay so that the census counts a page once."""
    kept_versions: list[TextVersion]
    removed_versions: list[TextVersion]


class CapturePlan(NamedTuple):
    removed: list[PastCapture]
    confirmed: dict[int, float]
    """This has the new time of last confirmation of each capture whose repeats are removed."""
    removed_versions: int


def plan_visits(
    retention: Retention, visits: Sequence[PastVisit], current: int | None, checked: int | None
) -> VisitPlan:
    """Choose among the visits of a URL, which come in the order in which they were stored.

    `current` is the visit that gave the URL its state, and `checked` the one whose validators are
    in use. The last visit stays as well, because it may be a response that is pending.
    """
    kept = {current, checked, *(visit.id for visit in visits[-1:])}
    kept_versions, removed_versions = [], []
    for newer, version in enumerate(reversed(_text_versions(visits, current))):
        is_current = any(visit.content and visit.id in kept for visit in version.visits)
        if is_current or not retention.is_expired(version.last_seen, newer):
            kept_versions.append(version)
            first_archived = [visit for visit in version.visits if visit.archived][:1]
            kept |= {visit.id for visit in (version.first, version.visits[-1], *first_archived)}
        else:
            removed_versions.append(version)
    removed = set()
    for visit, following in pairwise(visits):
        is_routine = visit.is_success or visit.status in (304, following.status)
        is_repeat = is_routine and not visit.has_links
        if visit.id not in kept and (visit.content or is_repeat or retention.is_expired(visit.at)):
            removed.add(visit.id)
    successes = [visit.id for visit in visits if visit.is_success]
    if not (successes and removed.issuperset(successes)):
        return VisitPlan(sorted(removed), [], kept_versions, removed_versions)
    last = successes[-1]
    return VisitPlan(sorted(removed - {last}), [last], kept_versions, removed_versions)


def _text_versions(visits: Sequence[PastVisit], current: int | None) -> list[TextVersion]:
    versions: list[TextVersion] = []
    has_text = False
    for visit in visits:
        if visit.content and not (versions and versions[-1].first.content == visit.content):
            versions.append(TextVersion([visit]))
            has_text = True
        elif visit.content:
            versions[-1].visits.append(visit)
            has_text = True
        elif visit.id == current:  # from here on the page has no text that could be confirmed
            has_text = False
        elif has_text and (visit.is_success or visit.status == 304) and not visit.has_links:
            versions[-1].visits.append(visit)
    return versions


def plan_captures(
    retention: Retention,
    captures: Sequence[PastCapture],
    is_gone: bool = False,
    kept_times: Collection[float] = (),
) -> CapturePlan:
    """Choose among the captures of a URL, which come in the order in which they were made.

    `is_gone` says that the URL no longer has a page. `kept_times` are the times of earlier versions
    whose text stays, and whose captures therefore stay too.
    """
    distinct, repeats, confirmed = _without_repeats(captures)
    kept = _current_captures(distinct, is_gone)
    versions = [capture for capture in distinct if capture.is_version]
    for at in kept_times:
        kept.update([capture.id for capture in versions if capture.at <= at][-1:])
    # An error between two copies of one body does not make them two versions.
    runs = [list(run) for _, run in groupby(reversed(versions), lambda capture: capture.digest)]
    newer = {capture.id: count for count, run in enumerate(runs) for capture in run}
    expired = [
        capture
        for capture in distinct
        if capture.id not in kept
        and retention.is_expired(
            confirmed.get(capture.id, capture.last_seen), newer.get(capture.id, math.inf)
        )
    ]
    removed = {capture.id for capture in expired}
    removed_versions = sum(removed.issuperset(capture.id for capture in run) for run in runs)
    return CapturePlan(repeats + expired, confirmed, removed_versions)


def _without_repeats(
    captures: Sequence[PastCapture],
) -> tuple[list[PastCapture], list[PastCapture], dict[int, float]]:
    """Split captures into those that say something new and those that only confirm one of them."""
    distinct: list[PastCapture] = []
    repeats, confirmed = [], {}
    version = None
    for capture in captures:
        first = None
        if capture.status == 304 and not capture.is_held:
            first = version
        elif distinct and _is_repeat(distinct[-1], capture):
            first = distinct[-1]
        if first:
            repeats.append(capture)
            confirmed[first.id] = max(first.last_seen, capture.last_seen)
        else:
            distinct.append(capture)
            version = capture if capture.is_version else version
    return distinct, repeats, confirmed


def _is_repeat(first: PastCapture, later: PastCapture) -> bool:
    if first.is_held or later.is_held:
        return False
    if first.head_hash is None or later.head_hash is None:
        has_same_head = not 300 <= later.status < 400  # a redirect may lead elsewhere
    else:
        has_same_head = first.head_hash == later.head_hash
    fields = ("status", "digest", "media_type", "truncated", "credentialed")
    return has_same_head and all(getattr(first, name) == getattr(later, name) for name in fields)


def _current_captures(captures: Sequence[PastCapture], is_gone: bool) -> set[int]:
    """Return the ids of the captures that a mirror or a pending answer may need.

    They are the newest whole copy, and the newest answer of each kind that came after it.
    """
    newest: dict[tuple[int, str, bool], int] = {}
    for capture in reversed(captures):
        if not (is_gone and capture.is_version):
            newest.setdefault((capture.status, capture.truncated, capture.is_held), capture.id)
        if capture.is_version and capture.status not in (204, 205, 206) and not capture.truncated:
            break
    return set(newest.values())


def expired_findings(
    retention: Retention, findings: Sequence[PastFinding], removed_texts: Collection[bytes]
) -> list[int]:
    """Return the ids of the findings of a URL that go. They come in the order of their ids."""
    return [
        finding.id
        for newer, finding in enumerate(reversed(findings))
        if not finding.is_latest
        and (finding.new in removed_texts or retention.is_expired(finding.at, newer))
    ]
