"""How a run went, and above all why, when it found little."""

from collections import Counter
from dataclasses import dataclass

from spinrag.crawl.run import Run
from spinrag.crawl.worker import Ending
from spinrag.model.document import Link
from spinrag.model.errors import SpinragError
from spinrag.model.job import Via
from spinrag.model.text import count
from spinrag.model.url import host_of
from spinrag.model.verdict import Reason, State
from spinrag.report import census
from spinrag.report.reasons import sentence
from spinrag.report.status import Status, status
from spinrag.report.why import explain
from spinrag.store import catalog
from spinrag.store.catalog import Entry
from spinrag.store.database import Database
from spinrag.store.folder import Folder

LISTED = 5  # of each kind of note; `status` has them all
SAMPLED_LINKS = 200
MAX_HOPS = 25

_READ = (State.INDEXED, State.DUPLICATE, State.FETCHED)
# A run that meets these leaves pages behind, so the summary always mentions them.
_ALWAYS_TOLD = (
    Reason.PRIVATE_ADDRESS,
    Reason.BAD_LISTING,
    Reason.TOO_LARGE,
    Reason.LOGIN,
    Reason.BLOCKED,
    Reason.HARMFUL,
    Reason.CRASH,
    Reason.DISCONNECTED,
    Reason.TIMEOUT,
    Reason.SERVER_ERROR,
)


@dataclass(frozen=True, slots=True)
class Summary:
    ending: str
    """finished, max-pages, max-time or interrupted."""
    pages: int
    """Fetched in this run."""
    seconds: float
    notes: tuple[str, ...]
    """What was left out that the user may not expect, and what would change that."""
    status: Status
    survey: census.Group | None = None
    """The servers of the collection, if the run was a survey."""


def summarise(folder: Folder, db: Database, run: Run) -> Summary:
    """Raises SpinragError if the run could not do its job."""
    now = status(folder, db)
    starts = [_landing(db, seed.url) for seed in run.seeds]
    unread = [entry for entry in starts if not _was_read(entry)]
    is_finished = run.ending is Ending.FINISHED
    failed = [entry for entry in unread if is_finished or entry.verdict.state is not State.QUEUED]
    if len(failed) == len(starts) and not any(catalog.indexed_under(db, s.seed) for s in starts):
        others = f" (and {count(len(failed) - 1, 'more seed')})" if len(failed) > 1 else ""
        raise SpinragError(f"cannot crawl {failed[0].url}{others}: {_say(db, failed[0])}")
    notes = [f"{entry.url} was not read: {_say(db, entry)}" for entry in failed[:LISTED]]
    if is_finished:
        read = [
            entry for entry in starts if entry.verdict.state in _READ and not run.options.links_only
        ]
        notes += filter(None, (_dead_end(db, entry) for entry in read[:LISTED]))
    notes += [
        f"Trap: {cut.pattern} {cut.evidence}. {count(cut.skipped, 'URL')} left out; {cut.remedy}"
        for cut in now.traps[:LISTED]
    ]
    notes += [
        f"{host.host} is parked for a later run: {sentence(host.detail, '', host.remedy)}"
        for host in now.parked[:LISTED]
    ]
    notes += _left_out(db, now, is_finished)
    survey = census.total(db) if run.options.survey else None
    return Summary(run.ending.value, run.pages, round(run.seconds, 3), tuple(notes), now, survey)


def _was_read(entry: Entry) -> bool:
    return entry.verdict.state in _READ or entry.verdict.reason is Reason.LINKS_ONLY


def _say(db: Database, entry: Entry) -> str:
    explanation = explain(db, entry)
    return sentence(explanation.meaning, explanation.detail, explanation.remedy)


def _landing(db: Database, url: str) -> Entry:
    """Where a seed's redirects end."""
    entry = catalog.by_url(db, url)
    assert entry is not None  # a seed is stored together with its URL
    if entry.status == 404:
        entry = catalog.by_url(db, url + "/") or entry
    for _ in range(MAX_HOPS):
        target = entry.verdict.state is State.REDIRECT and catalog.by_url(db, entry.verdict.detail)
        if not target:
            break
        entry = target
    return entry


def _dead_end(db: Database, start: Entry) -> str:
    """Why a crawl got no further than this first page, if it did not."""
    if catalog.indexed_under(db, start.seed) > (start.verdict.state is State.INDEXED):
        return ""
    if start.verdict.reason in (Reason.SITEMAP, Reason.FEED):
        remedy = "if they lie outside its folder, --scope host or any follows them"
        return f"{start.url} led to no page: it {start.verdict.detail}; {remedy}"
    note = f"Only {start.url} was read"
    if start.verdict.state is State.FETCHED:
        note = f"{start.url} is not searchable, as {_say(db, start)}. It led no further"
    links = [
        link
        for link in catalog.links(db, start.id)
        if link.via is not Via.IMAGE and link.url != start.url
    ]
    targets = list(filter(None, (catalog.by_url(db, link.url) for link in _nearest(links, start))))
    if not targets:
        return f"{note}: it has no links. If scripts make them, give its sitemap as a seed"
    if any(target.verdict.state is State.INDEXED for target in targets):
        return ""  # they were counted under another seed
    reasons = Counter(target.verdict.reason for target in targets)
    reason, times = reasons.most_common(1)[0]
    target = next(target for target in targets if target.verdict.reason is reason)
    share = f"{times} of its {len(links):,} links" if len(links) > 1 else "its one link"
    return f"{note}: {share} ended like {target.url}: {_say(db, _landing(db, target.url))}"


def _nearest(links: list[Link], start: Entry) -> list[Link]:
    """Links within the site tell most about why a crawl stopped."""
    return ([link for link in links if host_of(link.url) == start.host] or links)[:SAMPLED_LINKS]


def _left_out(db: Database, now: Status, is_finished: bool) -> list[str]:
    notes = []
    for group in now.reasons:
        is_put_off = is_finished and group.state == State.QUEUED
        if is_put_off or group.reason in _ALWAYS_TOLD:
            if entry := catalog.example(db, State(group.state), Reason(group.reason)):
                fate = "left for a later run" if is_put_off else "left out"
                notes.append(
                    f"{count(group.count, 'URL')} {fate}, such as {entry.url}: {_say(db, entry)}"
                )
    return notes
