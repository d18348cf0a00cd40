"""The way of a job, from the queue of its host to its outcome."""

import time
from collections.abc import Callable, Coroutine
from contextlib import suppress
from dataclasses import dataclass, field, replace

from spinrag.crawl.frontier.frontier import Frontier
from spinrag.crawl.frontier.link_filter import LinkFilter
from spinrag.crawl.frontier.page_limit import PageLimit
from spinrag.crawl.hosts.host_queue import HostSuspendedError
from spinrag.crawl.hosts.registry import HostRegistry, HostSession
from spinrag.crawl.hosts.robots_cache import NO_CONNECTION
from spinrag.crawl.parsing.parser_pool import ParserPool
from spinrag.crawl.pipeline.credential_taint import CredentialTaint
from spinrag.crawl.pipeline.directory_entries import DirectoryEntries
from spinrag.crawl.pipeline.response_handler import ResponseHandler
from spinrag.crawl.pipeline.strategy_chain import StrategyChain
from spinrag.crawl.pipeline.trap_detector import TrapContext, TrapDetector
from spinrag.crawl.run.modes import CrawlMode
from spinrag.extensions.archive.extension import Archiver
from spinrag.extensions.render.renderer import BrowserPool, Renderer
from spinrag.extensions.render.subrequests import SubrequestContext
from spinrag.fetch.fetcher import Fetcher
from spinrag.model.document import ParseResult
from spinrag.model.job import NEXT_RUN, Job
from spinrag.model.network.request import Copying
from spinrag.model.network.response import Failure, Response
from spinrag.model.options import Options
from spinrag.model.verdict import QUEUED, Reason, State, Verdict
from spinrag.model.visit import Outcome, Rendering
from spinrag.policy.politeness.block_detection import BlockDetector, is_challenge
from spinrag.policy.urls.file_extensions import has_no_links
from spinrag.store.frontier.in_flight import InFlightLog


@dataclass(frozen=True, slots=True)
class WorkerContext:
    """What the hosts of one worker share."""

    options: Options
    frontier: Frontier
    fetcher: Fetcher
    discovery: LinkFilter
    pursuit: StrategyChain
    lookouts: TrapContext
    readings: ParserPool
    budget: PageLimit
    flights: InFlightLog
    copying: Copying | None
    entrances: HostRegistry
    browsers: BrowserPool
    supplier: SubrequestContext
    mission: CrawlMode
    privacy: CredentialTaint = field(default_factory=CredentialTaint)


