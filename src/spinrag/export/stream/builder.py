"""Builds the next pages of a stream from the store, in this process or in a child.

Making Markdown takes as long as crawling. Past a small size the work moves to a child process,
which has its own core and interpreter lock. If the child dies, the work returns to this process.
"""

import time
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from spinrag.export.crawled_page import CrawledPage, crawled_page
from spinrag.export.pages import PageLoader
from spinrag.store import streamed
from spinrag.store.db.database import Database, with_retry
from spinrag.store.location import CollectionLocation
from spinrag.store.read import history, urls
from spinrag.store.streamed import Revision
from spinrag.system.child_process import ChildLostError, ChildProcess
from spinrag.system.process import count_cores, run_in_thread

BUSY_SECONDS = 0.1  # of CPU time, after which a child process is worth its start


class BuiltPages(NamedTuple):
    pages: dict[Revision, CrawledPage]
    position: int
    """The log of revisions has been read up to here."""


class PageBuilder:
    """Only one thread may use it."""

    def __init__(self, location: CollectionLocation, db: Database) -> None:
        self._location, self._db = location, db
        self._child: ChildProcess | None = None
        self._child_is_ready: Future[None] = Future()
        self._spent = 0.0

    def close(self) -> None:
        if self._child:
            self._child.kill()
            self._child_is_ready.exception()  # its thread must be done with the pipes
            self._child.close()

    def build(self, after: int, unsaved: Sequence[Revision], limit: int) -> BuiltPages:
        """Build up to `limit` new pages that follow a position, and are no copies of `unsaved`."""
        if self._child and self._child_is_ready.done() and not self._child_is_ready.exception():
            with suppress(ChildLostError):
                return self._child.call(_build_in_child, after, unsaved, limit)
        started = time.thread_time()
        built = with_retry(partial(_build, self._db, after, unsaved, limit))
        self._spent += time.thread_time() - started if built.pages else 0
        if not self._child and self._spent > BUSY_SECONDS and count_cores() > 1:
            self._child = ChildProcess(__name__)
            self._child_is_ready = run_in_thread(
                partial(self._child.call, _connect, self._location)
            )
        return built


def _build(db: Database, after: int, unsaved: Sequence[Revision], limit: int) -> BuiltPages:
    pages: dict[Revision, CrawledPage] = {}
    with db.snapshot():
        loader = PageLoader(db)
        while len(pages) < limit:
            if not (revision := streamed.next_revision(db, after, [*unsaved, *pages])):
                return BuiltPages(pages, history.last_sequence(db))
            entry = urls.by_id(db, revision.id)
            assert entry  # no URL is ever deleted
            pages[revision], after = crawled_page(loader, entry), revision.sequence
    return BuiltPages(pages, after)


_child_db: Database


def _connect(location: CollectionLocation) -> None:
    global _child_db
    _child_db = location.open()


def _build_in_child(after: int, unsaved: Sequence[Revision], limit: int) -> BuiltPages:
    return with_retry(partial(_build, _child_db, after, unsaved, limit))
