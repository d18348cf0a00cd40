"""A worker: one event loop that serves the hosts it has leased, each in a task of its own."""

import asyncio
import threading
import time
from collections.abc import Callable, Coroutine
from contextlib import closing, suppress
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from spinrag.crawl.discovery import Discovery
from spinrag.crawl.frontier import Frontier, News
from spinrag.crawl.host import Host, ParkedError
from spinrag.crawl.origins import NO_CONNECTION, Origins
from spinrag.crawl.rejudge import rejudge
from spinrag.crawl.slots import PageBudget, Slots
from spinrag.crawl.visitor import Visitor
from spinrag.fetch.fetcher import Fetcher, run_loop
from spinrag.fetch.guard import AddressGuard
from spinrag.model.job import Job, Kind
from spinrag.model.options import Options
from spinrag.model.response import Failure
from spinrag.model.text import duration
from spinrag.model.verdict import QUEUED, State, Verdict
from spinrag.model.visit import Outcome
from spinrag.store import queue
from spinrag.store.database import Database

MAX_HOSTS = 2_000
GRACE_SECONDS = 1  # for the requests under way when a run is stopped


class Ending(StrEnum):
    FINISHED = "finished"
    MAX_PAGES = "max-pages"
    MAX_TIME = "max-time"
    INTERRUPTED = "interrupted"


@dataclass(slots=True)
class Activity:
    """Written by the worker, and read from any thread."""

    pages: int = 0
    hosts: int = 0
    """Those that have work now."""
    note: str = ""
    """What the worker is waiting for, if that needs saying."""


def work(
    store: Path,
    options: Options,
    stop: threading.Event,
    activity: Activity,
    max_hosts: int = MAX_HOSTS,
) -> Ending:
    """Be a worker until no worker has anything left to do, a limit is reached, or `stop` is set."""

    async def main() -> Ending:
        guard = AddressGuard(options.allow_network)
        with Database(store) as db, closing(Frontier(db, max_hosts)) as frontier:
            async with Fetcher(options, guard) as fetcher:
                discovery = Discovery(frontier, guard)
                return await _Worker(options, frontier, fetcher, discovery, activity).run(stop)

    return run_loop(main())


class _Worker:
    def __init__(
        self,
        options: Options,
        frontier: Frontier,
        fetcher: Fetcher,
        discovery: Discovery,
        activity: Activity,
    ) -> None:
        self._options = options
        self._frontier = frontier
        self._fetcher = fetcher
        self._discovery = discovery
        self._activity = activity
        self._visitor = Visitor(options, frontier, discovery)
        self._slots = Slots(options.per_host)
        self._budget = PageBudget(options.max_pages)
        self._servers: dict[str, asyncio.Task[None]] = {}
        self._visits: set[asyncio.Task[None]] = set()
        self._error: BaseException | None = None

    async def run(self, stop: threading.Event) -> Ending:
        try:
            ending = await self._until_done(stop)
            await _cancel(set(self._servers.values()))
            if self._visits:
                await asyncio.wait(self._visits, timeout=GRACE_SECONDS)
        finally:
            await _cancel({*self._servers.values(), *self._visits})
        await self._frontier.finish()
        if self._error:
            raise self._error
        return ending

    async def _until_done(self, stop: threading.Event) -> Ending:
        started = time.monotonic()
        while not (stop.is_set() or self._error):
            was_quiet = not self._visits
            news = await self._frontier.exchange()
            self._take_in(news)
            if was_quiet and not (news.has_work or self._visits or self._frontier.has_unsaved_work):
                if not await self._look_again():
                    return Ending.FINISHED
                self._frontier.hurry()
            if self._budget.is_spent and was_quiet:
                return Ending.MAX_PAGES
            if time.monotonic() - started >= (self._options.max_time or float("inf")):
                return Ending.MAX_TIME
            await self._frontier.until_exchange_is_due()
        return Ending.INTERRUPTED

    def _take_in(self, news: News) -> None:
        self._discovery.learn(news.seeds)
        for name in news.released:
            self._servers.pop(name).cancel()
        for lease in news.leases:
            host = Host(lease, self._options, self._slots)
            self._frontier.hold(host)
            self._servers[host.name] = self._spawn(self._serve(host))
        busy = [host for host in self._frontier.hosts if host.held]
        self._activity.hosts = len(busy)
        self._activity.note = _waiting_note(busy)

    async def _look_again(self) -> bool:
        """With the queue empty, see whether what was learnt since admits URLs that were refused."""
        if await self._frontier.in_store(rejudge):
            return True
        if not self._discovery.limits_depth:
            return False
        shortened = await self._frontier.in_store(queue.take_shortened)
        for page, links in shortened:
            self._discovery.offer_links(page, links)
        return bool(shortened)

    def _spawn(self, coroutine: Coroutine[None, None, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(coroutine)
        task.add_done_callback(self._task_ended)
        return task

    def _task_ended(self, task: asyncio.Task[None]) -> None:
        self._visits.discard(task)
        if not task.cancelled():
            self._error = self._error or task.exception()
        if self._error or (not self._visits and self._budget.is_spent):
            self._frontier.hurry()

    async def _serve(self, host: Host) -> None:
        """Start a visit for each job of one host, as soon as its manners allow."""
        frontier = self._frontier
        origins = Origins(host, self._fetcher, frontier, self._discovery, self._options.robot_name)
        with suppress(ParkedError):
            while True:
                await frontier.room()
                job = await host.next_job()
                frontier.taken_from(host)
                if refusal := self._no_longer_admitted(job) or await origins.refusal(job):
                    frontier.record(host, refusal)
                elif not self._budget.is_spent:
                    end_turn = await host.turn(
                        self._budget.needed() if job.kind is Kind.PAGE else ()
                    )
                    self._visits.add(self._spawn(self._visit(job, host, origins, end_turn)))
        frontier.hurry()

    def _no_longer_admitted(self, job: Job) -> Outcome | None:
        """The options may have changed since it was queued."""
        verdict, _ = self._discovery.admission.judge(
            job.url, job.kind, job.via, job.depth, job.seed
        )
        return None if verdict is QUEUED else Outcome(job, verdict)

    async def _visit(
        self, job: Job, host: Host, origins: Origins, end_turn: Callable[[], None]
    ) -> None:
        try:
            result = await self._fetcher.fetch(self._visitor.request_for(job))
            host.hear(result, is_retry=job.attempts > 0)
            origins.hear(job.url, result)
            if isinstance(result, Failure) and result.reason in NO_CONNECTION:
                verdict = Verdict(State.QUEUED, result.reason, result.detail)
                outcome = Outcome(job, verdict, due=time.time(), attempts=job.attempts)
            else:
                outcome = await self._visitor.outcome_of(job, result)
            self._frontier.record(host, outcome)
        finally:
            end_turn()
        if job.kind is Kind.PAGE:
            is_settled = outcome.verdict.state not in (State.QUEUED, State.REDIRECT)
            self._budget.settle(is_settled and outcome.visit is not None)
            self._activity.pages = self._budget.spent


async def _cancel(tasks: set[asyncio.Task[None]]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


def _waiting_note(busy: list[Host]) -> str:
    now = time.time()
    if not busy or not all(host.pace.is_resting(now) for host in busy):
        return ""
    host = min(busy, key=lambda host: host.pace.rest_until)
    wait = duration(host.pace.rest_until - now)
    return f"{host.name} {host.note or 'asked for a pause'}; asking again in {wait}"
