"""Indexes pages in the background while a crawl runs. The indexer for OpenSearch shares this code.

Past a small size, the work moves to a child process, which has its own core and interpreter lock.
If the child fails, the work returns to this process, where errors can be reported.
"""

import math
import os
import threading
import time
from collections.abc import Callable
from contextlib import closing
from typing import Protocol, TypeVar

from spinrag.search.index.indexer import open_indexer
from spinrag.store.db.database import with_retry
from spinrag.store.location import CollectionLocation
from spinrag.system.child_process import STOP_REQUESTED, ChildProcess
from spinrag.system.process import run_in_thread

POLL_SECONDS = 0.1
LOCK_SECONDS = 3600  # a search may hold the lock while it updates the index
SMALL_CRAWL_PAGES = 200  # for fewer pages, a child process is not worth its start
ANALYSIS_SECONDS = 60  # link analysis runs when the collection has doubled, but at most this often

T = TypeVar("T")


class CrawlIndexer(Protocol):
    """What `follow_crawl` needs of an indexer."""

    added: int
    """The number of pages that it has written so far."""

    @property
    def position(self) -> int:
        """The last entry of the store's change log that the index has."""

    @property
    def backlog(self) -> int:
        """The number of changes that the index has yet to get."""

    def catch_up(self) -> None: ...

    def finalize(self, may_wait: bool = False) -> None: ...


def follow_crawl(
    indexer: CrawlIndexer, until: threading.Event, poll_seconds: float, max_pages: float
) -> bool:
    """Index until the event is set, and finalize. Return False early if `max_pages` is passed."""
    next_analysis, analysed_at = time.monotonic() + ANALYSIS_SECONDS, indexer.position
    while not until.wait(poll_seconds):
        if indexer.added + indexer.backlog > max_pages:
            return False
        indexer.catch_up()
        if time.monotonic() > next_analysis and indexer.position > 2 * analysed_at:
            indexer.finalize(may_wait=True)
            next_analysis, analysed_at = time.monotonic() + ANALYSIS_SECONDS, indexer.position
    indexer.finalize()
    return True


def call_in_child(until: threading.Event, function: Callable[..., T], *args: object) -> T | None:
    """Return `function(stop, *args)` from a child process, or None if that failed.

    The child's event `stop` is set as soon as `until` is.
    """
    with closing(ChildProcess(function.__module__)) as child:
        result = run_in_thread(lambda: child.call(_run_child, function, *args))
        while not (result.done() or until.wait(POLL_SECONDS)):
            pass
        child.stop()
        return None if result.exception() else result.result()


def _run_child(function: Callable[..., T], *args: object) -> T:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # NumPy's idle threads would only spin
    return function(STOP_REQUESTED, *args)


def index_in_background(location: CollectionLocation, until: threading.Event) -> None:
    """Index what a crawl stores until the event is set, and then finalize the index."""
    location = location.for_crawl()
    if not (_index(until, location, SMALL_CRAWL_PAGES) or call_in_child(until, _index, location)):
        _index(until, location)


def _index(
    until: threading.Event, location: CollectionLocation, max_pages: float = math.inf
) -> bool:
    def attempt() -> bool:
        with open_indexer(location, LOCK_SECONDS) as indexer:
            return follow_crawl(indexer, until, POLL_SECONDS, max_pages)

    return with_retry(attempt)
