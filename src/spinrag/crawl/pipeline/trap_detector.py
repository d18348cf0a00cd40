"""Putting the trap rules to work: they say which made-up URLs they need, and this fetches them."""

import time
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial

from spinrag.crawl.frontier.link_filter import LinkFilter
from spinrag.crawl.hosts.host_queue import HostQueue
from spinrag.crawl.hosts.robots_cache import NO_CONNECTION, RobotsCache
from spinrag.crawl.parsing.parser_pool import ParserPool
from spinrag.extract.formats import is_worth_reading, reader_for
from spinrag.extract.html.links import links_at
from spinrag.fetch.fetcher import Fetcher
from spinrag.model.document import Link, UnreadableError
from spinrag.model.job import WEAK, Job, JobKind, Via
from spinrag.model.network.request import Request
from spinrag.model.network.response import Failure, Response
from spinrag.model.url import FTP_SCHEMES, Base, host_of, scheme_of
from spinrag.model.verdict import QUEUED, Verdict
from spinrag.model.visit import Outcome
from spinrag.policy.traps.gopher_urls import as_gopher_url, as_web_url, job_in_guise, page_in_guise
from spinrag.policy.traps.host_rules import HostTrapRules
from spinrag.policy.traps.novelty import Novelty, PageSample
from spinrag.policy.traps.probes import Probe, UnanswerableError
from spinrag.policy.traps.state import TrapState
from spinrag.policy.traps.wildcard_dns import Subdomains
from spinrag.policy.urls.scope import domain_of

TRIAL_BYTES = 2_000_000
TRIAL_ATTEMPTS = 3
MAX_DOMAINS = 10_000

_BOUNDED = (JobKind.REQUISITE, JobKind.SUBMISSION)
"""These have budgets of their own."""


class _NotNowError(Exception):
    """The server is down or busy, which says nothing about the URL that was made up."""


class TrapContext:
    """What a worker knows about traps across its hosts."""

    def __init__(
        self, lifted: tuple[str, ...], fetcher: Fetcher, discovery: LinkFilter, readings: ParserPool
    ) -> None:
        self.readings = readings
        self.fetcher = fetcher
        self.discovery = discovery
        self.knowledge = TrapState(
            lambda url: discovery.is_new(as_gopher_url(url)), lifted, time.gmtime().tm_year
        )
        self._domains: dict[str, Subdomains] = {}

    def subdomains_of(self, domain: str) -> Subdomains:
        if domain not in self._domains:
            if len(self._domains) >= MAX_DOMAINS:
                del self._domains[next(iter(self._domains))]
            self._domains[domain] = Subdomains(domain, self.knowledge)
        return self._domains[domain]


