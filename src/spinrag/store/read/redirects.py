"""Finds where a URL leads, through redirects and duplicates."""

from collections.abc import Iterable, Iterator

from spinrag.model.verdict import State
from spinrag.store.db.database import Database
from spinrag.store.read import urls
from spinrag.store.read.urls import UrlRecord

MAX_HOPS = 25  # more than a crawl follows


def redirect_chain(db: Database, record: UrlRecord | None) -> Iterator[UrlRecord]:
    """Yield `record` and each known URL that its redirects lead to."""
    for _ in range(MAX_HOPS):
        if record is None:
            return
        yield record
        is_moved = record.verdict.state is State.REDIRECT
        record = urls.by_url(db, record.verdict.subject) if is_moved else None


def final_url(db: Database, record: UrlRecord) -> UrlRecord:
    *_, last = redirect_chain(db, record)
    return last


def destination(db: Database, record: UrlRecord) -> UrlRecord | None:
    """Return the indexed page that `record` is, redirects to or duplicates, if there is one."""
    last = final_url(db, record)
    return last if last.verdict.state is State.INDEXED else original_of(db, last)


def original_of(db: Database, record: UrlRecord) -> UrlRecord | None:
    """Return the indexed page that `record` is a copy of, if it is a duplicate."""
    return urls.indexed_copy(db, record.id) if record.verdict.state is State.DUPLICATE else None


def original_urls(db: Database, records: Iterable[UrlRecord]) -> dict[int, str]:
    """Map the id of each duplicate among `records` to the URL of its original, in one query."""
    ids = [record.id for record in records if record.verdict.state is State.DUPLICATE]
    source = """urls AS duplicate JOIN urls AS original ON original.copy_key = duplicate.copy_key
                WHERE duplicate.id {in_list} AND duplicate.content IS NOT NULL
                  AND original.state = 'indexed' AND original.content IS NOT NULL"""
    return dict(db.rows_at_once("duplicate.id, original.url", source, ids)) if ids else {}
