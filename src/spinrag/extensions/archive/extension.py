"""--archive: recording each response, and queueing the files that a page needs to display."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial

from spinrag.crawl.extension import EngineExtension, PageEvent
from spinrag.crawl.pipeline.page import Page
from spinrag.crawl.run.setup import RunSetup
from spinrag.crawl.workers.context import WorkerContext
from spinrag.extract.html.links import resolve_requisites
from spinrag.extract.rewrite.requisites import TYPES_WITH_REQUISITES, find_requisites
from spinrag.model.job import DiscoveredLink, Job, JobKind, Purpose, Via
from spinrag.model.network.exchange import Exchange
from spinrag.model.network.request import Request
from spinrag.model.schemes.hash_routes import route_of
from spinrag.model.text import byte_size, one_line
from spinrag.model.url import UrlResolver, host_of
from spinrag.model.verdict import Reason, State, Verdict
from spinrag.model.visit import Visit
from spinrag.store.archive.repair import mark_lost_as_unarchived
from spinrag.store.db.database import Database
from spinrag.store.recrawl import runs
from spinrag.system.bounded import BoundedCache

MAX_NESTING = 8  # Style sheets and frames may nest this deep, counting their redirects.
MAX_NESTED = 20_000  # This limits a host's deeply nested requisites, which may never end.
REMEMBERED_URLS = 100_000


class Archive(EngineExtension):
    """The store writes the recorded exchanges to WARC files, in the commit of their visits."""

    needs_every_url = True
    finishing_jobs = JobKind.REQUISITE  # so that the last pages have their images and style sheets

    @classmethod
    def on_start(cls, db: Database, run: RunSetup) -> None:
        def queue_pages_without_a_copy() -> None:
            if mark_lost_as_unarchived(db) or "archive" in run.changed:
                runs.queue_unarchived(db, time.time())

        if run.mode.may_copy:
            run.writes.append(queue_pages_without_a_copy)

    def __init__(self, worker: WorkerContext, saved: Mapping[str, str]) -> None:
        super().__init__(worker, saved)
        self._queued = BoundedCache[str, None](REMEMBERED_URLS)
        self._nested_by_host = BoundedCache[str, int](REMEMBERED_URLS)

    async def on_request(self, job: Job, request: Request) -> Request:
        if job.last and job.last.lacks_copy:  # a 304 would bring nothing to copy
            request = replace(request, etag="", last_modified="")
        wanted = partial(_is_wanted, request.wanted)
        return replace(request, recording=self.worker.recording, wanted=wanted)

    def on_page(self, event: PageEvent) -> None:
        page, exchange, visit = event.page, event.exchange, event.visit
        if page and visit and route_of(event.job.url):
            self._on_route(event, page, visit)
            return
        if not exchange:
            return
        noarchive = page.robots.noarchive if page else ""
        if page and page.is_file and visit:
            event.verdict = _verdict_on_file(page, exchange, noarchive)
            visit = visit if noarchive else replace(visit, size=visit.size or exchange.size)
        if visit is None or noarchive:
            exchange.payload.close()
            event.visit = visit and replace(visit, noarchive=True)
            return
        event.visit = replace(visit, exchange=replace(exchange, credentialed=visit.credentialed))
        if page and (page.is_read or page.is_file):
            event.discovered += self._check_requisites(page.job, _requisites_of(page))

    def _on_route(self, event: PageEvent, page: Page, visit: Visit) -> None:
        """A hash route has no response of its own. Its shell is archived under the shell's URL."""
        may_copy = not page.robots.noarchive and event.job.purpose is not Purpose.CHECK
        if event.exchange and may_copy:
            self.worker.frontier.add_exchange(
                replace(event.exchange, credentialed=visit.credentialed)
            )
        elif event.exchange:
            event.exchange.payload.close()
        if may_copy and page.is_read:
            event.discovered += self._check_requisites(page.job, _requisites_of(page))

    def _check_requisites(self, carrier: Job, urls: Iterable[str]) -> Iterator[DiscoveredLink]:
        chain = (*carrier.redirects, carrier.url) if carrier.kind is JobKind.REQUISITE else ()
        host, depth = host_of(carrier.url), carrier.depth + 1
        for url in urls:
            if url in self._queued:
                continue
            if len(chain) > 1:
                nested = self._nested_by_host.get(host, 0)
                if len(chain) > MAX_NESTING or nested >= MAX_NESTED:
                    return
                self._nested_by_host[host] = nested + 1
            self._queued[url] = None
            yield self.worker.link_filter.check(
                carrier, url, Via.REQUISITE, depth, kind=JobKind.REQUISITE, redirects=chain
            )


def _is_wanted(otherwise: Callable[[str, bytes], bool], media_type: str, start: bytes) -> bool:
    return media_type in TYPES_WITH_REQUISITES or otherwise(media_type, start)


def _verdict_on_file(page: Page, exchange: Exchange, noarchive: str) -> Verdict:
    if noarchive:
        return Verdict(State.NOTED, Reason.NOARCHIVE, one_line(noarchive))
    if exchange.truncated:
        reason = Reason.TOO_LARGE if exchange.truncated == "length" else Reason.COPIED
        return Verdict(State.FETCHED, reason, f"its copy ends at {byte_size(exchange.size)}")
    if page.reader and not page.response.is_complete:
        return Verdict(State.FETCHED, Reason.TOO_LARGE, "it is archived, and not parsed")
    return Verdict(State.FETCHED, Reason.COPIED, page.visit.content_type)


def _requisites_of(page: Page) -> Iterator[str]:
    """Yield the URLs that a page needs, also before it was rendered, or that a style sheet does."""
    url, response = page.job.url, page.response
    yield from page.requisites
    if page.parsed:
        yield from resolve_requisites(url, page.parsed)
    elif response.is_complete:
        hrefs = find_requisites(page.visit.content_type, response.body, response.headers.charset)
        yield from filter(None, map(UrlResolver(url).resolve, hrefs))
