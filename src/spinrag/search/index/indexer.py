"""Keeping the index in step with the store. Replaying a change is harmless."""

import logging
import os
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import TypeVar

from spinrag.model.errors import CollectionBusyError, SpinragError
from spinrag.search.index.draft import IndexDraft
from spinrag.search.index.file_document import fields_of_name
from spinrag.search.index.integrity import index_damage, passes_quick_check
from spinrag.search.index.page_document import fields_of
from spinrag.search.index.schema import (
    HEAP_BYTES,
    DamagedIndexError,
    IndexCheckpoint,
    IndexUnavailableError,
    damage_detected,
    open_index,
)
from spinrag.search.index.searcher import IndexSearcher
from spinrag.search.signals.link_analysis import link_pass
from spinrag.search.signals.static_scores import standings
from spinrag.store import settings
from spinrag.store.db.database import Database
from spinrag.store.derived import boilerplate
from spinrag.store.location import CollectionLocation
from spinrag.store.read import listed_files, urls

COMMIT_SECONDS = 2  # how far search lags behind a running crawl
BEHIND_SECONDS = 6  # between commits while it catches up: each makes a segment, to be merged later
AREAS = 256  # whose boilerplate is kept at hand
LEARNING_GROWTH = 1.3  # boilerplate is learnt again whenever the change log has grown by this
LOCK_SECONDS = 600  # that a rebuild waits for a search that is bringing the index up to date
BUILD_SECONDS = 10  # that a search waits for an index that another process is building
POLL_SECONDS = 0.1

DAMAGED = (
    "The search index is damaged, and is being built again from the store."
    " `spinrag verify` checks the rest of the collection."
)

T = TypeVar("T")

log = logging.getLogger("spinrag")


class Indexer:
    """Writes the index in a draft, and publishes each commit.

    If it has to start from nothing, it is rebuilding. It then publishes only when the new index is
    complete, and searches use the old one until that moment.
    """

    def __init__(self, index: Path, draft: IndexDraft, db: Database, afresh: bool) -> None:
        self._db = db
        self._path = index
        self._draft = draft
        self._cursor = IndexCheckpoint(index, db.identity)
        self._last_forget = settings.last_forget(db)  # first, so that it never runs ahead
        position = None if afresh else _position_to_resume_at(self._cursor, db)
        is_first = not (urls.last_change(db) or any(index.iterdir()))
        self._is_rebuilding = position is None and not is_first
        if position is not None:
            draft.start_from_published()
        self.position = self._committed = position or 0
        self._writer = open_index(draft.path, create=True).writer(HEAP_BYTES, num_threads=1)
        if is_first:
            self.publish()
        self._committed_at = 0.0
        self._learnt_at = 0
        self._lines_of = lru_cache(AREAS)(partial(boilerplate.lines_of, db))
        self.added = 0

    @property
    def backlog(self) -> int:
        return urls.last_change(self._db) - self.position

    def catch_up(self) -> None:
        """With the store as it is now, or a fast crawl would keep the caller waiting."""
        if self._is_rebuilding:
            self.settle()
        else:
            self._add_changes()

    def _add_changes(self) -> None:
        end = urls.last_change(self._db)
        while self.position < end and (changes := urls.changes(self._db, self.position)):
            self.position, ids = changes
            has_grown = urls.last_change(self._db) > self._learnt_at * LEARNING_GROWTH
            if self.position > self._learnt_at and has_grown:
                self._learn()  # first, so that few pages have to be added twice
            for id in ids:
                self._writer.delete_documents_by_term("id", id)
            for entry, page in urls.searchable(self._db, ids):
                repeated = self._lines_of(boilerplate.areas_of(entry.url))
                self._writer.add_document(fields_of(entry, page, repeated))
                self.added += 1
            for name in listed_files.unread(self._db, ids):
                self._writer.add_document(fields_of_name(name))
                self.added += 1
            self.commit(unless_within=BEHIND_SECONDS)

    def settle(self) -> None:
        """Catch up, and then do all that depends on the collection as a whole."""
        if self._is_settled():
            return
        self._learn()
        self._add_changes()
        self.commit()
        if self._is_settled():
            return
        link_pass(self._draft.path, self._db)
        if self._is_rebuilding:
            self._draft.publish_pages()
        self._draft.publish_link_pass()
        if self._is_rebuilding:
            # The cursor comes last, so that a kill leads to another rebuild.
            self._cursor.write(self._committed, self._last_forget)
            self._is_rebuilding = False

    def _is_settled(self) -> bool:
        return not self._is_rebuilding and _is_settled(self._path, self._db)

    def _learn(self) -> None:
        boilerplate.learn(self._db)
        self._lines_of.cache_clear()
        self._learnt_at = urls.last_change(self._db)

    def commit(self, unless_within: float = 0) -> None:
        if (
            self.position > self._committed
            and time.monotonic() - self._committed_at >= unless_within
        ):
            self._writer.commit()
            self._committed, self._committed_at = self.position, time.monotonic()
            self.publish()

    def publish(self) -> None:
        """Let searches see the last commit, unless it is part of an unfinished rebuild."""
        if not self._is_rebuilding:
            self._draft.publish_pages()
            self._cursor.write(self._committed, self._last_forget)

    def close(self) -> None:
        self._writer.wait_merging_threads()


