"""Crawling one host: taking each job from its queue, fetching it, and storing the outcome."""

import time
from collections.abc import Callable, Coroutine, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace

from spinrag.crawl.extension import EngineExtension, PageEvent
from spinrag.crawl.hosts.host_queue import HostSuspendedError, Permit
from spinrag.crawl.hosts.origin_health import NO_CONNECTION
from spinrag.crawl.hosts.registry import HostSession
from spinrag.crawl.hosts.second_requests import try_withheld_cookies
from spinrag.crawl.pipeline.page import Page
from spinrag.crawl.pipeline.path_case import PathCaseProber
from spinrag.crawl.pipeline.response_handler import ResponseHandler
from spinrag.crawl.pipeline.trap_detector import TrapContext, TrapDetector
from spinrag.crawl.pipeline.yield_tracker import YieldTracker
from spinrag.crawl.workers.context import WorkerContext
from spinrag.model.job import NEXT_RUN, Candidate, Job
from spinrag.model.network.request import Request
from spinrag.model.network.response import Failure, Response
from spinrag.model.schemes.registry import scheme_for
from spinrag.model.verdict import QUEUED, Flag, Reason, State, Verdict
from spinrag.model.visit import Outcome
from spinrag.policy.pages.autoindex import sort_links
from spinrag.policy.politeness.block_detection import BlockDetector, is_challenge

_SORT_LINK = Verdict(State.SKIPPED, Reason.SORT_LINK)


