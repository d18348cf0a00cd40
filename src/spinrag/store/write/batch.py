"""Collects a worker's results and writes them. A visit and its links are committed together."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from spinrag.model.host import HostState, RobotsFile
from spinrag.model.job import DiscoveredLink, Job, JobKind, ListedEntry
from spinrag.model.network.exchange import Exchange
from spinrag.model.seed import Seed
from spinrag.model.url import host_of
from spinrag.model.verdict import Reason, State
from spinrag.model.visit import Content, Outcome, Visit
from spinrag.policy.pages.copies import CopyFacts, copy_facts
from spinrag.store import document_rows, settings
from spinrag.store.census.write import ServerObservations
from spinrag.store.compression import compress_all, serialize_links
from spinrag.store.db.database import Database, Row
from spinrag.store.frontier import host_times, queue, requeue, states
from spinrag.store.write import directory_entries, extension_state
from spinrag.store.write.directory_entries import ListingEntries
from spinrag.store.write.duplicates import copy_keys, deduplicate
from spinrag.store.write.host_access import HostAccess


class UrlUpdate(NamedTuple):
    """These are the new values for a row of `urls`."""

    id: int
    kind: str
    state: str
    reason: str
    detail: str
    subject: str = ""
    flag: str = ""
    content: bytes | None = None
    rank: int | None = None
    copy_key: bytes | None = None
    canonical: str | None = None
    relevance: float | None = None
    due: float | None = None
    attempts: int = 0

    @classmethod
    def of(cls, outcome: Outcome) -> Self:
        job, verdict, visit = outcome.job, outcome.verdict, outcome.visit
        digest, facts = None, CopyFacts()
        if visit and visit.content:
            digest, page = visit.content.digest, visit.content.document
            facts = copy_facts(job.url, digest, page, visit.links, visit.credentialed)
        return cls(
            job.id,
            str(job.kind),
            str(verdict.state),
            str(verdict.reason),
            verdict.detail,
            verdict.subject,
            str(verdict.flag),
            digest,
            *facts,
            outcome.relevance,
            outcome.due,
            outcome.attempts,
        )


class VisitRow(NamedTuple):
    """A new row of the table `visits`."""

    url: int
    at: float
    status: int | None
    content_type: str
    size: int | None
    etag: str
    last_modified: str
    snippet_limit: int | None
    credentialed: bool
    archived: bool
    noarchive: bool
    robots_header: str
    expires: float | None
    content: bytes | None
    links: bytes  # not compressed until the commit


@dataclass(slots=True)
class Batch:
    """All that a worker has collected since its last commit."""

    job_ids: set[int] = field(default_factory=set)
    outcomes: list[UrlUpdate] = field(default_factory=list)
    visits: list[VisitRow] = field(default_factory=list)
    contents: dict[bytes, Content] = field(default_factory=dict)
    links: list[DiscoveredLink] = field(default_factory=list)
    listings: list[ListingEntries] = field(default_factory=list)
    robots: list[RobotsFile] = field(default_factory=list)
    seeds: list[Seed] = field(default_factory=list)
    observations: ServerObservations = field(default_factory=ServerObservations)
    exchanges: list[Exchange] = field(default_factory=list)
    sitemap_dates: dict[str, float] = field(default_factory=dict)
    """This holds the modification times that sitemaps and feeds give, by URL."""
    sitemap_entries: dict[int, bytes] = field(default_factory=dict)
    """This holds the URLs that a sitemap or a feed lists, by its id."""
    recrawled: list[Outcome] = field(default_factory=list)
    recrawled_listings: dict[int, Sequence[ListedEntry]] = field(default_factory=dict)
    """These two come from a recrawl, and are yet to be compared with what is stored."""
    extension_state: Sequence[Row] = ()
    extra_writes: list[Callable[[Database], None]] = field(default_factory=list)
    """These run in the commit's transaction, after the links and the listings are written."""
    hosts: set[str] = field(default_factory=set)
    """These are the hosts whose queues this batch changes."""
    size: int = 0
    """This estimates the memory that the batch takes, in bytes."""
    has_private_content: bool = False
    """This is true if any of its visits or exchanges was made with credentials."""
    is_exclusive: bool = False
    """Set this if an extra write or a checkpoint may touch the rows of another worker."""
    _job_hosts: set[str] = field(default_factory=set)

    def written_hosts(self) -> set[str]:
        """Return the hosts whose rows the batch writes, other than by linking to them."""
        entries = (entry.url for listing in self.listings for entry in listing.entries)
        origins = (*self.observations.origins, *(file.origin for file in self.robots))
        return self._job_hosts.union(map(host_of, (*entries, *origins, *self.sitemap_dates)))

    def add_outcome(self, outcome: Outcome) -> None:
        job, visit = outcome.job, outcome.visit
        self.job_ids.add(job.id)
        self.hosts.add(host := host_of(job.url))
        self._job_hosts.add(host)
        if visit:
            self.size += 100 * len(visit.links) + (visit.exchange.size if visit.exchange else 0)
        if visit and (content := visit.content) and content.digest not in self.contents:
            self.size += len(content.source) + len(content.document.text)
        if job.is_recrawled:
            self.recrawled.append(outcome)
        else:
            self.apply(outcome)

    def apply(self, outcome: Outcome) -> None:
        """Let `outcome` replace what is stored."""
        self.outcomes.append(UrlUpdate.of(outcome))
        if outcome.visit:
            self.add_response(outcome.job, outcome.visit)

    def add_response(self, job: Job, visit: Visit) -> None:
        """Add a visit that counts for the census."""
        self.add_visit(job, visit)
        if job.kind is JobKind.PAGE and 200 <= (visit.status or 0) < 300:
            self.observations.add_page(job.id, job.url)

    def add_visit(self, job: Job, visit: Visit) -> None:
        content, exchange = visit.content, visit.exchange
        self.has_private_content |= visit.credentialed
        self.visits.append(
            VisitRow(
                url=job.id,
                at=visit.at,
                status=visit.status,
                content_type=visit.content_type,
                size=visit.size,
                etag=visit.etag,
                last_modified=visit.last_modified,
                snippet_limit=visit.snippet_limit,
                credentialed=visit.credentialed,
                archived=bool(exchange or visit.was_archived),
                noarchive=visit.noarchive,
                robots_header=visit.robots_header,
                expires=visit.expires,
                content=content.digest if content else None,
                links=serialize_links(visit.links),
            )
        )
        if content:
            self.add_content(content)
        if exchange:
            self.add_exchange(exchange)

    def add_content(self, content: Content) -> None:
        self.contents.setdefault(content.digest, content)

    def add_exchange(self, exchange: Exchange) -> None:
        self.exchanges.append(exchange)
        self.has_private_content |= exchange.credentialed

    def add_link(self, link: DiscoveredLink) -> None:
        self.links.append(link)
        self.size += len(link.url) + 400  # the objects around it
        if link.verdict.state is State.QUEUED:
            self.hosts.add(host_of(link.url))

    def add_entries(self, listing: Job, found: Sequence[ListedEntry]) -> None:
        self.size += 400 * len(found)
        if listing.is_recrawled:
            self.recrawled_listings[listing.id] = found
        else:
            self.apply_entries(listing, found)

    def apply_entries(self, listing: Job, found: Sequence[ListedEntry]) -> None:
        self.listings.append(ListingEntries(listing, found))