def _position_to_resume_at(cursor: IndexCheckpoint, db: Database) -> int | None:
    """Return the last change that the published index holds, or None if it must be rebuilt."""
    position = cursor.read()
    if position is None:
        return None
    is_ahead = position > urls.last_change(db)  # as after a power cut
    if is_ahead or not passes_quick_check(cursor.path):
        log.warning(DAMAGED)
        return None
    # tantivy only marks a page as deleted, and would keep the words of a forgotten one on disk.
    is_stale = _has_missed_forget(cursor.path, db) or urls.forgotten_since(db, position)
    return None if is_stale else position


def _has_missed_forget(index: Path, db: Database) -> bool:
    return IndexCheckpoint(index, db.identity).last_forget() != settings.last_forget(db)


def _is_settled(index: Path, db: Database) -> bool:
    with standings(index) as table:
        position = IndexCheckpoint(index, db.identity).read()
        return table.are_current(db) and position == urls.last_change(db)


@contextmanager
def indexing(folder: CollectionLocation, wait: float, afresh: bool = False) -> Iterator[Indexer]:
    """Hold the index lock, waiting for it at most `wait` seconds, and write to the index."""
    with (
        folder.open() as db,
        _write_errors_explained(folder),
        folder.sole("index", wait),
        _writing(folder, db, afresh) as indexer,
    ):
        yield indexer


@contextmanager
def _writing(folder: CollectionLocation, db: Database, afresh: bool) -> Iterator[Indexer]:
    draft = IndexDraft(folder.index)
    try:
        with closing(Indexer(folder.index, draft, db, afresh)) as indexer:
            yield indexer
            indexer.commit()
        indexer.publish()  # the merges have ended now
    finally:
        draft.discard()


@contextmanager
def _write_errors_explained(folder: CollectionLocation) -> Iterator[None]:
    try:
        with damage_detected():
            yield
    except DamagedIndexError as error:
        raise SpinragError(
            f"cannot write the index in {folder.name}: {error}. What was stored is safe; make"
            " room on the disk and run the command again, or else `spinrag verify`"
        ) from error


def rebuild(folder: CollectionLocation, wait: float = LOCK_SECONDS) -> None:
    """Build a new index beside the published one, swap it in, and delete the old one."""
    with indexing(folder, wait, afresh=True) as indexer:
        indexer.settle()


