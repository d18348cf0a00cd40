"""Keeps the index in step with the store's change log. Replaying a change is safe."""

import logging
import os
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TypeVar

import tantivy

from spinrag.model.errors import CollectionBusyError, SpinragError
from spinrag.search.index.draft import IndexDraft
from spinrag.search.index.integrity import index_damage, passes_quick_check
from spinrag.search.index.page_document import (
    IndexDocument,
    build_file_document,
    build_page_document,
)
from spinrag.search.index.schema import (
    HEAP_BYTES,
    DamagedIndexError,
    IndexCheckpoint,
    IndexUnavailableError,
    detect_damage,
    open_index,
)
from spinrag.search.index.searcher import IndexSearcher
from spinrag.search.signals.link_analysis import analyse_links
from spinrag.search.signals.static_scores import open_scores
from spinrag.store import settings
from spinrag.store.db.database import Database
from spinrag.store.derived.learning import PageContexts
from spinrag.store.location import CollectionLocation
from spinrag.store.read import listed_files, urls

COMMIT_SECONDS = 2  # search lags this far behind a running crawl
BACKLOG_COMMIT_SECONDS = 6  # commits are this far apart during a backlog, as each makes a segment
SMALL_BACKLOG = 200  # with fewer changes waiting, the indexer is keeping up with the crawl
LEARNING_GROWTH = 1.3  # the pages are compared again whenever the change log has grown by this
LOCK_SECONDS = 600  # a rebuild waits this long for a search that is updating the index
BUILD_SECONDS = 10  # a search waits this long for an index that another process is building
POLL_SECONDS = 0.1

