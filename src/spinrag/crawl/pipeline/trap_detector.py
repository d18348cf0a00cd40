"""Applying the trap rules of `policy/traps`, and fetching the made-up URLs that they ask for."""

import time
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial

from spinrag.crawl.hosts.origin_health import NO_CONNECTION
from spinrag.crawl.hosts.registry import HostSession
from spinrag.crawl.pipeline.copy_detector import CopyDetector
from spinrag.crawl.pipeline.page import Page
from spinrag.crawl.pipeline.view_detector import ViewDetector
from spinrag.crawl.workers.context import WorkerContext
from spinrag.extract.formats import is_worth_reading, reader_for
from spinrag.extract.html.links import resolve_links
from spinrag.model.document import Link, UnreadableError
from spinrag.model.job import WEAK, Job, JobKind, Via
from spinrag.model.network.request import Request
from spinrag.model.network.response import Failure, Response
from spinrag.model.schemes.registry import scheme_for
from spinrag.model.url import UrlResolver, host_of
from spinrag.model.verdict import QUEUED, Verdict
from spinrag.model.visit import Outcome
from spinrag.policy.traps.gopher_urls import (
    as_gopher_url,
    as_web_url,
    job_in_web_form,
    page_in_web_form,
)
from spinrag.policy.traps.host_rules import HostTrapRules
from spinrag.policy.traps.novelty import Novelty, PageSample
from spinrag.policy.traps.probes import Probe, ProbeFailedError
from spinrag.policy.traps.state import ALLOW_ALL, TrapState
from spinrag.policy.traps.wildcard_dns import WildcardDnsDetector
from spinrag.policy.urls.scope import domain_of
from spinrag.system.bounded import BoundedCache

PROBE_BYTES = 2_000_000  # the start of a longer page is enough to judge it
PROBE_ATTEMPTS = 3  # while the server is down or busy
REMEMBERED_DOMAINS = 10_000

_SELF_LIMITING = (JobKind.REQUISITE, JobKind.SUBMISSION)  # these have budgets of their own


class _TryLaterError(Exception):
    """The server is down or busy, which says nothing about the URL that was made up."""


class TrapContext:
    """What a worker knows about traps across its hosts."""

    def __init__(self, worker: WorkerContext) -> None:
        is_exhaustive = worker.frontier.scheduler.is_exhaustive
        allowed = worker.options.allow_trap if is_exhaustive else (ALLOW_ALL,)
        is_new = worker.link_filter.is_new
        self.state = TrapState(
            lambda url: is_new(as_gopher_url(url)), allowed, time.gmtime().tm_year
        )
        self.copies = CopyDetector(worker.frontier)
        self.views = ViewDetector(worker.frontier, is_new)
        self._domains = BoundedCache[str, WildcardDnsDetector](REMEMBERED_DOMAINS)

    def subdomains_of(self, domain: str) -> WildcardDnsDetector:
        if domain not in self._domains:
            self._domains[domain] = WildcardDnsDetector(domain, self.state)
        return self._domains[domain]


