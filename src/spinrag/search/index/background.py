"""Indexing behind a running crawl.

A crawl of any size hands the work to a process of its own, which has its own core and its own
interpreter lock. Should that process fail, the work comes back here, where errors can be told.
"""

import threading
import time
from contextlib import closing
from functools import partial

from spinrag.search.index.indexer import COMMIT_SECONDS, indexing
from spinrag.store.db.database import with_retry
from spinrag.store.location import CollectionLocation
from spinrag.system.child_process import STOP_REQUESTED, ChildProcess
from spinrag.system.process import in_thread

POLL_SECONDS = 0.1
LOCK_SECONDS = 3600  # a search may be catching up
SMALL_CRAWL_PAGES = 200
PASS_SECONDS = 15  # the link pass runs when the collection has doubled, but no more often than this


def follow(folder: CollectionLocation, until: threading.Event) -> None:
    folder = folder.for_a_run()
    here = partial(_follow_here, folder, until)
    if not (with_retry(lambda: here(SMALL_CRAWL_PAGES)) or _follow_apart(folder, until)):
        with_retry(here)


def _follow_here(
    folder: CollectionLocation, until: threading.Event, pages: float = float("inf")
) -> bool:
    """Whether it indexed the crawl to its end, which it does unless there are more `pages`."""
    with indexing(folder, LOCK_SECONDS) as indexer:
        next_pass, passed_at = time.monotonic() + PASS_SECONDS, 0
        while not until.wait(POLL_SECONDS):
            if indexer.added + indexer.backlog > pages:
                return False
            indexer.catch_up()
            if indexer.backlog < SMALL_CRAWL_PAGES:
                indexer.commit(unless_within=COMMIT_SECONDS)
            if indexer.position > 2 * passed_at and time.monotonic() > next_pass:
                indexer.settle()
                next_pass, passed_at = time.monotonic() + PASS_SECONDS, indexer.position
        indexer.settle()
        return True


def _follow_apart(folder: CollectionLocation, until: threading.Event) -> bool:
    """Index in a child process. Return False if that failed."""
    with closing(ChildProcess(__name__)) as child:
        result = in_thread(lambda: child.call(_follow_as_child, folder))
        while not (result.done() or until.wait(POLL_SECONDS)):
            pass
        child.stop()
        return result.exception() is None


def _follow_as_child(folder: CollectionLocation) -> None:
    with_retry(lambda: _follow_here(folder, STOP_REQUESTED))