DAMAGE_WARNING = (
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

    def __init__(self, index: Path, draft: IndexDraft, db: Database, fresh: bool) -> None:
        self._db = db
        self._path = index
        self._draft = draft
        self._checkpoint = IndexCheckpoint(index, db.identity)
        self._last_forget = settings.last_forget(db)  # first, so that it never runs ahead
        position = None if fresh else _position_to_resume_at(self._checkpoint, db)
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
        self._may_have_waited = False
        self._contexts = PageContexts(db)
        self.added = 0

    @property
    def backlog(self) -> int:
        return urls.last_change(self._db) - self.position

    def catch_up(self) -> None:
        """Index the changes that the store has now. A fast crawl cannot prolong this."""
        if self._is_rebuilding:
            self.finalize()
        else:
            self._add_changes()
        if self.backlog < SMALL_BACKLOG:
            self.commit(unless_within=COMMIT_SECONDS)

    def _add_changes(self) -> None:
        end = urls.last_change(self._db)
        while self.position < end and (changes := urls.changes(self._db, self.position)):
            self.position, ids = changes
            has_grown = urls.last_change(self._db) > self._learnt_at * LEARNING_GROWTH
            if self.position > self._learnt_at and has_grown:
                self._learn(may_wait=True)  # first, so that few pages have to be added twice
            for id in ids:
                self._writer.delete_documents_by_term("id", id)
            for document in self._documents(ids):
                self._writer.add_document(_for_tantivy(document))
                self.added += 1
            self.commit(unless_within=BACKLOG_COMMIT_SECONDS)

    def _documents(self, ids: list[int]) -> Iterator[IndexDocument]:
        contexts = self._contexts
        contexts.load(ids)
        for record, page in urls.searchable(self._db, ids):
            yield build_page_document(record, page, contexts.of(record.id, record.url))
        for file in listed_files.name_only_files(self._db, ids):
            if not contexts.rules.exclusion_of(file.url):
                yield build_file_document(file, contexts.rules.boost_of(file.url))

    def finalize(self, may_wait: bool = False) -> None:
        """Catch up, and then run what needs all pages, such as boilerplate and link analysis.

        `may_wait` says that the crawl goes on, and that this will be called again at its end.
        """
        if self._is_finalized() and not self._may_have_waited:
            return
        self._learn(may_wait)
        self._add_changes()
        self.commit()
        if self._is_finalized():
            return
        analyse_links(self._draft.path, self._db)
        if self._is_rebuilding:
            self._draft.publish_pages()
        self._draft.publish_link_analysis()
        if self._is_rebuilding:
            # The checkpoint comes last, so that a kill leads to another rebuild.
            self._checkpoint.write(self._committed, self._last_forget)
            self._is_rebuilding = False

    def _is_finalized(self) -> bool:
        return not self._is_rebuilding and _is_finalized(self._path, self._db)

    def _learn(self, may_wait: bool) -> None:
        self._contexts.learn(may_wait)
        self._learnt_at, self._may_have_waited = urls.last_change(self._db), may_wait

    def commit(self, unless_within: float = 0) -> None:
        """Commit and publish, unless the last commit was less than so many seconds ago."""
        is_due = time.monotonic() - self._committed_at >= unless_within
        if is_due and self.position > self._committed:
            self._writer.commit()
            self._committed, self._committed_at = self.position, time.monotonic()
            self.publish()

    def publish(self) -> None:
        """Let searches see the last commit, unless it is part of an unfinished rebuild."""
        if not self._is_rebuilding:
            self._draft.publish_pages()
            self._checkpoint.write(self._committed, self._last_forget)

    def close(self) -> None:
        self._writer.wait_merging_threads()


def _for_tantivy(fields: IndexDocument) -> tantivy.Document:
    document = tantivy.Document()
    document.add_integer("id", fields.id)
    document.add_integer("day", fields.day)
    if fields.sketch:
        document.add_bytes("sketch", fields.sketch)
    for name, value in fields.texts:
        document.add_text(name, value)
    return document


def _position_to_resume_at(checkpoint: IndexCheckpoint, db: Database) -> int | None:
    """Return the last change that the published index holds, or None if it must be rebuilt."""
    position = checkpoint.read()
    if position is None:
        return None
    is_ahead = position > urls.last_change(db)  # as after a power cut
    if is_ahead or not passes_quick_check(checkpoint.path):
        log.warning(DAMAGE_WARNING)
        return None
    # tantivy only marks a page as deleted, and would keep the words of a forgotten one on disk.
    is_stale = _has_missed_forget(checkpoint.path, db) or urls.forgotten_since(db, position)
    return None if is_stale else position


def _has_missed_forget(index: Path, db: Database) -> bool:
    return IndexCheckpoint(index, db.identity).last_forget() != settings.last_forget(db)


def _is_finalized(index: Path, db: Database) -> bool:
    with open_scores(index) as table:
        position = IndexCheckpoint(index, db.identity).read()
        return table.are_current(db) and position == urls.last_change(db)


@contextmanager
def open_indexer(
    location: CollectionLocation, wait: float, fresh: bool = False
) -> Iterator[Indexer]:
    """Hold the index lock, waiting for it at most `wait` seconds, and write to the index."""
    with (
        location.open() as db,
        _explain_write_errors(location),
        location.lock("index", wait),
        _open_writer(location, db, fresh) as indexer,
    ):
        yield indexer


@contextmanager
def _open_writer(location: CollectionLocation, db: Database, fresh: bool) -> Iterator[Indexer]:
    draft = IndexDraft(location.index)
    try:
        with closing(Indexer(location.index, draft, db, fresh)) as indexer:
            yield indexer
            indexer.commit()
        indexer.publish()  # the merges have ended now
    finally:
        draft.discard()


@contextmanager
def _explain_write_errors(location: CollectionLocation) -> Iterator[None]:
    try:
        with detect_damage():
            yield
    except DamagedIndexError as error:
        raise SpinragError(
            f"cannot write the index in {location.name}: {error}. What was stored is safe; make"
            " room on the disk and run the command again, or else `spinrag verify`"
        ) from error


def rebuild(location: CollectionLocation, wait: float = LOCK_SECONDS) -> None:
    """Build a new index beside the published one, swap it in, and delete the old one."""
    with open_indexer(location, wait, fresh=True) as indexer:
        indexer.finalize()


def with_index(
    location: CollectionLocation,
    db: Database,
    task: Callable[[IndexSearcher], T],
    public: bool = False,
) -> T | None:
    """Do `task` with the index, and return its result, or None if there are no pages yet.

    An account that may write to the collection first brings the index up to date, and builds it
    again if it is missing or damaged. Any other account reads it as it is, and takes no lock.
    """

    def attempt() -> T | None:
        position = IndexCheckpoint(location.index, db.identity).read() or 0
        forgotten = urls.forgotten_since(db, position)
        with closing(IndexSearcher(location.index, public, forgotten)) as searcher:
            if location.hidden_sites:  # it is asked after opening, so it covers all that is open
                searcher.hide_sites(location.hidden_sites(db))
            return task(searcher) if searcher.languages else None

    if IndexCheckpoint(location.index, db.identity).read() is None:
        if not urls.last_change(db):
            return None
        _build_missing(location, db)
    elif _may_write(location):
        _bring_up_to_date(location, db)
    with suppress(DamagedIndexError), detect_damage():
        return attempt()
    if index_damage(location, db):
        _repair(location, db)
    try:
        with detect_damage():
            return attempt()
    except DamagedIndexError as error:
        raise IndexUnavailableError(
            f"cannot search the index in {location.path}: {error}. `spinrag verify` checks it for"
            " damage, and `spinrag reindex` builds it again"
        ) from error


def _may_write(location: CollectionLocation) -> bool:
    """Return whether this account may change all that an update of the index changes."""
    locks = (location.path / "index.lock", location.path / "crawl.lock")
    paths = (location.path, location.index, location.store, *locks)
    return all(os.access(path, os.W_OK) or not path.exists() for path in paths)


def drop_forgotten(location: CollectionLocation, db: Database) -> None:
    """Build the index again if pages were forgotten since it was built, and this account may."""
    if _has_missed_forget(location.index, db) and _may_write(location):
        _bring_up_to_date(location, db)


def _bring_up_to_date(location: CollectionLocation, db: Database) -> None:
    """Index what a killed crawl left or another machine fetched, unless another process is."""
    if _is_finalized(location.index, db) and not _has_missed_forget(location.index, db):
        return
    is_crawling = location.is_crawling()
    if location.dsn or not is_crawling:
        with suppress(CollectionBusyError), open_indexer(location, wait=0) as indexer:
            if is_crawling:
                indexer.catch_up()
            else:
                indexer.finalize()


def _build_missing(location: CollectionLocation, db: Database) -> None:
    """Build the index, or wait a little for the process that is building it."""
    if not _may_write(location):
        raise IndexUnavailableError(
            f"{location.path} has no search index that this release can use, and this account may"
            " not write there to build one. Run `spinrag reindex` as the collection's owner;"
            " `spinrag verify` checks the rest of the collection"
        )
    for _ in range(round(BUILD_SECONDS / POLL_SECONDS)):
        with suppress(CollectionBusyError), open_indexer(location, POLL_SECONDS) as indexer:
            indexer.finalize()
        if IndexCheckpoint(location.index, db.identity).read() is not None:
            return
    raise IndexUnavailableError(
        f"the search index in {location.path} is still being built. Try again in a moment"
    )


def _repair(location: CollectionLocation, db: Database) -> None:
    damaged = f"the search index in {location.path} is damaged"
    if not _may_write(location):
        raise IndexUnavailableError(
            f"{damaged}, and this account may not write there to build it again. Run"
            " `spinrag verify --repair` as the collection's owner"
        )
    try:
        with _explain_write_errors(location), location.lock("index", BUILD_SECONDS):
            if index_damage(location, db):  # another search may have repaired it while we waited
                log.warning(DAMAGE_WARNING)
                with _open_writer(location, db, fresh=True) as indexer:
                    indexer.finalize()
    except CollectionBusyError:
        raise IndexUnavailableError(
            f"{damaged}, and another process is writing it. If this lasts, run"
            " `spinrag verify --repair` when that process has ended"
        ) from None
