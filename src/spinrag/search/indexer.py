"""Keeping the index in step with the store. Replaying a change is harmless."""

import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from urllib.parse import unquote

import tantivy

from spinrag.model.document import Document
from spinrag.model.errors import CollectionBusyError, SpinragError
from spinrag.model.url import split
from spinrag.search.index import Cursor, open_index
from spinrag.store import catalog
from spinrag.store.database import Database
from spinrag.store.folder import Folder

HEAP_BYTES = 48_000_000
COMMIT_SECONDS = 2  # how far search lags behind a running crawl


class Indexer:
    def __init__(self, folder: Folder, db: Database, afresh: bool) -> None:
        self._db = db
        self._cursor = Cursor(folder.index)
        position = None if afresh else self._cursor.read()
        if position is None or position > catalog.last_change(db):  # ahead: after a power cut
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
            indexer = Indexer(folder, db, afresh)
            try:
                yield indexer
                indexer.commit()
            finally:
                indexer.close()
        except (ValueError, OSError) as error:  # all of tantivy's errors are ValueErrors
            raise SpinragError(f"cannot write the index in {folder.name}: {error}") from error


def rebuild(folder: Folder) -> None:
    with indexing(folder, wait=1, afresh=True) as indexer:
        indexer.catch_up()


def bring_up_to_date(folder: Folder, db: Database) -> None:
    """Index what a killed crawl left, unless somebody is at it already."""
    if Cursor(folder.index).read() != catalog.last_change(db):
        with suppress(CollectionBusyError, PermissionError), indexing(folder, wait=0) as indexer:
            indexer.catch_up()