def _content_rows(contents: list[Content]) -> list[Row]:
    pages = document_rows.to_rows([content.document for content in contents])
    sources = compress_all([content.source for content in contents])
    return [
        (content.digest, content.charset, source, *page)
        for content, source, page in zip(contents, sources, pages, strict=True)
    ]


def write_contents(db: Database, batch: Batch) -> None:
    """Compress and store the new bodies. Call this first, and outside any transaction.

    Compression is the slow part of a commit and needs no lock. If the rest is never committed,
    the bodies are already there when the pages are fetched again.
    """
    digests = [(digest,) for digest in sorted(batch.contents)]  # or two workers might deadlock
    known = set(db.with_values("SELECT digest FROM contents WHERE digest IN ({values})", digests))
    new = _content_rows([batch.contents[row[0]] for row in digests if row not in known])
    columns = ", ".join(("digest", "charset", "source", *document_rows.COLUMNS))
    db.with_values(f"INSERT INTO contents ({columns}) {{values}} ON CONFLICT DO NOTHING", new)


def write(
    db: Database, batch: Batch, hosts: Sequence[HostState], access: HostAccess
) -> list[RobotsFile]:
    """Write the rest of a batch, and the states of its hosts, in the caller's transaction.

    Return the robots.txt files that have changed.
    """
    batch.observations.write(db)
    links = compress_all([visit.links for visit in batch.visits])
    db.with_values(
        f"INSERT INTO visits ({', '.join(VisitRow._fields)}) {{values}}",
        [(*visit[:-1], data) for visit, data in zip(batch.visits, links, strict=True)],
    )
    update_urls(db, batch.outcomes, access)
    entries = compress_all(list(batch.sitemap_entries.values()))
    db.with_values(
        """INSERT INTO sitemap_entries (url, entries) {values}
           ON CONFLICT (url) DO UPDATE SET entries = excluded.entries""",
        list(zip(batch.sitemap_entries, entries, strict=True)),
    )
    queue.add(db, batch.links)
    directory_entries.write(db, batch.listings)
    for extra_write in batch.extra_writes:
        extra_write(db)
    if batch.seeds:
        settings.save_seeds(db, batch.seeds)
    extension_state.save(db, batch.extension_state)
    _write_host_states(db, hosts)
    return _write_robots(db, batch.robots)


