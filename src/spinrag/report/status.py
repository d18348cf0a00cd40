"""What a collection holds."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

from spinrag.model.verdict import Reason, State
from spinrag.report.held_sites import HeldSite, held_sites
from spinrag.report.progress import RecentFetch, TimelinePoint, latest_fetches, timeline
from spinrag.report.reasons import WORDINGS, how_to_allow
from spinrag.report.why import say_why
from spinrag.store import settings
from spinrag.store.db.database import Database
from spinrag.store.location import CollectionLocation
from spinrag.store.read import urls as read_urls
from spinrag.store.write import extension_state

if TYPE_CHECKING:
    from spinrag.extensions.forms.summary import FormReport

LISTED_HOSTS = 100
LISTED_CUTS = 1000
LISTED_FETCHES = 8


@dataclass(frozen=True, slots=True)
class ReasonCount:
    state: str
    reason: str
    count: int
    meaning: str
    remedy: str


@dataclass(frozen=True, slots=True)
class HostCount:
    host: str
    indexed: int
    queued: int
    failed: int


@dataclass(frozen=True, slots=True)
class SuspendedHost:
    """A host whose URLs are left for a later run."""

    host: str
    reason: str
    detail: str
    remedy: str


@dataclass(frozen=True, slots=True)
class BlockedPattern:
    """A pattern of URLs that the trap rules stopped."""

    pattern: str
    reason: str
    evidence: str
    skipped: int
    example: str
    remedy: str


@dataclass(frozen=True, slots=True)
class Status:
    collection: str
    running: bool
    seeds: tuple[str, ...]
    urls: int
    states: dict[str, int]
    reasons: tuple[ReasonCount, ...]
    hosts: tuple[HostCount, ...]
    """The largest of those that were, or are to be, crawled."""
    parked: tuple[SuspendedHost, ...]
    traps: tuple[BlockedPattern, ...]
    forms: tuple["FormReport", ...]
    timeline: tuple[TimelinePoint, ...]
    latest: tuple[RecentFetch, ...]
    """The last first."""
    latest_errors: tuple[RecentFetch, ...]
    held_sites: tuple[HeldSite, ...]


def status(location: CollectionLocation, db: Database) -> Status:
    by_host: dict[str, Counter[State]] = {}
    by_reason = Counter[tuple[State, Reason]]()
    states = dict.fromkeys((state.value for state in State), 0)
    for tally in read_urls.tallies(db, by_host=True):
        states[tally.state] += tally.count
        by_reason[tally.state, tally.reason] += tally.count
        if tally.state in (State.INDEXED, State.QUEUED, State.FAILED):
            by_host.setdefault(tally.host, Counter())[tally.state] += tally.count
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
            SuspendedHost(
                host, verdict.reason.value, verdict.detail, WORDINGS[verdict.reason].remedy
            )
            for host, verdict in read_urls.parked_hosts(db).items()
        ),
        traps=_cuts(db),
        forms=_forms(db),
        timeline=timeline(db),
        latest=latest_fetches(db, LISTED_FETCHES),
        latest_errors=latest_fetches(db, LISTED_FETCHES if states["failed"] else 0, State.FAILED),
        held_sites=held_sites(db),
    )


def _forms(db: Database) -> tuple["FormReport", ...]:
    if not extension_state.has_any(db, "forms"):
        return ()
    from spinrag.extensions.forms.summary import forms

    return forms(db, partial(say_why, db))


def _cuts(db: Database) -> tuple[BlockedPattern, ...]:
    cuts: dict[str, BlockedPattern] = {}
    for reason, pattern, detail, skipped, example in read_urls.trap_summaries(db, LISTED_CUTS):
        evidence = detail.removeprefix(f"{pattern} ")
        cut = BlockedPattern(pattern, reason.value, evidence, 0, example, how_to_allow(pattern))
        cut = cuts.get(pattern, cut)  # each run words its evidence anew
        cuts[pattern] = replace(cut, skipped=cut.skipped + skipped)
    return tuple(cuts.values())
