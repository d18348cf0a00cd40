"""A worker: one event loop that crawls the hosts it has leased, each in a task of its own."""

import asyncio
import threading
import time
from collections.abc import Coroutine
from contextlib import AsyncExitStack, closing
from functools import partial

from spinrag.crawl.frontier.frontier import Frontier
from spinrag.crawl.frontier.link_filter import LinkFilter
from spinrag.crawl.frontier.page_limit import PageLimit
from spinrag.crawl.frontier.sync import StoreSync, SyncResult
from spinrag.crawl.hosts.connection_limits import ConnectionLimits
from spinrag.crawl.hosts.host_crawler import HostCrawler
from spinrag.crawl.hosts.host_queue import HostQueue
from spinrag.crawl.hosts.origin_health import OriginHealth
from spinrag.crawl.hosts.registry import HostRegistry, HostSession
from spinrag.crawl.hosts.robots_cache import RobotsCache
from spinrag.crawl.parsing.parser_pool import ParserPool
from spinrag.crawl.pipeline.credential_taint import CredentialTaint
from spinrag.crawl.pipeline.trap_detector import TrapContext
from spinrag.crawl.run.prepare import find_more_work
from spinrag.crawl.workers.config import StopReason, WorkerConfig
from spinrag.crawl.workers.context import WorkerContext
from spinrag.fetch.fetcher import MAX_CONNECTIONS, Fetcher, run_loop
from spinrag.fetch.guard import AddressGuard
from spinrag.model.host import Lease
from spinrag.model.job import JobKind, Via
from spinrag.model.network.request import RecordingSettings
from spinrag.model.options import Options
from spinrag.model.text import duration
from spinrag.model.url import host_of
from spinrag.policy.urls.filter import UrlFilter
from spinrag.store.archive.uploads import Uploader
from spinrag.store.archive.writer import ArchiveWriter
from spinrag.store.db.database import ConnectionLostError, Database
from spinrag.store.frontier import requeue
from spinrag.store.frontier.in_flight import InFlightLog
from spinrag.store.frontier.workers import WorkerStatus
from spinrag.store.write import extension_state
from spinrag.system.process import count_cores

GRACE_SECONDS = 1  # for the requests under way when a run is stopped
LOST_COMMIT_GRACE_SECONDS = 5  # after a lost commit, as a response may still ask for a pause
QUOTA_SECONDS = 1  # a host that has to wait longer leaves the rest of --max-pages to others
LOAD_SECONDS = 0.25  # over which a worker's load is measured
MAX_JOBS_IN_FLIGHT = 2 * MAX_CONNECTIONS  # an extension may keep a job after its connection


def work(config: WorkerConfig, worker_id: int, stop: threading.Event) -> StopReason:
    """Crawl until no worker has anything left to do, a limit is reached, or `stop` is set."""
    return run_loop(work_async(config, worker_id, stop))


async def work_async(config: WorkerConfig, worker_id: int, stop: threading.Event) -> StopReason:
    """Do the same as `work` in the running loop. Cancelling it drops what is not yet committed."""
    options = config.options
    guard = AddressGuard(options.allow_network, trusts_seeds=config.trusts_seeds)
    for url in options.named_urls:
        guard.trust_seed(host_of(url))

    async def run_phase(fetcher: Fetcher, only: JobKind | None) -> StopReason:
        async with AsyncExitStack() as cleanup:
            db = cleanup.enter_context(config.location.open())
            archive = cleanup.enter_context(closing(_archive_writer(db, options, worker_id)))
            store = StoreSync(db, archive, worker_id, only, config.mode.room)
            return await _Worker(config, store, fetcher, guard, cleanup).run(stop)

    async with Fetcher(options, guard, config.logins) as fetcher:
        ending = await run_phase(fetcher, None)
        if ending is StopReason.MAX_PAGES and config.is_primary:
            for kind in filter(None, (extension.finishing_jobs for extension in config.extensions)):
                if (last := await run_phase(fetcher, kind)) is not StopReason.FINISHED:
                    return last
        return ending


