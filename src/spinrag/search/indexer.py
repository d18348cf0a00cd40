"""Keeping the index in step with the store. Replaying a change is harmless."""

import logging
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from urllib.parse import unquote

import tantivy

from spinrag.model.document import Document
from spinrag.model.errors import CollectionBusyError, SpinragError
from spinrag.model.url import split
from spinrag.search.index import Cursor, DamagedIndexError, damage_detected, is_sound, open_index
from spinrag.store import catalog
from spinrag.store.database import Database
from spinrag.store.folder import Folder

HEAP_BYTES = 20_000_000
COMMIT_SECONDS = 2  # how far search lags behind a running crawl

DAMAGED = "The search index is damaged, and is being built again from the store."

log = logging.getLogger("spinrag")


class Indexer:
    def __init__(self, folder: Folder, db: Database, afresh: bool) -> None:
        self._db = db
        self._cursor = Cursor(folder.index)
        position = None if afresh else self._cursor.read()
        is_ahead = position and position > catalog.last_change(db)  # as after a power cut
        if position is not None and (is_ahead or not is_sound(folder.index)):
            log.warning(DAMAGED)
            position = None
        if position is None:
            shutil.rmtree(folder.index, ignore_errors=True)
            folder.index.mkdir()
            position = 0
        self._position = self._committed = position
        self._writer = open_index(folder.index, create=True).writer(HEAP_BYTES, num_threads=1)
        self._cursor.write(position)
        self._committed_at = 0.0
        self.added = 0

    @property
    def backlog(self) -> int:
        return catalog.last_change(self._db) - self._position

    def catch_up(self) -> None:
        while changes := catalog.changes(self._db, self._position):
            self._position, ids = changes
            for id in ids:
                self._writer.delete_documents_by_term("id", id)
            for id, url, document in catalog.searchable(self._db, ids):
                self._writer.add_document(_as_fields(id, url, document))
                self.added += 1
            self.commit(unless_within=COMMIT_SECONDS)

    def commit(self, unless_within: float = 0) -> None:
        if (
            self._position > self._committed
            and time.monotonic() - self._committed_at >= unless_within
        ):
            self._writer.commit()
            self._cursor.write(self._position)
            self._committed, self._committed_at = self._position, time.monotonic()

    def close(self) -> None:
        self._writer.wait_merging_threads()


def _as_fields(id: int, url: str, document: Document) -> tantivy.Document:
    fields = tantivy.Document()
    fields.add_integer("id", id)
    fields.add_text("url", unquote(split(url)[1]))
    fields.add_text("title", document.title)
    fields.add_text("description", document.description)
    fields.add_text("headings", "\n".join(heading.text for heading in document.headings))
    fields.add_text("text", document.text)
    return fields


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
        indexer.catch_up()


def bring_up_to_date(folder: Folder, db: Database) -> None:
    """Index what a killed crawl left, unless somebody is at it already."""
    is_behind = Cursor(folder.index).read() != catalog.last_change(db)
    if is_behind and os.access(folder.path, os.W_OK):
        with suppress(CollectionBusyError), indexing(folder, wait=0) as indexer:
            indexer.catch_up()
