"""The way of a job, from the queue of its host to its outcome."""

import time
from collections.abc import Callable, Coroutine
from contextlib import suppress
from dataclasses import dataclass, field, replace

from spinrag.crawl.budget import PageBudget
from spinrag.crawl.copies import Copies
from spinrag.crawl.discovery import Discovery
from spinrag.crawl.entrances import Entrance, Entrances
from spinrag.crawl.frontier import Frontier
from spinrag.crawl.host import ParkedError
from spinrag.crawl.items import Items
from spinrag.crawl.lookout import Lookout, Lookouts
from spinrag.crawl.missions import Mission
from spinrag.crawl.origins import NO_CONNECTION
from spinrag.crawl.privacy import Privacy
from spinrag.crawl.pursuit import Pursuit
from spinrag.crawl.readings import Readings
from spinrag.crawl.rendering import Browsers, Renderer
from spinrag.crawl.rendering_requests import Supplier
from spinrag.crawl.visitor import Visitor
from spinrag.fetch.fetcher import Fetcher
from spinrag.model.document import Reading
from spinrag.model.job import NEXT_RUN, Job
from spinrag.model.options import Options
from spinrag.model.request import Copying
from spinrag.model.response import Failure, Response
from spinrag.model.verdict import QUEUED, Reason, State, Verdict
from spinrag.model.visit import Outcome, Rendering
from spinrag.policy.binaries import has_no_links
from spinrag.policy.walls import Walls, is_challenge
from spinrag.store.flights import Flights


@dataclass(frozen=True, slots=True)
class Workshop:
    """What the hosts of one worker share."""

    options: Options
    frontier: Frontier
    fetcher: Fetcher
    discovery: Discovery
    pursuit: Pursuit
    lookouts: Lookouts
    readings: Readings
    budget: PageBudget
    flights: Flights
    copying: Copying | None
    entrances: Entrances
    browsers: Browsers
    supplier: Supplier
    mission: Mission
    privacy: Privacy = field(default_factory=Privacy)


class HostCrawler:
    def __init__(self, entrance: Entrance, shop: Workshop) -> None:
        self._entrance = entrance  # which a browser finds for as long as it is held
        self._host, self._origins = entrance.host, entrance.origins
        self._shop = shop
        items = Items(shop.options, shop.frontier, shop.discovery, self._origins)
        self._copies = Copies(shop.copying, shop.options.robot_name, shop.discovery, shop.readings)
        self._renderer = None
        if shop.options.render or shop.options.render_all:
            self._renderer = Renderer(
                *(shop.options, shop.browsers, shop.supplier),
                *(shop.frontier, shop.readings, self._copies),
            )
        render = self._renderer.as_shown if self._renderer else None
        self._lookout = Lookout(self._host, self._origins, shop.lookouts, render)
        self._visitor = Visitor(
            *(shop.options, shop.frontier, shop.discovery, shop.readings),
            *(self._lookout, items, self._copies),
        )
        self._walls = Walls()

    async def serve(self, start: Callable[[Coroutine[None, None, None]], None]) -> None:
        """Start a visit for each job, as soon as the host's manners allow."""
        host, frontier, budget = self._host, self._shop.frontier, self._shop.budget
        with suppress(ParkedError):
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
        if isinstance(outcome, Reading):
            outcome = await self._render(job, result, outcome)
        self._shop.frontier.record(self._host, outcome)
        if job.kind.counts:
            is_settled = outcome.verdict.state not in (State.QUEUED, State.REDIRECT)
            self._shop.budget.settle(is_settled and outcome.visit is not None)

    async def _outcome_of(self, job: Job, result: Response | Failure) -> Outcome | Reading:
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

    async def _render(self, job: Job, result: Response | Failure, source: Reading) -> Outcome:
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
