"""Scans all indexed pages, a few rows at a time."""

from collections.abc import Iterator
from typing import NamedTuple

from spinrag.store.compression import decompress_text
from spinrag.store.db.database import Database, Row
from spinrag.store.read.urls import PAGE_ROWS, range_under

VISITED = "urls {sqlite:INDEXED BY urls_visited}"


def indexed(db: Database) -> Iterator[tuple[int, str, int]]:
    """Yield the id, URL and latest visit of every indexed page."""
    return _walk(db, f"url, visit FROM {VISITED}")


class PageLabel(NamedTuple):
    id: int
    title: str
    language: str
    is_private: bool
    """This is true if the page was fetched with credentials."""


def page_labels(db: Database) -> Iterator[PageLabel]:
    joined = f"{VISITED} JOIN contents ON digest = urls.content JOIN visits ON visits.id = visit"
    return map(PageLabel._make, _walk(db, f"title, language, credentialed FROM {joined}"))


def max_visited_id(db: Database) -> int:
    """Return the highest id of a URL that was requested."""
    return int(db.value(f"SELECT max(id) FROM {VISITED} WHERE visit IS NOT NULL") or 0)


def _walk(db: Database, selection: str) -> Iterator[Row]:
    sql = f"""SELECT urls.id, {selection}
              WHERE urls.id > ? AND visit IS NOT NULL AND {{sqlite:+}}state = 'indexed'
                AND {{sqlite:+}}urls.content IS NOT NULL
              ORDER BY urls.id"""
    return db.walk(sql, size=50 * PAGE_ROWS)


def texts_under(db: Database, prefix: str) -> Iterator[tuple[int, str]]:
    """Yield the id, and the text with its furniture, of the indexed pages in a directory."""
    start, end = range_under(prefix[:-1])
    sql = """SELECT url, id, text, furniture FROM urls JOIN contents ON digest = content
             WHERE url > ? AND url < ? AND {sqlite:+}state = 'indexed' ORDER BY url"""
    for _, id, *texts in db.walk(sql, end, size=PAGE_ROWS, after=start):
        yield id, "\n".join(map(decompress_text, texts))
