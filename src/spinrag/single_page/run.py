"""Fetching one page. It is a crawl by one worker, with its store in memory and with no index."""

import asyncio
import threading
from collections.abc import Coroutine, Iterator, Mapping, Sequence
from concurrent.futures import Future, wait
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from spinrag.crawl.extension import load_extensions
from spinrag.crawl.run import prepare, validate
from spinrag.crawl.run.seeds import enqueue_seeds, with_schemes, written_with_scheme
from spinrag.crawl.workers.config import WorkerConfig
from spinrag.crawl.workers.worker import work_async
from spinrag.export.crawled_page import CrawledPage, crawled_page
from spinrag.export.pages import PageLoader
from spinrag.extensions.registry import EXTENSIONS
from spinrag.extract.markdown.convert import from_links
from spinrag.fetch.fetcher import run_loop
from spinrag.model.errors import UsageError
from spinrag.model.options import Options, flag, option_named
from spinrag.model.verdict import State
from spinrag.single_page.errors import error_for
from spinrag.single_page.extension import SinglePage, SinglePageMode
from spinrag.single_page.options import SINGLE_PAGE_OPTIONS
from spinrag.store import settings
from spinrag.store.db.database import Database
from spinrag.store.frontier import leases, workers
from spinrag.store.in_memory import memory_store
from spinrag.store.location import CollectionLocation
from spinrag.store.read import urls
from spinrag.store.read.redirects import final_url
from spinrag.system.process import run_in_thread


def get(url: str, **options: object) -> CrawledPage:
    """Fetch one page or document, and store nothing. It also works inside a running event loop.

    `options` are the flags of `spinrag get`, as in `render=True`. A page that is refused or
    cannot be read raises FetchError.
    """
    with fetched(url, options) as (db, entry):
        page = crawled_page(PageLoader(db), entry)
    if page.filetype == "folder":  # it has no text of its own, only entries
        return replace(page, markdown=from_links((link.url, link.text) for link in page.links))
    return page


@contextmanager
def fetched(
    url: str, options: Mapping[str, object], *, is_trusted: bool = True
) -> Iterator[tuple[Database, urls.UrlRecord]]:
    """Yield a store that holds the page at `url`, and the page's record in it.

    A URL that the user did not choose is not `is_trusted`. It must then have a scheme, and the
    address guard treats it as a link.
    """
    given: dict[str, Any] = {"delay": 0.0, **checked_options([url], options), "max_depth": 0}
    with memory_store() as (location, db):
        start = urls.by_url(db, _run_in_own_loop(_crawl(location, db, url, given, is_trusted)))
        assert start
        if (entry := final_url(db, start)).verdict.state is not State.INDEXED:
            raise error_for(db, start, entry, is_trusted)
        yield db, entry


def checked_options(seeds: Sequence[str], options: Mapping[str, object]) -> dict[str, Any]:
    """Return the options that have a value, as they are read. Raise UsageError if one is wrong."""
    for name in map(option_named, options):
        if name not in SINGLE_PAGE_OPTIONS:
            raise UsageError(f"{flag(name)} is an option of a crawl, and not of a single page")
    given = {name: value for name, value in options.items() if value is not None}
    return validate.check_command(seeds, given, EXTENSIONS)


async def _crawl(
    location: CollectionLocation, db: Database, url: str, given: Mapping[str, Any], is_trusted: bool
) -> str:
    """Crawl the one page into the store, and return its URL as a seed."""
    options, mode = Options(**given), SinglePageMode()
    *_, seed = await with_schemes([url], set(), options)  # a hash route comes after its shell
    run = prepare.plan_run(db, [seed], given, options, mode, written_with_scheme([url]))
    with db.transaction():
        settings.save_options(db, options)
        settings.save_seeds(db, run.seeds)
        enqueue_seeds(db, run.seeds)
        workers.begin_run(db)
        worker = leases.register(db, db.now())
    extensions = [*load_extensions(EXTENSIONS, options), SinglePage]
    config = WorkerConfig(location, options, run.logins, mode, extensions, trusts_seeds=is_trusted)
    await work_async(config, worker, threading.Event())
    return seed


def _run_in_own_loop(coroutine: Coroutine[None, None, str]) -> str:
    """Run a coroutine in another thread, as this one may have an event loop already.

    Ctrl-C cancels it, and waits only until it has closed its browser and its files.
    """
    waiting: Future[None] = Future()

    async def run_while_awaited() -> str:
        task, awaited = asyncio.create_task(coroutine), asyncio.wrap_future(waiting)
        awaited.add_done_callback(lambda _: task.cancel())
        try:
            return await task
        finally:
            awaited.cancel()

    running = run_in_thread(lambda: run_loop(run_while_awaited()))
    try:
        return running.result()
    finally:
        waiting.cancel()
        wait([running])