class TrapDetector:
    """Detects the spider traps of one host."""

    def __init__(
        self,
        session: HostSession,
        worker: WorkerContext,
        shared: TrapContext,
        on_response: Callable[[Page], Awaitable[object]],
    ) -> None:
        """`on_response` lets extensions change the response to a probe, as they do a real one."""
        self._host = host = session.host
        self._robots = session.robots
        self._worker = worker
        self._shared = shared
        self._on_response = on_response
        self._domain = domain_of(host.name)
        self._rules = HostTrapRules(host.name, self._domain, host.pattern_stats, shared.state)
        for url, title, text in host.stored_samples:
            self._rules.restore_page(PageSample(as_web_url(url), title, text))
        host.stored_samples = ()

    async def host_refusal(self, job: Job) -> Outcome | None:
        """Refuse a subdomain that wildcard DNS made up. Ask this before robots.txt is fetched."""
        is_judged = job.kind is JobKind.PAGE and not _is_exempt(job)
        if not (self._is_subdomain(self._host.name) and is_judged):
            return None
        subdomains = self._shared.subdomains_of(self._domain)
        is_from_sibling = self._is_subdomain(host_of(job.referrer))
        return await self._run_probe(job, subdomains.check(job, is_from_sibling))

    async def refusal(self, job: Job) -> Outcome | None:
        if _is_exempt(job):
            return None
        return await self._run_probe(job, self._rules.check(job_in_web_form(job)))

    def on_page(self, job: Job, page: PageSample) -> int:
        """Learn from a page. Return how many pages in a row, up to it, were unproductive."""
        if _is_exempt(job):
            return job.unproductive + 1 if job.last and job.unproductive else 0
        job, page = job_in_web_form(job), page_in_web_form(page)
        is_new = self._shared.state.is_new
        new_links = (url for url, via, _ in page.links if via not in WEAK and is_new(url))
        novelty = self._rules.on_page(job, page, new_links)
        if not page.is_static:
            self._host.sample_ids.append(job.id)
        if self._is_subdomain(self._host.name):
            if not self._shared.subdomains_of(self._domain).on_page(job, page, novelty):
                return job.unproductive + 1
        if novelty is Novelty.TEXT or job.depth == 0:
            return 0
        return 1 if novelty is Novelty.WORD else job.unproductive + 1

    def on_other_response(self, job: Job, is_productive: bool) -> None:
        """Learn from a request that gave no page: an error, a redirect, a sitemap or a file."""
        if not _is_exempt(job):
            job, novelty = job_in_web_form(job), Novelty.WORD if is_productive else Novelty.NOTHING
            self._host.pattern_stats.locate(job.url).count_request(job, novelty)

    def _is_subdomain(self, host: str) -> bool:
        is_below = host.endswith("." + self._domain)
        return is_below and not self._worker.link_filter.url_filter.is_seed_host(host)

    async def _run_probe(self, job: Job, probe: Probe[Verdict | None]) -> Outcome | None:
        """Fetch each URL that a rule yields and send it the page, until it returns its verdict."""
        try:
            url = next(probe)
            while True:
                try:
                    page = await self._fetch(replace(job, url=as_gopher_url(url)))
                except ProbeFailedError as error:
                    url = probe.throw(error)
                else:
                    url = probe.send(page)
        except StopIteration as end:
            verdict: Verdict | None = end.value
        except _TryLaterError:
            return Outcome(job, QUEUED, due=time.time() + 1, attempts=job.attempts + 1)
        finally:
            probe.close()
        due = time.time() + 1 if verdict is QUEUED else None
        return Outcome(job, verdict, due=due, attempts=job.attempts) if verdict else None

    async def _fetch(self, job: Job) -> PageSample | None:
        """Fetch a made-up URL as politely as a real one. Nothing of it is stored."""
        links = self._worker.link_filter
        is_allowed = links.may_guess and links.url_filter.check_job(job) is QUEUED
        if not (is_allowed and await self._robots.allows(job)):
            raise ProbeFailedError
        wanted = partial(is_worth_reading, url=job.url)
        request = Request(job.url, PROBE_BYTES, wanted, truncate=True)
        with await self._host.acquire():
            result = await self._worker.fetcher.fetch(request)
        self._host.on_response(result, is_retry=True)
        if isinstance(result, Failure) or result.status in (429, 503):
            is_temporary = isinstance(result, Response) or result.reason in NO_CONNECTION
            if is_temporary and job.attempts < PROBE_ATTEMPTS:
                raise _TryLaterError
            raise ProbeFailedError
        await self._on_response(page := Page(job, result, is_probe=True))
        return await self._sample_of(page.response)

    async def _sample_of(self, response: Response) -> PageSample | None:
        reader = reader_for(response.headers.media_type, response.body, response.url)
        if not (response.is_success and reader):
            return None
        try:
            _, parsed = await self._worker.parsers.parse(
                reader, response.body, response.headers.charset
            )
        except UnreadableError:
            raise ProbeFailedError from None
        document, resolve = parsed.document, UrlResolver(response.url).resolve
        entries = ((resolve(entry.href), entry.name) for entry in parsed.items if entry.href)
        links = resolve_links(response.url, parsed, keeps_routes=self._worker.options.runs_scripts)
        links += tuple(Link(url, Via.LINK, name) for url, name in entries if url)
        return page_in_web_form(PageSample.of(response.url, document, links))


def _is_exempt(job: Job) -> bool:
    """Return True for a job that the trap rules leave alone.

    An FTP server shows only files that exist, and its loops have their own rule. A page that is
    visited again was judged the first time.
    """
    return scheme_for(job.url).serves_files or job.kind in _SELF_LIMITING or job.last is not None
