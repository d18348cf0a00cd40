"""Scans all indexed pages, a few rows at a time."""

from collections.abc import Iterator, Sequence
from itertools import chain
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


def texts_under(db: Database, folders: Sequence[str]) -> Iterator[tuple[int, str]]:
    """Yield the id, and the text with its furniture, of the indexed pages in some directories."""
    sql = """SELECT url, id, text, furniture FROM urls JOIN contents ON digest = content
             WHERE url > ? AND url < ? AND {sqlite:+}state = 'indexed' ORDER BY url"""
    ranges = [range_under(folder[:-1]) for folder in folders]
    first_pages = db.rows_for_each(f"{sql} LIMIT {PAGE_ROWS}", ranges)
    for (_, end), rows in zip(ranges, first_pages, strict=True):
        is_full = len(rows) == PAGE_ROWS
        rest = db.walk(sql, end, size=PAGE_ROWS, after=rows[-1][0]) if is_full else ()
        for _, id, *texts in chain(rows, rest):
            yield id, "\n".join(map(decompress_text, texts))
