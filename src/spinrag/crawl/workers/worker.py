"""A worker: one event loop that serves the hosts it has leased, each in a task of its own."""

import asyncio
import threading
import time
from collections.abc import Coroutine
from contextlib import aclosing, closing

from spinrag.crawl.frontier.aims import aim_of
from spinrag.crawl.frontier.frontier import Frontier, SyncResult
from spinrag.crawl.frontier.link_filter import LinkFilter
from spinrag.crawl.frontier.page_limit import PageLimit
from spinrag.crawl.hosts.connection_limits import ConnectionLimits
from spinrag.crawl.hosts.host_crawler import HostCrawler, WorkerContext
from spinrag.crawl.hosts.host_queue import HostQueue
from spinrag.crawl.hosts.registry import HostRegistry, HostSession
from spinrag.crawl.hosts.robots_cache import RobotsCache
from spinrag.crawl.parsing.parser_pool import ParserPool
from spinrag.crawl.pipeline.strategy_chain import StrategyChain
from spinrag.crawl.pipeline.trap_detector import TrapContext
from spinrag.crawl.run.refilter import refilter_skipped
from spinrag.crawl.workers.config import StopReason, WorkerConfig
from spinrag.extensions.archive.extension import copying_for
from spinrag.extensions.ascend.on_idle import afterthoughts
from spinrag.extensions.render.renderer import BROWSERS, BrowserPool
from spinrag.extensions.render.subrequests import SubrequestContext
from spinrag.fetch.browser import install
from spinrag.fetch.fetcher import MAX_CONNECTIONS, Fetcher, run_loop
from spinrag.fetch.guard import AddressGuard
from spinrag.model.host import Lease
from spinrag.model.job import JobKind, Via
from spinrag.model.options import Options
from spinrag.model.text import duration
from spinrag.model.url import host_of
from spinrag.store.archive.uploads import Uploader
from spinrag.store.archive.writer import ArchiveWriter
from spinrag.store.db.database import ConnectionLostError, Database
from spinrag.store.frontier import requeue
from spinrag.store.frontier.in_flight import InFlightLog
from spinrag.store.frontier.workers import WorkerStatus
from spinrag.store.write import extension_state
from spinrag.system.process import cores

GRACE_SECONDS = 1  # for the requests under way when a run is stopped
LISTENING_SECONDS = 5  # and when its batch broke off, as their answers may ask for a pause
CLAIM_SECONDS = 1  # a host that rests for longer leaves the rest of --max-pages to others
LOAD_SECONDS = 0.25  # over which a worker's load is measured


def work(order: WorkerConfig, worker: int, stop: threading.Event) -> StopReason:
    """Be a worker until no worker has anything left to do, a limit is reached, or `stop` is set."""
    folder, options, logins = order.folder, order.options, order.logins
    install.check(options)
    guard, aim = AddressGuard(options.allow_network), aim_of(options)
    for example in options.like:
        guard.trust_seed(host_of(example))

    async def shift(fetcher: Fetcher, only: JobKind | None) -> StopReason:
        with (
            folder.open() as db,
            closing(_writer(db, options, worker)) as archive,
            closing(Frontier(db, archive, worker, order.max_hosts, aim, only)) as frontier,
            closing(InFlightLog(folder.path, worker, MAX_CONNECTIONS + BROWSERS)) as flights,
            closing(ParserPool(options)) as readings,
        ):
            discovery = LinkFilter(frontier, guard, logins, aim.course, options.archive)
            discovery.may_guess = order.mission.may_guess
            lookouts = TrapContext(aim.allowed_traps, fetcher, discovery, readings)
            pursuit = StrategyChain(options, discovery, extension_state.load(db))
            frontier.saves(pursuit.unsaved)
            budget = PageLimit(None if only else options.max_pages)
            copying, slots = copying_for(options, folder.path), ConnectionLimits(options.per_host)

            def entrance(lease: Lease) -> HostSession:
                host = HostQueue(lease, options, slots)
                return HostSession(
                    host, RobotsCache(host, fetcher, frontier, discovery, options, copying)
                )

            entrances, browsers = HostRegistry(frontier, entrance), BrowserPool(options)
            supplier = SubrequestContext(fetcher, discovery, entrances, options.page_bytes, copying)
            shop = WorkerContext(
                *(options, frontier, fetcher, discovery, pursuit, lookouts, readings, budget),
                *(flights, copying, entrances, browsers, supplier, order.mission),
            )
            async with aclosing(browsers):
                return await _Worker(shop, order, slots).run(stop)

    async def main() -> StopReason:
        async with Fetcher(options, guard, logins) as fetcher:
            ending = await shift(fetcher, None)
            if ending is StopReason.MAX_PAGES and options.archive and order.has_last_word:
                last = await shift(fetcher, JobKind.REQUISITE)  # the last pages are not yet whole
                return ending if last is StopReason.FINISHED else last
            return ending

    return run_loop(main())


def _writer(db: Database, options: Options, worker: int) -> ArchiveWriter:
    if options.bucket:
        return Uploader(db, options.warc_size, worker, options.bucket)
    return ArchiveWriter(db, options.warc_size, worker)