def _archive_writer(db: Database, options: Options, worker_id: int) -> ArchiveWriter:
    if options.bucket:
        return Uploader(db, options.warc_size, worker_id, options.bucket)
    return ArchiveWriter(db, options.warc_size, worker_id)


class _Worker:
    """Builds the parts that the hosts share, and starts and ends a task for each leased host."""

    def __init__(
        self,
        config: WorkerConfig,
        store: StoreSync,
        fetcher: Fetcher,
        guard: AddressGuard,
        cleanup: AsyncExitStack,
    ) -> None:
        options, folder = config.options, config.location.path
        frontier = cleanup.enter_context(closing(Frontier(store, config.max_hosts)))
        in_flight = InFlightLog(
            folder if config.location.has_folder else None, store.worker, MAX_JOBS_IN_FLIGHT
        )
        rules = UrlFilter((), options.archive)
        self._context = context = WorkerContext(
            id=store.worker,
            options=options,
            mode=config.mode,
            frontier=frontier,
            link_filter=LinkFilter(frontier, guard, rules, config.logins, config.mode.may_guess),
            hosts=HostRegistry(frontier, self._new_session),
            limits=ConnectionLimits(options.per_host),
            fetcher=fetcher,
            in_flight=cleanup.enter_context(closing(in_flight)),
            parsers=cleanup.enter_context(closing(ParserPool(options.timeout))),
            page_limit=PageLimit(None if store.only else options.max_pages),
            taint=CredentialTaint(rules),
            recording=RecordingSettings(folder, options.file_bytes) if options.archive else None,
            cleanup=cleanup,
        )
        saved = extension_state.load(store.db)
        self._extensions = [kind(context, saved[kind.name]) for kind in config.extensions]
        for extension in self._extensions:
            frontier.scheduler = extension.scheduler or frontier.scheduler
        frontier.checkpoint = self._checkpoint
        self._config = config
        self._frontier = frontier
        self._page_limit = context.page_limit
        self._traps = TrapContext(context)
        self._limits = context.limits
        self._load = _LoadMeter()
        self._host_tasks: dict[str, asyncio.Task[None]] = {}
        self._visits: set[asyncio.Task[None]] = set()
        self._error: BaseException | None = None

    def _new_session(self, lease: Lease) -> HostSession:
        context = self._context
        host = HostQueue(lease, context.options, self._limits)
        health = OriginHealth(host, context.fetcher, context.frontier)
        robots = RobotsCache(
            host,
            health,
            context.fetcher,
            context.frontier,
            context.link_filter,
            context.options.robot_name,
            context.recording,
        )
        return HostSession(host, health, robots)

    def _checkpoint(self) -> list[tuple[str, str, str]]:
        batch = self._frontier.batch
        if rows := [
            (host, one.name, *part)
            for one in self._extensions
            for host in batch.hosts & self._host_tasks.keys()
            for part in one.checkpoint_host(host).items()
        ]:
            batch.extra_writes.append(lambda db: extension_state.save_hosts(db, rows))
        return [(one.name, *part) for one in self._extensions for part in one.checkpoint().items()]

    async def run(self, stop: threading.Event) -> StopReason:
        background = [self._spawn(one.run_in_background()) for one in self._extensions]
        try:
            ending = await self._crawl(stop)
            await self._let_visits_end(GRACE_SECONDS)
        except ConnectionLostError:
            await self._let_visits_end(LOST_COMMIT_GRACE_SECONDS)
            await self._frontier.abandon()
            raise
        finally:
            await _cancel({*self._host_tasks.values(), *self._visits, *background})
        await self._frontier.finish(self._page_limit.request_quota(0))
        if self._error:
            raise self._error
        return ending

    async def _let_visits_end(self, seconds: float) -> None:
        await _cancel(set(self._host_tasks.values()))
        if self._visits:
            await asyncio.wait(self._visits, timeout=seconds)

    async def _crawl(self, stop: threading.Event) -> StopReason:
        """Sync with the store again and again. The tasks of the hosts do the fetching."""
        frontier = self._frontier
        while not (stop.is_set() or self._error):
            self._visits = {visit for visit in self._visits if not visit.done()}
            was_idle = not self._visits
            busy = [host for host in frontier.hosts if host.held]
            status = WorkerStatus(len(busy), _waiting_note(busy), self._load.read())
            soon = time.monotonic() + QUOTA_SECONDS
            ready = sum(bool(host.in_flight) or host.throttle.ready_at < soon for host in busy)
            quota = self._page_limit.request_quota(ready * self._config.options.per_host)
            result = await frontier.sync(status, quota)
            await self._on_sync(result)
            if was_idle and not (result.has_work or self._visits or frontier.has_unsaved_work):
                if await self._on_idle():
                    frontier.request_refill()
                elif result.awaits_uploads:
                    await frontier.rotate_archive()
                else:
                    return StopReason.FINISHED
            if self._page_limit.is_reached and was_idle:
                return StopReason.MAX_PAGES
            if time.monotonic() >= self._config.until:
                return StopReason.MAX_TIME
            await frontier.wait_until_sync_is_due(0 if busy else result.run.workers - 1)
        return StopReason.INTERRUPTED

    async def _on_sync(self, result: SyncResult) -> None:
        context, run = self._context, result.run
        context.link_filter.add_seeds(result.seeds)
        for name in result.released:
            self._host_tasks.pop(name).cancel()
            for extension in self._extensions:
                extension.on_release(name)
        await self._load_host_states([lease.state.name for lease in result.leases])
        for lease in result.leases:
            session = context.hosts.on_lease(lease)
            self._frontier.add_host(session.host)
            crawler = HostCrawler(session, context, self._extensions, self._traps)
            start = partial(self._start_visit, session.host)
            self._host_tasks[session.host.name] = self._spawn(crawler.run(start))
        self._page_limit.receive_quota(run)
        self._limits.leased_until = result.leased_until
        self._limits.share_among(run.workers)
        context.parsers.has_spare_core = count_cores() > min(run.workers, run.hosts)

    async def _load_host_states(self, hosts: list[str]) -> None:
        if hosts and (named := [one for one in self._extensions if one.name]):
            saved = await self._frontier.in_store(lambda db: extension_state.load_hosts(db, hosts))
            for extension in named:
                for host in hosts:
                    extension.on_lease(host, saved[host, extension.name])

    async def _on_idle(self) -> bool:
        """Queue the refused URLs that a wider scope or a shorter path now admits, if any."""
        frontier, links = self._frontier, self._context.link_filter
        if await frontier.in_store_renewing(lambda db: find_more_work(db, self._config.extensions)):
            return True
        limit = links.depth_limit
        shortened = await frontier.in_store(lambda db: requeue.take_shallower_pages(db, limit))
        for page, its_links in shortened:
            if page.depth == 0 and its_links and its_links[0].via is not Via.REDIRECT:
                links.on_seed_read(page, its_links)
            frontier.add_links(links.check_links(page, its_links, page.unproductive))
        return bool(shortened)

    def _start_visit(self, host: HostQueue, visit: Coroutine[None, None, None]) -> None:
        self._visits.add(task := self._spawn(visit))
        host.open_visits.add(task)
        task.add_done_callback(host.open_visits.discard)

    def _spawn(self, coroutine: Coroutine[None, None, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(coroutine)
        task.add_done_callback(self._on_task_done)
        return task

    def _on_task_done(self, task: asyncio.Task[None]) -> None:
        is_unsynced = task in self._visits  # a sync may have begun between its end and this call
        self._visits.discard(task)
        if not task.cancelled():
            self._error = self._error or task.exception()
        if self._error or (is_unsynced and not (self._visits or self._has_more_to_start())):
            self._frontier.request_sync()

    def _has_more_to_start(self) -> bool:
        return self._page_limit.has_room and any(host.buffer for host in self._frontier.hosts)


class _LoadMeter:
    """Measures the share of its time that this process has lately spent on a core."""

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
    """Return what the progress line says while all hosts with work are backing off."""
    now = time.monotonic()
    if not busy or not all(host.throttle.is_backing_off(now) for host in busy):
        return ""
    host = min(busy, key=lambda host: host.throttle.back_off_until)
    wait = duration(host.throttle.back_off_until - now)
    return f"{host.name} {host.note or 'asked for a pause'}; asking again in {wait}"
