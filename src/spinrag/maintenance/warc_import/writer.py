"""Compares imported responses with the store, and commits those that are newer."""

import time
from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from spinrag.crawl.frontier.frontier import BATCH_BYTES, BATCH_JOBS
from spinrag.crawl.pipeline.page import Page
from spinrag.extensions.user.queries import note_error
from spinrag.maintenance.warc_import.queries import (
    DEPTH,
    LINKED_ONLY,
    SAME_SECONDS,
    ImportedUrls,
    KnownUrl,
)
from spinrag.maintenance.warc_import.responses import ImportReader
from spinrag.model.document import Link
from spinrag.model.job import DiscoveredLink, Job, JobKind, Via
from spinrag.model.network.exchange import Exchange
from spinrag.model.options import Options
from spinrag.model.schemes.registry import SCHEMES, scheme_for
from spinrag.model.url import MAX_URL_CHARACTERS, is_web, scheme_of, split
from spinrag.model.verdict import Flag, Reason, State, Verdict
from spinrag.model.visit import Outcome
from spinrag.policy.recrawl.change_detection import is_missing, is_present
from spinrag.store.archive.writer import ArchiveWriter
from spinrag.store.census import write as census_write
from spinrag.store.db.database import Database, Row
from spinrag.store.write.batch import Batch
from spinrag.store.write.commit import committing
from spinrag.system.bounded import BoundedCache

BATCH_SECONDS = 1
REMEMBERED_URLS = 100_000  # so that links which every page repeats are stored only once


class ImportWriter:
    """Collects imported responses in batches, and commits each batch when it is full."""

    def __init__(self, db: Database, options: Options) -> None:
        self._db = db
        self._is_archiving = options.archive
        self._imports = ImportedUrls(db)
        self._reader = ImportReader(options)
        self._archive = ArchiveWriter(db, options.warc_size)
        self._linked = BoundedCache[str, None](REMEMBERED_URLS)
        self.imported_count = self.archived_count = self.extension_errors = 0
        self.first_extension_error: tuple[str, str] | None = None
        """This has the URL and the description of the first error in a user's extension."""
        self._start_batch()

    def _start_batch(self) -> None:
        self._batch = Batch()
        self._urls: set[str] = set()
        self._queued: list[Row] = []
        self._since = time.monotonic()

    def close(self) -> None:
        self._reader.close()
        self._archive.close()

    async def add(self, exchange: Exchange, may_archive: bool = True) -> None:
        """Import one response, and see to it that its payload is closed."""
        if exchange.url in self._urls:  # so that the store can say which of the two counts
            self.commit()
        self._urls.add(exchange.url)
        if await self._import(exchange, may_archive and self._is_archiving):
            self._batch.add_exchange(exchange)
            self._batch.size += exchange.size
            self.archived_count += 1
        else:
            exchange.payload.close()
        is_full = len(self._urls) >= BATCH_JOBS or self._batch.size >= BATCH_BYTES
        if is_full or time.monotonic() - self._since > BATCH_SECONDS:
            self.commit()

    async def _import(self, exchange: Exchange, is_archiving: bool) -> bool:
        """Add a response to the batch if it is newer. Return whether to archive it."""
        stored = self._imports.stored(exchange.url)
        if stored and stored.verdict.reason is Reason.FORGOTTEN:
            return False
        lacks_capture = is_archiving and not self._imports.has_capture(exchange)
        if _is_robots_file(exchange.url):
            return lacks_capture
        if not (lacks_capture or _supersedes(stored, exchange.at, is_definite=True, has_text=True)):
            return False
        page, verdict = await self._reader.read(exchange)
        if verdict.reason is Reason.EXTENSION_REFUSED:
            lacks_capture = is_archiving = False
        elif verdict.reason is Reason.EXTENSION_ERROR:
            self._count_extension_error(exchange.url, verdict.detail)
        if _supersedes(stored, exchange.at, _is_definite(verdict), bool(page.visit.content)):
            self._add_page(
                page, verdict, stored, is_archived=is_archiving and not page.visit.noarchive
            )
        return lacks_capture and not page.visit.noarchive

    def _count_extension_error(self, url: str, detail: str) -> None:
        self.extension_errors += 1
        self.first_extension_error = self.first_extension_error or (url, detail)
        self._batch.extra_writes.append(partial(note_error, url=url, detail=detail))

    def _add_page(
        self, page: Page, verdict: Verdict, stored: KnownUrl | None, is_archived: bool
    ) -> None:
        url, batch = page.job.url, self._batch
        kind = JobKind.SITEMAP if verdict.reason is Reason.SITEMAP else JobKind.PAGE
        if page.is_file and is_web(url):
            kind = stored.kind if stored and stored.fetched_at else JobKind.REQUISITE
        if stored and is_missing(verdict):
            if is_present(stored.verdict) or stored.verdict.state is State.GONE:
                verdict = replace(verdict, state=State.GONE)
        if is_archived and verdict.reason is Reason.BINARY:
            verdict = Verdict(State.FETCHED, Reason.COPIED, verdict.detail)
        job = self._imports.add_job(url, kind)
        batch.add_outcome(Outcome(job, verdict, replace(page.visit, was_archived=is_archived)))
        batch.add_entries(job, page.entries or ())
        batch.observations.on_response(
            url, page.response, scheme_for(url).uses_tls, is_imported=True
        )
        via = Via.FEED if verdict.reason is Reason.FEED else Via.SITEMAP
        self._add_links(job, page.visit.links)
        self._add_links(job, (Link(entry.url, via) for entry in page.sitemap or ()))
        if stored and stored.queue_row:
            self._queued.append(stored.queue_row)
        self.imported_count += 1

    def _add_links(self, page: Job, links: Iterable[Link]) -> None:
        seed, depth = self._imports.seed, DEPTH + 1
        for url, via, _ in links:
            if (url := url[: MAX_URL_CHARACTERS + 1]) not in self._linked:
                self._linked[url], verdict = None, _verdict_on_link(url)
                link = DiscoveredLink(url, JobKind.PAGE, via, depth, seed, page.id, verdict)
                self._batch.add_link(link)

    def commit(self) -> None:
        batch = self._batch
        batch.links = self._imports.new_links(batch.links)
        census_write.add_servers(self._db, self._urls)
        with committing(self._db, self._archive, batch):
            self._imports.requeue(self._queued)
        self._start_batch()


def _supersedes(stored: KnownUrl | None, at: float, is_definite: bool, has_text: bool) -> bool:
    """Return whether a response wins. The newest does, unless it is a temporary failure."""
    if stored is None or stored.fetched_at is None:
        return True
    lead = 0 if abs(at - stored.fetched_at) < SAME_SECONDS else at - stored.fetched_at
    return (is_definite, lead, has_text) > (_is_definite(stored.verdict), 0, stored.has_text)


def _is_definite(verdict: Verdict) -> bool:
    has_failed = verdict.state in (State.FAILED, State.QUEUED) and not is_missing(verdict)
    return not (has_failed or verdict.flag is Flag.TRUNCATED)


def _is_robots_file(url: str) -> bool:
    return split(url)[1] in scheme_for(url).robots_paths


def _verdict_on_link(url: str) -> Verdict:
    if scheme_of(url) not in SCHEMES:
        return Verdict(State.SKIPPED, Reason.PROTOCOL, scheme_of(url) + ":")
    if len(url) > MAX_URL_CHARACTERS:
        detail = f"over {MAX_URL_CHARACTERS:,} characters"
        return Verdict(State.SKIPPED, Reason.URL_TOO_LONG, detail)
    return LINKED_ONLY