class HostCrawler:
    def __init__(self, entrance: HostSession, shop: WorkerContext) -> None:
        self._entrance = entrance  # which a browser finds for as long as it is held
        self._host, self._origins = entrance.host, entrance.origins
        self._shop = shop
        items = DirectoryEntries(shop.options, shop.frontier, shop.discovery, self._origins)
        self._copies = Archiver(
            shop.copying, shop.options.robot_name, shop.discovery, shop.readings
        )
        self._renderer = None
        if shop.options.render or shop.options.render_all:
            self._renderer = Renderer(
                *(shop.options, shop.browsers, shop.supplier),
                *(shop.frontier, shop.readings, self._copies),
            )
        render = self._renderer.as_shown if self._renderer else None
        self._lookout = TrapDetector(self._host, self._origins, shop.lookouts, render)
        self._visitor = ResponseHandler(
            *(shop.options, shop.frontier, shop.discovery, shop.readings),
            *(self._lookout, items, self._copies),
        )
        self._walls = BlockDetector()

    async def serve(self, start: Callable[[Coroutine[None, None, None]], None]) -> None:
        """Start a visit for each job, as soon as the host's manners allow."""
        host, frontier, budget = self._host, self._shop.frontier, self._shop.budget
        with suppress(HostSuspendedError):
            while not budget.is_spent:
                await frontier.room()
                await self._shop.readings.sandbox.room()
                if self._renderer:
                    await self._renderer.room()
                job = self._shop.discovery.as_now_known(await host.next_job())
                frontier.taken_from(host)
                if refusal := await self._refusal(job):
                    frontier.record(host, self._shop.pursuit.after(refusal))
                    continue
                if job.crashes:  # alone, so that another crash blames nobody else
                    await host.until_quiet()
                end_turn = await host.turn(budget.needed() if job.kind.counts else ())
                start(self._visit(job, host.departure(), end_turn))
                if job.crashes:
                    await host.until_quiet()
        frontier.hurry()

    async def _refusal(self, job: Job) -> Outcome | None:
        """The rules that come before a request, the cheapest first."""
        discovery = self._shop.discovery
        if (verdict := discovery.admission.verdict_on(job)) is not QUEUED:
            return Outcome(job, verdict)  # the options have changed since it was queued
        if wall := discovery.lock_on(job.url) or self._walls.around(job.url):
            return Outcome(job, wall, due=NEXT_RUN)
        return (
            await self._lookout.host_refusal(job)
            or await self._origins.refusal(job)
            or self._noted_unseen(job)
            or await self._lookout.refusal(job)
        )

    def _noted_unseen(self, job: Job) -> Outcome | None:
        options = self._shop.options
        if options.links_only and not options.archive and job.is_only_noted and job.depth:
            if has_no_links(job.url):
                return Outcome(job, Verdict(State.NOTED, Reason.LINKS_ONLY))
        return None

    async def _visit(
        self, job: Job, sent: Callable[[], None] | None, end_turn: Callable[[], None]
    ) -> None:
        try:
            with self._shop.flights.noting(job.id):
                result = await self._shop.fetcher.fetch(self._visitor.request_for(job), sent)
                outcome = await self._outcome_of(job, result)
        finally:
            if sent:
                sent()
            end_turn()
        if isinstance(outcome, ParseResult):
            outcome = await self._render(job, result, outcome)
        self._shop.frontier.record(self._host, outcome)
        if job.kind.counts:
            is_settled = outcome.verdict.state not in (State.QUEUED, State.REDIRECT)
            self._shop.budget.settle(is_settled and outcome.visit is not None)

    async def _outcome_of(self, job: Job, result: Response | Failure) -> Outcome | ParseResult:
        """Or what the source says, if the page has yet to be rendered."""
        self._origins.hear(job.url, result)
        if isinstance(result, Failure) and result.reason in NO_CONNECTION:
            verdict = Verdict(State.QUEUED, result.reason, result.detail)
            return Outcome(job, verdict, due=time.time(), attempts=job.attempts)
        if isinstance(result, Failure) or not is_challenge(result):  # waiting does not pass one
            self._host.hear(result, is_retry=job.attempts > 0)
        is_credentialed = self._is_credentialed(job, result)
        if self._renderer and isinstance(result, Response) and self._visitor.may_be_a_page(job):
            if source := await self._renderer.reading_if_wanted(result):
                return source
        outcome = await self._visitor.outcome_of(job, result)
        return self._concluded(job, result, outcome, is_credentialed)

    async def _render(self, job: Job, result: Response | Failure, source: ParseResult) -> Outcome:
        assert self._renderer and isinstance(result, Response)
        is_credentialed = self._is_credentialed(job, result)

        async def read(page: Response, rendering: Rendering) -> Outcome:
            with self._shop.flights.noting(job.id):
                return await self._visitor.after_rendering(job, page, rendering)

        outcome = await self._renderer.outcome_of(job, result, source, read, is_credentialed)
        return self._concluded(job, result, outcome, is_credentialed)

    def _is_credentialed(self, job: Job, result: Response | Failure) -> bool:
        return self._shop.privacy.is_credentialed(job, result, self._shop.discovery.admission)

    def _concluded(
        self, job: Job, result: Response | Failure, outcome: Outcome, is_credentialed: bool
    ) -> Outcome:
        self._shop.mission.witness(outcome, result)
        outcome = self._shop.pursuit.after(outcome)
        if is_credentialed and outcome.visit:
            outcome = replace(outcome, visit=replace(outcome.visit, credentialed=True))
        if wall := self._walls.hear(
            job.url, outcome.verdict, bool(job.last and job.last.has_failed)
        ):
            self._host.park(wall.reason, wall.detail)
        return self._copies.attached(outcome, result)
