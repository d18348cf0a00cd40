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
from spinrag.search.fields import fields_of
from spinrag.search.index import (
    HEAP_BYTES,
    Cursor,
    DamagedIndexError,
    clear,
    damage_detected,
    is_sound,
    open_index,
)
from spinrag.search.link_pass import link_pass
from spinrag.search.name_fields import fields_of_name
from spinrag.search.reader import Reader
from spinrag.search.standing import standings
from spinrag.store import boilerplate, catalog, names
from spinrag.store.database import Database
from spinrag.store.folder import Folder

COMMIT_SECONDS = 2  # how far search lags behind a running crawl
BEHIND_SECONDS = 6  # between commits while it catches up: each makes a segment, to be merged later
AREAS = 256  # whose boilerplate is kept at hand
LEARNING_GROWTH = 1.3  # boilerplate is learnt again whenever the change log has grown by this

DAMAGED = "The search index is damaged, and is being built again from the store."

T = TypeVar("T")

log = logging.getLogger("spinrag")


class Indexer:
    def __init__(self, folder: Folder, db: Database, afresh: bool) -> None:
        self._db = db
        self._path = folder.index
        self._cursor = Cursor(folder.index, db.identity)
        position = None if afresh else self._cursor.read()
        is_ahead = position and position > catalog.last_change(db)  # as after a power cut
        if position is not None and (is_ahead or not _is_sound(folder.index)):
            log.warning(DAMAGED)
            position = None
        if position is None:
            clear(folder.index)
            position = 0
        self.position = self._committed = position
        self._writer = open_index(folder.index, create=True).writer(HEAP_BYTES, num_threads=1)
        self._cursor.write(position)
        self._committed_at = 0.0
        self._learnt_at = 0
        self._lines_of = lru_cache(AREAS)(partial(boilerplate.lines_of, db))
        self.added = 0

    @property
    def backlog(self) -> int:
        return catalog.last_change(self._db) - self.position

    def catch_up(self) -> None:
        """With the store as it is now, or a fast crawl would keep the caller waiting."""
        end = catalog.last_change(self._db)
        while self.position < end and (changes := catalog.changes(self._db, self.position)):
            self.position, ids = changes
            has_grown = catalog.last_change(self._db) > self._learnt_at * LEARNING_GROWTH
            if self.position > self._learnt_at and has_grown:
                self._learn()  # first, so that few pages have to be added twice
            for id in ids:
                self._writer.delete_documents_by_term("id", id)
            for entry, page in catalog.searchable(self._db, ids):
                repeated = self._lines_of(boilerplate.areas_of(entry.url))
                self._writer.add_document(fields_of(entry, page, repeated))
                self.added += 1
            for name in names.unread(self._db, ids):
                self._writer.add_document(fields_of_name(name))
                self.added += 1
            self.commit(unless_within=BEHIND_SECONDS)

    def settle(self) -> None:
        """Catch up, and then do all that depends on the collection as a whole."""
        if not _is_settled(self._path, self._db):
            self._learn()
            self.catch_up()
            self.commit()
            if not _is_settled(self._path, self._db):
                link_pass(self._path, self._db)

    def _learn(self) -> None:
        boilerplate.learn(self._db)
        self._lines_of.cache_clear()
        self._learnt_at = catalog.last_change(self._db)

    def commit(self, unless_within: float = 0) -> None:
        if (
            self.position > self._committed
            and time.monotonic() - self._committed_at >= unless_within
        ):
            self._writer.commit()
            self._cursor.write(self.position)
            self._committed, self._committed_at = self.position, time.monotonic()

    def close(self) -> None:
        self._writer.wait_merging_threads()


def _is_sound(index: Path) -> bool:
    has_anchors = (index / "standings").exists() or (index / "anchors/meta.json").exists()
    return is_sound(index) and (not has_anchors or is_sound(index / "anchors"))


def _is_settled(index: Path, db: Database) -> bool:
    with standings(index) as table:
        position = Cursor(index, db.identity).read()
        return table.are_current(db) and position == catalog.last_change(db)


@contextmanager
def indexing(folder: Folder, wait: float, afresh: bool = False) -> Iterator[Indexer]:
    with folder.open() as db, folder.sole("index", wait):
        try:
            with damage_detected(), closing(Indexer(folder, db, afresh)) as indexer:
                yield indexer
                indexer.commit()
        except DamagedIndexError as error:
            raise SpinragError(
                f"cannot write the index in {folder.name}: {error}. What was stored is safe; make"
                " room on the disk and run the command again, or else `spinrag reindex`"
            ) from error


def rebuild(folder: Folder) -> None:
    with indexing(folder, wait=1, afresh=True) as indexer:
        indexer.settle()


def _bring_up_to_date(folder: Folder, db: Database) -> None:
    """Index what a killed crawl left or another machine fetched, unless somebody is at it."""
    is_read_only = folder.path.exists() and not os.access(folder.path, os.W_OK)
    if is_read_only or _is_settled(folder.index, db):
        return
    is_crawling = folder.is_crawling()
    if folder.address or not is_crawling:
        with suppress(CollectionBusyError), indexing(folder, wait=0) as indexer:
            if is_crawling:
                indexer.catch_up()
            else:
                indexer.settle()


def with_index(
    folder: Folder, db: Database, task: Callable[[Reader], T], public: bool = False
) -> T | None:
    """Do `task` with an index that is up to date and sound. None if it has no pages yet."""

    def attempt() -> T | None:
        reader = Reader(folder.index, public)
        if folder.hidden_sites:  # asked second, so that it covers all that the reader can see
            reader.hide_sites(folder.hidden_sites(db))
        return task(reader) if reader.languages else None

    _bring_up_to_date(folder, db)
    if Cursor(folder.index, db.identity).read() is None:
        return None
    try:
        with damage_detected():
            return attempt()
    except DamagedIndexError:
        log.warning(DAMAGED)
    rebuild(folder)
    return attempt()