def update_urls(
    db: Database, updates: Sequence[UrlUpdate], access: HostAccess | None = None
) -> None:
    """Give URLs their new verdicts and latest visits. A trigger adds them to the change log."""
    stored = copy_keys(db, [update.id for update in updates])
    # A temporary failure, such as an outage or a login page, never replaces stored text.
    kept = {
        update.id: (update.id, update.due, update.attempts)
        for update in updates
        if update.id in stored and update.due is not None
    }
    db.with_values(
        """WITH kept (id, due, attempts) AS ({values})
           UPDATE urls SET (due, attempts) = (kept.due, kept.attempts)
           FROM kept WHERE urls.id = kept.id""",
        list(kept.values()),
    )
    replacing = [update for update in updates if update.id not in kept]
    db.with_values(
        f"""WITH outcome AS ({{values:id, kind, state, reason, detail, subject, flag, content BLOB,
                                     rank INTEGER, copy_key BLOB, canonical, relevance REAL,
                                     due REAL, attempts}})
            UPDATE urls SET {states.record_outcome("outcome")}
            FROM outcome WHERE urls.id = outcome.id""",
        replacing,
    )
    db.with_values(  # the response that --check-only got stays pending
        "DELETE FROM pending WHERE url IN ({values})",
        [(update.id,) for update in replacing if update.reason != Reason.CHECKED],
    )
    with_text = [update.id for update in replacing if update.content]
    deduplicate(db, with_text, stored.values(), access)


def _write_robots(db: Database, files: Sequence[RobotsFile]) -> list[RobotsFile]:
    """Store robots.txt files, and return those that have changed."""
    sql = "SELECT origin, body FROM robots WHERE origin IN ({values})"
    before: dict[str, bytes] = dict(db.with_values(sql, [(file.origin,) for file in files]))
    db.with_values(
        """INSERT INTO robots {values} ON CONFLICT (origin)
           DO UPDATE SET fetched_at = excluded.fetched_at, body = excluded.body""",
        [(file.origin, host_of(file.origin), file.fetched_at, file.body) for file in files],
        key_columns=1,
    )
    changed = [file for file in files if before.setdefault(file.origin, file.body) != file.body]
    for file in changed:
        requeue.requeue_by_reason(db, [Reason.ROBOTS], host_of(file.origin))
    return changed


def _write_host_states(db: Database, hosts: Sequence[HostState]) -> None:
    rows: list[Row] = []
    for host in hosts:
        times, samples = host_times.to_stored(db, host), json.dumps(host.samples)
        verdict = host.suspension
        suspension = (verdict.reason.value, verdict.detail) if verdict else ("", "")
        rows.append((host.name, *times, *suspension, host.pattern_stats, samples, host.slowdown))
    db.with_values(
        """WITH new (name, last_start, rest_until, reason, detail, trap_state, samples, slowdown)
             AS ({values})
           UPDATE hosts
           SET (last_start, rest_until, suspended_reason, suspended_detail, trap_state, samples,
                slowdown) =
               (new.last_start, new.rest_until, new.reason, new.detail, new.trap_state, new.samples,
                new.slowdown)
           FROM new WHERE hosts.name = new.name""",
        rows,
    )
