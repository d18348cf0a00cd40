"""Keeping an index in OpenSearch in step with the store, as the indexer keeps ours."""

import hashlib
import secrets
import threading
from collections.abc import Iterator
from functools import lru_cache, partial

from spinrag.model.document import Document
from spinrag.search.fields import day_of
from spinrag.search.opensearch import Action, OpenSearch
from spinrag.store import boilerplate, catalog, settings
from spinrag.store.database import Database, persistently
from spinrag.store.folder import Folder
from spinrag.store.outages import OUTAGE_SECONDS

POLL_SECONDS = 0.5
BULK_CHARACTERS = 5_000_000
AREAS = 256  # whose boilerplate is kept at hand
LEARNING_GROWTH = 2


def claim(db: Database, url: str) -> str:
    """Make the index this collection's, and give its id."""
    with db.transaction():
        if not (name := settings.recall(db, "feeds_as")):
            settings.remember(db, "feeds_as", name := secrets.token_hex(8))
    return OpenSearch(url).prepare(name)


class Feeder:
    """Its cursor is in the store, under the id of the index: one that is made anew is fed anew."""

    def __init__(self, db: Database, url: str, afresh: bool = False) -> None:
        self._db = db
        self._index = OpenSearch(url, OUTAGE_SECONDS)
        self._cursor = f"fed {claim(db, url)}"
        self._position: int = 0 if afresh else settings.recall(db, self._cursor) or 0
        self._learnt_at = self._position
        self._lines_of = lru_cache(AREAS)(partial(boilerplate.lines_of, db))

    def catch_up(self) -> None:
        end = catalog.last_change(self._db)
        if end > self._learnt_at * LEARNING_GROWTH:
            self._learn()
        while self._position < end and (changes := catalog.changes(self._db, self._position)):
            for actions in self._bulks(*changes):
                self._index.write(actions)
            self._position = changes[0]
            settings.remember(self._db, self._cursor, self._position)

    def settle(self) -> None:
        self._learn()
        self.catch_up()
        self._index.refresh()

    def _learn(self) -> None:
        persistently(lambda: boilerplate.learn(self._db))
        self._lines_of.cache_clear()
        self._learnt_at = catalog.last_change(self._db)

    def _bulks(self, sequence: int, ids: list[int]) -> Iterator[list[Action]]:
        """With the sequence as their version, a slow feeder cannot undo what a quick one did."""
        found, size = catalog.found(self._db, ids), 0
        actions: list[Action] = []
        for id, url in catalog.urls(self._db, ids):
            key = hashlib.sha256(url.encode()).hexdigest()[:32]  # a URL may be too long for an id
            head = {"_id": key, "version": sequence, "version_type": "external_gte"}
            if id in found:
                actions.append(({"index": head}, self._document(*found[id])))
                size += len(found[id][1].text)
            else:
                actions.append(({"delete": head},))
            if size > BULK_CHARACTERS:
                yield actions
                actions, size = [], 0
        yield actions

    def _document(self, entry: catalog.Entry, page: Document) -> dict[str, object]:
        repeated, day = self._lines_of(boilerplate.areas_of(entry.url)), day_of(entry, page)
        return {
            "url": entry.url,
            "host": entry.host,
            "title": page.title,
            "description": page.description,
            "headings": [heading.text for heading in page.headings if heading.text not in repeated],
            "text": boilerplate.own_text(page, repeated),
            "language": page.language or None,
            "filetype": page.filetype or None,
            "content_type": entry.content_type,
            "date": day and day.isoformat(),
            "fetched_at": entry.fetched_at and int(entry.fetched_at * 1000),
            "size": entry.size,
            "depth": entry.depth,
            "private": bool(entry.credentialed),
        }


def feed(folder: Folder, url: str, until: threading.Event) -> None:
    """Behind a running crawl."""
    with folder.open() as db:
        feeder = Feeder(db, url)
        while not until.wait(POLL_SECONDS):
            feeder.catch_up()
        feeder.settle()