class TrapDetector:
    """On one host."""

    def __init__(
        self,
        host: HostQueue,
        origins: RobotsCache,
        shared: TrapContext,
        render: Callable[[Job, Response], Awaitable[Response]] | None,
    ) -> None:
        self._render = render
        self._host = host
        self._origins = origins
        self._shared = shared
        self._discovery = shared.discovery
        self._domain = domain_of(host.name)
        self._watch = HostTrapRules(host.name, self._domain, host.ledger, shared.knowledge)
        for url, title, text in host.recalled:
            self._watch.recall(PageSample(as_web_url(url), title, text))
        host.recalled = ()

    def _is_subdomain(self, host: str) -> bool:
        is_below = host.endswith("." + self._domain)
        return is_below and not self._discovery.admission.is_seed_host(host)

    async def host_refusal(self, job: Job) -> Outcome | None:
        """Ask this before robots.txt is fetched: for a host in a trap, that is waste too."""
        if (
            not self._is_subdomain(self._host.name)
            or job.kind is not JobKind.PAGE
            or _is_exempt(job)
        ):
            return None
        is_inbred = self._is_subdomain(host_of(job.referrer))
        return await self._hold(job, self._shared.subdomains_of(self._domain).judge(job, is_inbred))

    async def refusal(self, job: Job) -> Outcome | None:
        if _is_exempt(job):
            return None
        return await self._hold(job, self._watch.judge(job_in_guise(job)))

    def read(self, job: Job, page: PageSample) -> int:
        """Take in a page. Gives `barren` for the links on it."""
        if _is_exempt(job):
            return job.barren + 1 if job.last and job.barren else 0
        job, page = job_in_guise(job), page_in_guise(page)
        is_new = self._shared.knowledge.is_new
        new_links = (url for url, via, _ in page.links if via not in WEAK and is_new(url))
        novelty = self._watch.read(job, page, new_links)
        if not page.is_static:
            self._host.samples.append(job.id)
        if self._is_subdomain(self._host.name):
            if not self._shared.subdomains_of(self._domain).read(job, page, novelty):
                return job.barren + 1
        if novelty is Novelty.TEXT or job.depth == 0:
            return 0
        return 1 if novelty is Novelty.WORD else job.barren + 1

    def count(self, job: Job, is_fruitful: bool) -> None:
        """Take in a request that gave no page: an error, a redirect, a sitemap."""
        if not _is_exempt(job):
            job, novelty = job_in_guise(job), Novelty.WORD if is_fruitful else Novelty.NOTHING
            self._host.ledger.place(job.url).enter(job, novelty)

    async def _hold(self, job: Job, trial: Probe[Verdict | None]) -> Outcome | None:
        try:
            url = next(trial)
            while True:
                try:
                    page = await self._ask(replace(job, url=as_gopher_url(url)))
                except UnanswerableError as error:
                    url = trial.throw(error)
                else:
                    url = trial.send(page)
        except StopIteration as end:
            verdict: Verdict | None = end.value
        except _NotNowError:
            return Outcome(job, QUEUED, due=time.time() + 1, attempts=job.attempts + 1)
        finally:
            trial.close()
        due = time.time() + 1 if verdict is QUEUED else None
        return Outcome(job, verdict, due=due, attempts=job.attempts) if verdict else None

    async def _ask(self, probe: Job) -> PageSample | None:
        """Fetch a made-up URL, with all the manners of a real one. Nothing of it is stored."""
        if not self._discovery.may_guess:
            raise UnanswerableError
        if self._discovery.admission.verdict_on(probe) is not QUEUED:
            raise UnanswerableError
        if not await self._origins.allow(probe):
            raise UnanswerableError
        end_turn = await self._host.turn()
        try:
            wanted = partial(is_worth_reading, url=probe.url)
            request = Request(probe.url, TRIAL_BYTES, wanted, truncate=True)
            result = await self._shared.fetcher.fetch(request)
        finally:
            end_turn()
        self._host.hear(result, is_retry=True)
        if isinstance(result, Failure) or result.status in (429, 503):
            is_passing = isinstance(result, Response) or result.reason in NO_CONNECTION
            raise (
                _NotNowError
                if is_passing and probe.attempts < TRIAL_ATTEMPTS
                else UnanswerableError
            )
        if self._render:
            result = await self._render(probe, result)
        return await _page_of(result, self._shared.readings)


def _is_exempt(job: Job) -> bool:
    """An FTP server shows files that exist. Its only trap is a loop, which has its own rule.

    A page that is visited again has been judged.
    """
    return scheme_of(job.url) in FTP_SCHEMES or job.kind in _BOUNDED or job.last is not None


async def _page_of(response: Response, readings: ParserPool) -> PageSample | None:
    reader = reader_for(response.headers.media_type, response.body, response.url)
    if not (response.is_success and reader):
        return None
    try:
        _, reading = await readings.read(response, reader)
    except UnreadableError:
        raise UnanswerableError from None
    document, resolve = reading.document, Base(response.url).resolve
    items = ((resolve(item.href), item.name) for item in reading.items if item.href)
    links = *links_at(response.url, reading), *(Link(u, Via.LINK, name) for u, name in items if u)
    return page_in_guise(PageSample(response.url, document.title, document.text, links))