class HostCrawler:
    """Takes the jobs of one host through the rules, the fetcher and the pipeline, in order."""

    def __init__(
        self,
        session: HostSession,
        worker: WorkerContext,
        extensions: Sequence[EngineExtension],
        traps: TrapContext,
    ) -> None:
        self._session = session  # the registry finds it for as long as it is held here
        self._host, self._robots = session.host, session.robots
        self._worker = worker
        self._extensions = extensions
        self._path_case = PathCaseProber(session, worker)
        self._traps = TrapDetector(session, worker, traps, self._run_response_hooks)
        self._handler = ResponseHandler(worker, self._robots, self._traps, not extensions)
        self._blocks = BlockDetector()
        self._needs_every_url = any(extension.needs_every_url for extension in extensions)
        may_skip = not (self._needs_every_url or worker.mode.checks_every_link)
        self._yields = YieldTracker(session.host, worker, traps, may_skip)

    async def run(self, start: Callable[[Coroutine[None, None, None]], None]) -> None:
        """Start a visit for each job, as soon as the host's throttle allows."""
        host, worker, frontier = self._host, self._worker, self._worker.frontier
        with suppress(HostSuspendedError):
            while not worker.page_limit.is_reached:
                await frontier.wait_for_consumer()
                await frontier.wait_for_room()
                await worker.parsers.documents.wait_for_room()
                job = await host.next_job(self._yields.prospect_of, 2 * frontier.buffer_size)
                job = worker.link_filter.refreshed(job)
                frontier.on_job_taken(host)
                request = await self._refusal(job) or await self._request_for(job)
                if host.is_closed and not host.suspension:
                    break  # the job stays queued, for the next owner of the host
                if isinstance(request, Outcome):
                    self._finish_job(request)
                    continue
                quota = worker.page_limit.semaphores if job.kind.is_page else ()
                if isinstance(request, Response):  # it needs no request, and so no permit
                    for semaphore in quota:
                        await semaphore.acquire()
                    if quota and host.is_closed:  # it was closed while this waited
                        worker.page_limit.settle(is_counted=False)
                        break
                    start(self._visit_without_request(job, request))
                    continue
                if job.crashes:  # it runs alone, so that another crash is blamed on no other job
                    await host.wait_until_idle()
                permit = await host.acquire(quota, is_job=True)
                permit.hold_others_until_sent()
                start(self._visit(job, request, permit))
                if job.crashes:
                    await host.wait_until_idle()
        frontier.request_sync()

    async def _refusal(self, job: Job) -> Outcome | None:
        """Apply the rules that come before a request, the cheapest first."""
        link_filter = self._worker.link_filter
        if (verdict := link_filter.url_filter.check_job(job)) is not QUEUED:
            return Outcome(job, verdict)  # the options have changed since it was queued
        blocked = link_filter.missing_credentials(job.url) or self._blocks.folder_block(job.url)
        if blocked:
            return Outcome(job, blocked, due=NEXT_RUN)
        return (
            await self._traps.host_refusal(job)
            or await self._robots.check_job(job)
            or self._links_only_refusal(job)
            or await self._pattern_refusal(job)
        )

    async def _pattern_refusal(self, job: Job) -> Outcome | None:
        """Refuse a job whose URL pattern has a low yield, or is a trap."""
        if verdict := await self._yields.check(job):
            return None if verdict is QUEUED else Outcome(job, verdict)
        return await self._traps.refusal(job)

    def _links_only_refusal(self, job: Job) -> Outcome | None:
        """Spare --links-only the request for a file that can have no links."""
        if self._worker.options.links_only and not self._needs_every_url:
            if job.is_only_noted and job.depth and scheme_for(job.url).is_leaf(job.url):
                return Outcome(job, Verdict(State.NOTED, Reason.LINKS_ONLY))
        return None

    async def _request_for(self, job: Job) -> Request | Response | Outcome:
        request = self._handler.request_for(job)
        for extension in self._extensions:
            if isinstance(result := await extension.on_request(job, request), Verdict):
                return Outcome(job, result)
            if isinstance(result, Response):
                return result
            request = result
        return request

    async def _visit(self, job: Job, request: Request, permit: Permit) -> None:
        worker = self._worker
        with ExitStack() as held:
            held.enter_context(permit)
            held.enter_context(worker.in_flight.track(job.id))
            on_sent = permit.on_sent if self._host.unsent is permit else None
            result = await worker.fetcher.fetch(request, on_sent)
            self._session.health.on_response(job.url, result)
            if isinstance(result, Response):
                result = await try_withheld_cookies(
                    self._host, worker.fetcher, request, result, held.close
                )
            if isinstance(result, Failure) and result.reason in NO_CONNECTION:
                verdict = result.verdict(State.QUEUED)
                outcome = Outcome(job, verdict, due=time.time(), attempts=job.attempts)
                worker.frontier.add_outcome(self._host, outcome)
            else:
                # A bot challenge may come with 429 or 503, but backing off does not get past it.
                if isinstance(result, Failure) or not is_challenge(result):
                    self._host.on_response(result, is_retry=job.attempts > 0)
                outcome = await self._handle(job, request, result, held)
        self._settle_page_limit(job, outcome)

    async def _visit_without_request(self, job: Job, response: Response) -> None:
        with ExitStack() as held:
            outcome = await self._handle(job, self._handler.request_for(job), response, held)
        self._settle_page_limit(job, outcome)

    def _settle_page_limit(self, job: Job, outcome: Outcome) -> None:
        if job.kind.is_page:
            is_settled = outcome.verdict.state not in (State.QUEUED, State.REDIRECT)
            self._worker.page_limit.settle(is_settled and outcome.visit is not None)

    async def _handle(
        self, job: Job, request: Request, result: Response | Failure, held: ExitStack
    ) -> Outcome:
        """Take a response through the extensions and the pipeline, and store its outcome."""
        worker, page = self._worker, None
        is_credentialed = worker.taint.is_credentialed(job, result)
        if isinstance(result, Failure):
            outcome = self._handler.on_failure(job, result)
        else:
            page = self._handler.page_for(job, request, result)
            page.release = held.close
            if not (early := await self._run_response_hooks(page)) and page.rendering:
                held.enter_context(worker.in_flight.track(job.id))
            outcome = early or await self._handler.on_response(page)
            await self._path_case.on_page(page)
        worker.mode.on_response(outcome, result)
        if is_credentialed and outcome.visit:
            outcome = replace(outcome, visit=replace(outcome.visit, credentialed=True))
        has_failed_before = bool(job.last and job.last.has_failed)
        if outcome.verdict.state is State.FAILED and outcome.verdict.flag is not Flag.CHALLENGE:
            has_failed_before |= self._yields.expects_a_refusal(job)
        if page:
            await self._yields.on_outcome(outcome, page)
        outcome = self._finish_job(outcome, result, page)
        if block := self._blocks.on_verdict(job.url, outcome.verdict, has_failed_before):
            self._host.suspend(block.reason, block.detail)
        return outcome

    async def _run_response_hooks(self, page: Page) -> Outcome | None:
        for extension in self._extensions:
            if outcome := await extension.on_response(page):
                return outcome
        return None

    def _finish_job(
        self, outcome: Outcome, result: Response | Failure | None = None, page: Page | None = None
    ) -> Outcome:
        """Show an outcome to the extensions, and add it to the batch with the URLs that it gave.

        Nothing here awaits, so all of it and the extensions' state land in the same commit.
        """
        job, is_final = outcome.job, outcome.due in (None, NEXT_RUN)
        event = PageEvent(job, outcome.verdict, outcome.visit, outcome.parsed, is_final, page)
        event.exchange = result.exchange if result else None
        event.discovered = page.discovered if page else []
        for url, via, _ in sort_links(job.url, outcome.parsed) if outcome.parsed else ():
            event.candidates[url] = Candidate(url, via, refusal=_SORT_LINK)
        for extension in self._extensions:
            extension.on_page(event)
        self._queue_links(event)
        visit, due, attempts = event.visit, outcome.due, outcome.attempts
        is_overruled = event.verdict is not outcome.verdict
        if event.verdict.reason is Reason.EXTENSION_ERROR:
            due = NEXT_RUN  # with a due time, a failure leaves the stored page as it is
        elif event.verdict.state is State.QUEUED:
            due = NEXT_RUN if due is None else due  # a queued URL without a due time is never taken
        elif is_overruled:
            due, attempts = None, 0
        if is_overruled and visit and event.verdict.state is not State.INDEXED:
            visit = replace(visit, content=None)
        outcome = Outcome(job, event.verdict, visit, due, attempts, relevance=event.relevance)
        self._worker.frontier.add_outcome(self._host, outcome)
        if page and page.entries is not None:
            self._worker.frontier.batch.add_entries(page.listing, page.entries)
        return outcome

    def _queue_links(self, event: PageEvent) -> None:
        frontier, link_filter = self._worker.frontier, self._worker.link_filter
        job, parsed, candidates = event.job, event.parsed, event.candidates
        unproductive = parsed.unproductive if parsed else job.unproductive
        frontier.add_links(event.discovered)
        if parsed:
            rest = (link for link in parsed.links if link.url not in candidates)
            links = rest if candidates else parsed.links
            frontier.add_links(link_filter.check_links(job, links, unproductive))
        for candidate in candidates.values():
            frontier.add_links([link_filter.check_candidate(job, candidate, unproductive)])
