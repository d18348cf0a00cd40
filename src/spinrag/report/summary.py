"""Summarises a crawl, and explains why it found little when it did."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from spinrag.crawl.run.field_notes import unmatched_field_notes
from spinrag.crawl.run.progress import Progress
from spinrag.crawl.run.runner import CrawlResult
from spinrag.crawl.workers.config import StopReason
from spinrag.model.errors import SpinragError
from spinrag.model.figures import Harvest
from spinrag.model.job import Via
from spinrag.model.options import Options
from spinrag.model.text import count
from spinrag.model.url import host_of
from spinrag.model.verdict import Flag, Reason, State
from spinrag.report import census
from spinrag.report.reasons import sentence
from spinrag.report.status import Status, status
from spinrag.report.why import explain_briefly
from spinrag.store.db.database import Database
from spinrag.store.location import CollectionLocation
from spinrag.store.read import urls
from spinrag.store.read.redirects import final_url
from spinrag.store.read.urls import UrlRecord

LISTED = 5  # the number of notes of each kind; `status` has them all
SAMPLED_LINKS = 200
APP_SHELL_SHARE = 0.2
"""--render is suggested if this share of a host's pages needs scripts, as a few often do."""

_READ = (State.INDEXED, State.DUPLICATE, State.FETCHED)
# A run that meets these leaves pages behind, so the summary always mentions them.
_ALWAYS_REPORTED = (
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
    """The result of a crawl."""

    ending: str
    """This is "finished", "max-pages", "max-time" or "interrupted"."""
    pages: int
    """This counts the pages that this run fetched."""
    seconds: float
    notes: tuple[str, ...]
    """These say what was left out that the user may not expect, and what would change that."""
    status: Status
    survey: census.CensusGroup | None = None
    """If the run was a survey, this counts the servers of the collection."""
    harvest: Harvest | None = None
    """If the crawl has a topic, this says how many pages were on it."""


def summarise(location: CollectionLocation, db: Database, run: CrawlResult) -> Summary:
    """Summarise a run. Raise SpinragError if none of its seeds could be crawled."""
    current = status(location, db)
    starts = [_final_record(db, seed.url) for seed in run.seeds]
    unread = [start for start in starts if not _was_read(start)]
    is_finished = run.ending is StopReason.FINISHED
    failed = [start for start in unread if is_finished or start.verdict.state is not State.QUEUED]
    if len(failed) == len(starts) and not any(urls.indexed_under(db, s.seed) for s in starts):
        others = f" (and {count(len(failed) - 1, 'more seed')})" if len(failed) > 1 else ""
        raise SpinragError(
            f"cannot crawl {failed[0].url}{others}: {explain_briefly(db, failed[0].url)}"
        )
    notes = [
        f"{start.url} was not read: {explain_briefly(db, start.url)}" for start in failed[:LISTED]
    ]
    if is_finished and not run.options.links_only:
        read = [start for start in starts if start.verdict.state in _READ]
        notes += filter(None, (_explain_dead_end(db, start) for start in read[:LISTED]))
    notes += [
        f"Trap: {one.pattern} {one.evidence}. {count(one.skipped, 'URL')} left out; {one.remedy}"
        for one in current.traps[:LISTED]
    ]
    notes += [
        f"{host.host} is suspended for a later run: {sentence(host.detail, '', host.remedy)}"
        for host in current.parked[:LISTED]
    ]
    if not run.options.runs_scripts:
        notes += app_shell_notes(db)
    for extension in run.extensions:
        notes += extension.summary(db, run.options, partial(explain_briefly, db))
    notes += unmatched_field_notes(db, run.options)
    notes += _notes_on_left_out(db, current, is_finished)
    harvest = _harvest(db, run.options)
    survey = census.total(db) if run.options.survey else None
    seconds = round(run.seconds, 3)
    return Summary(run.ending.value, run.pages, seconds, tuple(notes), current, survey, harvest)


def _was_read(record: UrlRecord) -> bool:
    return record.verdict.state in _READ or record.verdict.reason is Reason.LINKS_ONLY


def _final_record(db: Database, url: str) -> UrlRecord:
    """Return the record at which the redirects of a stored URL end."""
    record = urls.by_url(db, url)
    assert record is not None  # a seed is stored together with its URL
    if record.status == 404:
        record = urls.by_url(db, url + "/") or record
    return final_url(db, record)


def _explain_dead_end(db: Database, start: UrlRecord) -> str:
    """Say why a crawl got no further than its first page. Return "" if it got further."""
    if urls.indexed_under(db, start.seed) > (start.verdict.state is State.INDEXED):
        return ""
    if start.verdict.reason in (Reason.SITEMAP, Reason.FEED):
        remedy = "if they lie outside its folder, --scope host or any follows them"
        return f"{start.url} led to no page: it {start.verdict.detail}; {remedy}"
    note = f"Only {start.url} was read"
    if start.verdict.state is State.FETCHED:
        note = (
            f"{start.url} is not searchable, as {explain_briefly(db, start.url)}. It led no further"
        )
    links = urls.links(db, start.id)
    links = tuple(link for link in links if link.via is not Via.IMAGE and link.url != start.url)
    # Internal links tell most about why a crawl stopped.
    sample = ([link for link in links if host_of(link.url) == start.host] or links)[:SAMPLED_LINKS]
    targets = list(filter(None, (urls.by_url(db, link.url) for link in sample)))
    if not targets:
        return f"{note}: it has no links. --render follows scripts, and --forms search forms"
    if any(target.verdict.state is State.INDEXED for target in targets):
        return ""  # they were counted under another seed
    reasons = Counter(target.verdict.reason for target in targets)
    reason, times = reasons.most_common(1)[0]
    target = next(target for target in targets if target.verdict.reason is reason)
    share = f"{times} of its {len(links):,} links" if len(links) > 1 else "its one link"
    end = _final_record(db, target.url)
    return f"{note}: {share} ended like {target.url}: {explain_briefly(db, end.url)}"


def app_shell_notes(db: Database) -> list[str]:
    return [
        f"Scripts seem to make the text of {count(host.flagged, 'page')}, such as {host.example};"
        " --render runs them"
        for host in urls.flagged_hosts(db, Flag.NEEDS_SCRIPTS)
        if host.has_flagged_seed or host.flagged >= APP_SHELL_SHARE * host.pages
    ][:LISTED]


def _notes_on_left_out(db: Database, current: Status, is_finished: bool) -> list[str]:
    notes = []
    for group in current.reasons:
        is_deferred = is_finished and group.state == State.QUEUED
        if is_deferred or group.reason in _ALWAYS_REPORTED:
            if record := urls.example(db, State(group.state), Reason(group.reason)):
                outcome = "left for a later run" if is_deferred else "left out"
                why = explain_briefly(db, record.url)
                notes.append(f"{count(group.count, 'URL')} {outcome}, such as {record.url}: {why}")
    return notes


def with_harvest(
    location: CollectionLocation, on_progress: Callable[[Progress], None] | None
) -> Callable[[Progress], None] | None:
    """Return a callback that adds the harvest rate of a focused crawl to its progress."""

    def report(progress: Progress) -> None:
        assert on_progress
        if progress.options.has_topic:
            with location.pooled() as db:
                progress = replace(progress, harvest=_harvest(db, progress.options))
        on_progress(progress)

    return on_progress and report


def _harvest(db: Database, options: Options) -> Harvest | None:
    if not options.has_topic:
        return None
    from spinrag.extensions.focus.summary import harvest_of

    return harvest_of(db)
