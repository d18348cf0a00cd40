"""Holding imported answers against the store, and committing those that are news."""

import time
from collections.abc import Iterable
from dataclasses import replace

from spinrag.crawl.frontier.frontier import BATCH_BYTES, BATCH_JOBS
from spinrag.crawl.pipeline.page import Page
from spinrag.maintenance.warc_import.queries import DEPTH, LEFT, SAME_SECONDS, Imports, KnownUrl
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
REMEMBERED_URLS = 100_000  # spares the store the links that every page repeats


class ImportWriter:
    def __init__(self, db: Database, options: Options) -> None:
        self._db = db
        self._copies = options.archive
        self._imports = Imports(db)
        self._reader = ImportReader(options)
        self._writer = ArchiveWriter(db, options.warc_size)
        self._linked = BoundedCache[str, None](REMEMBERED_URLS)
        self.taken = self.copied = 0
        self._begin()

    def _begin(self) -> None:
        self._batch = Batch()
        self._urls: set[str] = set()
        self._errands: list[Row] = []
        self._since = time.monotonic()

    def close(self) -> None:
        self._reader.close()
        self._writer.close()

    async def take(self, exchange: Exchange, may_copy: bool = True) -> None:
        """It closes the payload."""
        if exchange.url in self._urls:  # so that the store can say which of the two counts
            self.commit()
        self._urls.add(exchange.url)
        if await self._take(exchange, may_copy and self._copies):
            self._batch.add_exchange(exchange)
            self._batch.size += exchange.size
            self.copied += 1
        else:
            exchange.payload.close()
        is_full = len(self._urls) >= BATCH_JOBS or self._batch.size >= BATCH_BYTES
        if is_full or time.monotonic() - self._since > BATCH_SECONDS:
            self.commit()

    async def _take(self, exchange: Exchange, copies: bool) -> bool:
        """Whether to copy it."""
        stored = self._imports.stored(exchange.url)
        if stored and stored.verdict.reason is Reason.FORGOTTEN:
            return False
        lacks_copy = copies and not self._imports.has_copy(exchange)
        if _is_robots_file(exchange.url):
            return lacks_copy
        if not (lacks_copy or _beats(stored, exchange.at, is_sure=True, has_text=True)):
            return False
        page, verdict = await self._reader.read(exchange)
        if _beats(stored, exchange.at, _is_sure(verdict), bool(page.visit.content)):
            self._take_in(page, verdict, stored, is_archived=copies and not page.visit.noarchive)
        return lacks_copy and not page.visit.noarchive

    def _take_in(
        self, page: Page, verdict: Verdict, stored: KnownUrl | None, is_archived: bool
    ) -> None:
        url, batch = page.job.url, self._batch
        kind = JobKind.SITEMAP if verdict.reason is Reason.SITEMAP else JobKind.PAGE
        if page.is_file and is_web(url):
            kind = stored.kind if stored and stored.answered_at else JobKind.REQUISITE
        if stored and is_missing(verdict):
            if is_present(stored.verdict) or stored.verdict.state is State.GONE:
                verdict = replace(verdict, state=State.GONE)
        if is_archived and verdict.reason is Reason.BINARY:
            verdict = Verdict(State.FETCHED, Reason.COPIED, verdict.detail)
        job = self._imports.job_for(url, kind)
        batch.add_outcome(Outcome(job, verdict, replace(page.visit, was_archived=is_archived)))
        batch.add_entries(job, page.entries or ())
        batch.observations.on_response(
            url, page.response, scheme_for(url).uses_tls, is_imported=True
        )
        via = Via.FEED if verdict.reason is Reason.FEED else Via.SITEMAP
        self._note_links(job, page.visit.links)
        self._note_links(job, (Link(entry.url, via) for entry in page.sitemap or ()))
        if stored and stored.errand:
            self._errands.append(stored.errand)
        self.taken += 1

    def _note_links(self, page: Job, links: Iterable[Link]) -> None:
        seed, depth = self._imports.seed, DEPTH + 1
        for url, via, _ in links:
            if (url := url[: MAX_URL_CHARACTERS + 1]) not in self._linked:
                self._linked[url], verdict = None, _verdict_on_link(url)
                link = DiscoveredLink(url, JobKind.PAGE, via, depth, seed, page.id, verdict)
                self._batch.add_link(link)

    def commit(self) -> None:
        batch = self._batch
        batch.links = self._imports.unknown(batch.links)
        census_write.see(self._db, self._urls)
        with committing(self._db, self._writer, batch):
            self._imports.requeue(self._errands)
        self._begin()


def _beats(stored: KnownUrl | None, at: float, is_sure: bool, has_text: bool) -> bool:
    """The newest answer counts, in whatever order they come. A passing fault never beats a page."""
    if stored is None or stored.answered_at is None:
        return True
    lead = 0 if abs(at - stored.answered_at) < SAME_SECONDS else at - stored.answered_at
    return (is_sure, lead, has_text) > (_is_sure(stored.verdict), 0, stored.has_text)


def _is_sure(verdict: Verdict) -> bool:
    has_failed = verdict.state in (State.FAILED, State.QUEUED) and not is_missing(verdict)
    return not (has_failed or verdict.flag is Flag.TRUNCATED)


def _is_robots_file(url: str) -> bool:
    return split(url)[1] in scheme_for(url).robots_paths


def _verdict_on_link(url: str) -> Verdict:
    if scheme_of(url) not in SCHEMES:
        return Verdict(State.SKIPPED, Reason.PROTOCOL, scheme_of(url) + ":")
    if len(url) > MAX_URL_CHARACTERS:
        return Verdict(
            State.SKIPPED, Reason.URL_TOO_LONG, f"over {MAX_URL_CHARACTERS:,} characters"
        )
    return LEFT
