"""Reports what a collection holds."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from spinrag.model.errors import SpinragError
from spinrag.model.figures import Embedded, FormReport
from spinrag.model.verdict import Reason, State
from spinrag.report.held_sites import HeldSite, held_sites
from spinrag.report.progress import RecentFetch, TimelinePoint, latest_fetches, timeline
from spinrag.report.reasons import WORDINGS, ReasonCount, how_to_allow
from spinrag.report.why import explain_briefly
from spinrag.store import settings
from spinrag.store.db.database import Database
from spinrag.store.location import CollectionLocation
from spinrag.store.read import urls
from spinrag.store.write import extension_state

LISTED_HOSTS = 100
LISTED_TRAPS = 1000
LISTED_FETCHES = 8


@dataclass(frozen=True, slots=True)
class HostCount:
    """The number of URLs of one host that are indexed, queued and failed."""

    host: str
    indexed: int
    queued: int
    failed: int


@dataclass(frozen=True, slots=True)
class SuspendedHost:
    """This is a host whose URLs are left for a later run."""

    host: str
    reason: str
    detail: str
    remedy: str


@dataclass(frozen=True, slots=True)
class BlockedPattern:
    """This is a URL pattern that is skipped, as a trap or for its low yield."""

    pattern: str
    reason: str
    evidence: str
    skipped: int
    example: str
    remedy: str


@dataclass(frozen=True, slots=True)
class Status:
    """The result of `status`."""

    collection: str
    running: bool
    seeds: tuple[str, ...]
    urls: int
    states: dict[str, int]
    reasons: tuple[ReasonCount, ...]
    hosts: tuple[HostCount, ...]
    """These are the largest of the hosts that were crawled or are queued."""
    parked: tuple[SuspendedHost, ...]
    traps: tuple[BlockedPattern, ...]
    forms: tuple[FormReport, ...]
    timeline: tuple[TimelinePoint, ...]
    latest: tuple[RecentFetch, ...]
    """The most recent fetch comes first."""
    latest_errors: tuple[RecentFetch, ...]
    held_sites: tuple[HeldSite, ...]
    low_yield: tuple[BlockedPattern, ...]
    """The samples of these patterns were no real pages. A healthy site has such patterns too."""
    vectors: Embedded | None
    """It is None if the collection has no vectors that can be read."""


def status(location: CollectionLocation, db: Database) -> Status:
    by_host: dict[str, Counter[State]] = {}
    by_reason = Counter[tuple[State, Reason]]()
    states = dict.fromkeys((state.value for state in State), 0)
    for group in urls.state_counts(db, by_host=True):
        states[group.state] += group.count
        by_reason[group.state, group.reason] += group.count
        if group.state in (State.INDEXED, State.QUEUED, State.FAILED):
            by_host.setdefault(group.host, Counter())[group.state] += group.count
    largest = sorted(by_host.items(), key=lambda item: -item[1].total())[:LISTED_HOSTS]
    return Status(
        collection=location.name if location.dsn else str(location.path),
        running=location.is_crawling(),
        seeds=tuple(seed.url for seed in settings.load_seeds(db)),
        urls=sum(states.values()),
        states=states,
        reasons=tuple(
            ReasonCount(state.value, reason.value, count, *WORDINGS[reason])
            for (state, reason), count in by_reason.most_common()
            if reason
        ),
        hosts=tuple(
            HostCount(host, n[State.INDEXED], n[State.QUEUED], n[State.FAILED])
            for host, n in largest
        ),
        parked=tuple(
            SuspendedHost(host, why.reason.value, why.detail, WORDINGS[why.reason].remedy)
            for host, why in urls.suspended_hosts(db).items()
        ),
        traps=_blocked_patterns(urls.trap_summaries(db, LISTED_TRAPS)),
        forms=_forms(db),
        timeline=timeline(db),
        latest=latest_fetches(db, LISTED_FETCHES),
        latest_errors=latest_fetches(db, LISTED_FETCHES if states["failed"] else 0, State.FAILED),
        held_sites=held_sites(db),
        low_yield=_blocked_patterns(urls.trap_summaries(db, LISTED_TRAPS, Reason.LOW_YIELD)),
        vectors=_vectors(location, db) if location.has_vectors() else None,
    )


def _vectors(location: CollectionLocation, db: Database) -> Embedded | None:
    from spinrag.search.semantic.maintenance import describe

    with suppress(SpinragError):  # `verify` reports the damage
        return describe(location, db)
    return None


def _forms(db: Database) -> tuple[FormReport, ...]:
    if not extension_state.has_host_state(db, "forms"):
        return ()
    from spinrag.extensions.forms.summary import forms

    return forms(db, partial(explain_briefly, db))


def _blocked_patterns(summaries: list[urls.TrapSummary]) -> tuple[BlockedPattern, ...]:
    traps: dict[str, BlockedPattern] = {}
    for reason, pattern, detail, skipped, example in summaries:
        evidence = detail.removeprefix(f"{pattern} ")
        trap = BlockedPattern(pattern, reason.value, evidence, 0, example, how_to_allow(pattern))
        trap = traps.get(pattern, trap)  # two rules may block one pattern
        traps[pattern] = replace(trap, skipped=trap.skipped + skipped)
    return tuple(traps.values())