def with_index(
    folder: CollectionLocation,
    db: Database,
    task: Callable[[IndexSearcher], T],
    public: bool = False,
) -> T | None:
    """Do `task` with the index, and return its result, or None if there are no pages yet.

    An account that may write to the collection first brings the index up to date, and builds it
    again if it is missing or damaged. Any other account reads it as it is, and takes no lock.
    """

    def attempt() -> T | None:
        position = IndexCheckpoint(folder.index, db.identity).read() or 0
        with closing(
            IndexSearcher(folder.index, public, urls.forgotten_since(db, position))
        ) as reader:
            if folder.hidden_sites:  # asked second, so that it covers all that the reader can see
                reader.hide_sites(folder.hidden_sites(db))
            return task(reader) if reader.languages else None

    if IndexCheckpoint(folder.index, db.identity).read() is None:
        if not urls.last_change(db):
            return None
        _build_missing(folder, db)
    elif _may_write(folder):
        _bring_up_to_date(folder, db)
    with suppress(DamagedIndexError), damage_detected():
        return attempt()
    if index_damage(folder, db):
        _repair(folder, db)
    try:
        with damage_detected():
            return attempt()
    except DamagedIndexError as error:
        raise IndexUnavailableError(
            f"cannot search the index in {folder.path}: {error}. `spinrag verify` checks it for"
            " damage, and `spinrag reindex` builds it again"
        ) from error


def _may_write(folder: CollectionLocation) -> bool:
    """Return whether this account may change all that an update of the index changes."""
    locks = (folder.path / "index.lock", folder.path / "crawl.lock")
    paths = (folder.path, folder.index, folder.store, *locks)
    return all(os.access(path, os.W_OK) or not path.exists() for path in paths)


def drop_forgotten(folder: CollectionLocation, db: Database) -> None:
    """Build the index again if pages were forgotten since it was built, and this account may."""
    if _has_missed_forget(folder.index, db) and _may_write(folder):
        _bring_up_to_date(folder, db)


def _bring_up_to_date(folder: CollectionLocation, db: Database) -> None:
    """Index what a killed crawl left or another machine fetched, unless somebody is at it."""
    if _is_settled(folder.index, db) and not _has_missed_forget(folder.index, db):
        return
    is_crawling = folder.is_crawling()
    if folder.address or not is_crawling:
        with suppress(CollectionBusyError), indexing(folder, wait=0) as indexer:
            if is_crawling:
                indexer.catch_up()
            else:
                indexer.settle()


def _build_missing(folder: CollectionLocation, db: Database) -> None:
    """Build the index, or wait a little for the process that is building it."""
    if not _may_write(folder):
        raise IndexUnavailableError(
            f"{folder.path} has no search index that this release can use, and this account may"
            " not write there to build one. Run `spinrag reindex` as the collection's owner;"
            " `spinrag verify` checks the rest of the collection"
        )
    for _ in range(round(BUILD_SECONDS / POLL_SECONDS)):
        with suppress(CollectionBusyError), indexing(folder, POLL_SECONDS) as indexer:
            indexer.settle()
        if IndexCheckpoint(folder.index, db.identity).read() is not None:
            return
    raise IndexUnavailableError(
        f"the search index in {folder.path} is still being built. Try again in a moment"
    )


def _repair(folder: CollectionLocation, db: Database) -> None:
    damaged = f"the search index in {folder.path} is damaged"
    if not _may_write(folder):
        raise IndexUnavailableError(
            f"{damaged}, and this account may not write there to build it again. Run"
            " `spinrag verify --repair` as the collection's owner"
        )
    try:
        with _write_errors_explained(folder), folder.sole("index", BUILD_SECONDS):
            if index_damage(folder, db):  # another search may have repaired it while we waited
                log.warning(DAMAGED)
                with _writing(folder, db, afresh=True) as indexer:
                    indexer.settle()
    except CollectionBusyError:
        raise IndexUnavailableError(
            f"{damaged}, and another process is writing it. If this lasts, run"
            " `spinrag verify --repair` when that process has ended"
        ) from None
