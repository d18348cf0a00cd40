"""Reads the log of the URLs whose exported record has changed."""

from collections.abc import Iterator

from spinrag.store.db.database import Database
from spinrag.store.read import urls
from spinrag.store.read.urls import PAGE_ROWS, UrlRecord


def last_sequence(db: Database) -> int:
    return int(db.value("SELECT max(sequence) FROM revisions") or 0)


def collection_identity(db: Database) -> str:
    """Return a constant that tells this collection from any other, even of the same site."""
    return repr(db.rows("SELECT origin, first_seen FROM servers ORDER BY id LIMIT 1"))


def after(db: Database, sequence: int) -> Iterator[UrlRecord]:
    sql = "SELECT sequence, url FROM revisions WHERE sequence > ? ORDER BY sequence"
    rows = db.walk(sql, size=PAGE_ROWS, after=sequence)
    return filter(None, (urls.by_id(db, id) for _, id in rows))