class _Worker:
    def __init__(self, shop: WorkerContext, order: WorkerConfig, slots: ConnectionLimits) -> None:
        self._shop = shop
        self._options = shop.options
        self._frontier = shop.frontier
        self._discovery = shop.discovery
        self._budget = shop.budget
        self._order = order
        self._slots = slots
        self._load = _Load()
        self._servers: dict[str, asyncio.Task[None]] = {}
        self._visits: set[asyncio.Task[None]] = set()
        self._error: BaseException | None = None

    async def run(self, stop: threading.Event) -> StopReason:
        try:
            ending = await self._until_done(stop)
            await self._let_visits_end(GRACE_SECONDS)
        except ConnectionLostError:
            await self._let_visits_end(LISTENING_SECONDS)
            await self._frontier.abandon()
            raise
        finally:
            await _cancel({*self._servers.values(), *self._visits})
        await self._frontier.finish(self._budget.claim(0))
        if self._error:
            raise self._error
        return ending

    async def _let_visits_end(self, seconds: float) -> None:
        await _cancel(set(self._servers.values()))
        if self._visits:
            await asyncio.wait(self._visits, timeout=seconds)

    async def _until_done(self, stop: threading.Event) -> StopReason:
        while not (stop.is_set() or self._error):
            was_quiet = not self._visits
            busy = [host for host in self._frontier.hosts if host.held]
            report = WorkerStatus(len(busy), _waiting_note(busy), self._load.read())
            soon = time.monotonic() + CLAIM_SECONDS
            ready = sum(bool(host.in_flight) or host.pace.ready_at < soon for host in busy)
            claim = self._budget.claim(ready * self._options.per_host)
            news = await self._frontier.exchange(report, claim)
            self._take_in(news)
            if was_quiet and not (news.has_work or self._visits or self._frontier.has_unsaved_work):
                if await self._look_again():
                    self._frontier.hurry()
                elif news.awaits_uploads:
                    await self._frontier.seal()
                else:
                    return StopReason.FINISHED
            if self._budget.is_spent and was_quiet:
                return StopReason.MAX_PAGES
            if time.monotonic() >= self._order.until:
                return StopReason.MAX_TIME
            await self._frontier.until_exchange_is_due(0 if busy else news.roster.workers - 1)
        return StopReason.INTERRUPTED

    def _take_in(self, news: SyncResult) -> None:
        self._discovery.learn(news.seeds)
        for name in news.released:
            self._servers.pop(name).cancel()
        for lease in news.leases:
            entrance = self._shop.entrances.leased(lease)
            self._frontier.hold(entrance.host)
            self._servers[entrance.host.name] = self._spawn(
                HostCrawler(entrance, self._shop).serve(self._start_visit)
            )
        roster = news.roster
        self._budget.receive(roster)
        self._slots.leased_until = news.leased_until
        self._slots.share_among(roster.workers)
        self._shop.readings.has_spare_core = cores() > min(roster.workers, roster.hosts)

    async def _look_again(self) -> bool:
        """With the queue empty, see whether what was learnt since admits URLs that were refused."""
        if await self._frontier.at_length(lambda db: refilter_skipped(db) | afterthoughts(db)):
            return True
        within = self._discovery.depth_limit
        shortened = await self._frontier.in_store(lambda db: requeue.take_shortened(db, within))
        for page, links in shortened:
            if page.depth == 0 and links and links[0].via is not Via.REDIRECT:
                self._discovery.seed_read(page, links)
            self._discovery.offer_links(page, links, page.barren)
        return bool(shortened)

    def _start_visit(self, visit: Coroutine[None, None, None]) -> None:
        self._visits.add(self._spawn(visit))

    def _spawn(self, coroutine: Coroutine[None, None, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(coroutine)
        task.add_done_callback(self._task_ended)
        return task

    def _task_ended(self, task: asyncio.Task[None]) -> None:
        self._visits.discard(task)
        if not task.cancelled():
            self._error = self._error or task.exception()
        if self._error or not (self._visits or self._has_more_to_start()):
            self._frontier.hurry()

    def _has_more_to_start(self) -> bool:
        return self._budget.has_room and any(host.buffer for host in self._frontier.hosts)


class _Load:
    """The share of its time that this process has lately spent on a core."""

    def __init__(self) -> None:
        self._since, self._spent, self._share = time.monotonic(), time.process_time(), 0.0

    def read(self) -> float:
        now, spent = time.monotonic(), time.process_time()
        if now - self._since >= LOAD_SECONDS:
            self._share = (spent - self._spent) / (now - self._since)
            self._since, self._spent = now, spent
        return self._share


async def _cancel(tasks: set[asyncio.Task[None]]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


def _waiting_note(busy: list[HostQueue]) -> str:
    now = time.monotonic()
    if not busy or not all(host.pace.is_resting(now) for host in busy):
        return ""
    host = min(busy, key=lambda host: host.pace.rest_until)
    wait = duration(host.pace.rest_until - now)
    return f"{host.name} {host.note or 'asked for a pause'}; asking again in {wait}"
