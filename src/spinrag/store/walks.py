"""Going through all the pages whose text is in search, some rows at a time."""

from collections.abc import Iterator

from spinrag.store.catalog import PAGE_ROWS
from spinrag.store.database import Database, Row
from spinrag.store.packing import unpack

VISITED = "urls INDEXED BY urls_visited"


def indexed(db: Database) -> Iterator[tuple[int, str, int]]:
    """Id, URL and latest visit of every indexed page."""
    return _walk(db, f"url, visit FROM {VISITED}")


def labels(db: Database) -> Iterator[tuple[int, str, str]]:
    """Id, title and language of every indexed page."""
    return _walk(db, f"title, language FROM {VISITED} JOIN contents ON digest = content")


def credentialed(db: Database) -> set[int]:
    """The indexed pages that were fetched with credentials."""
    rows = _walk(db, f"credentialed FROM {VISITED} JOIN visits ON visits.id = visit")
    return {id for id, is_credentialed in rows if is_credentialed}


def _walk(db: Database, selection: str) -> Iterator[Row]:
    sql = f"""SELECT urls.id, {selection}
              WHERE urls.id > ? AND visit IS NOT NULL AND +state = 'indexed'
                AND +urls.content IS NOT NULL
              ORDER BY urls.id LIMIT {50 * PAGE_ROWS}"""
    last = 0
    while rows := db.rows(sql, last):
        last = rows[-1][0]
        yield from rows


def texts_under(db: Database, prefix: str) -> Iterator[tuple[int, str]]:
    """Id and text of the indexed pages whose URLs start with `prefix`, which ends in a slash."""
    last, end = prefix[:-1] + ".\x7f", prefix[:-1] + "0"  # the neighbours of the slash
    while rows := db.rows(
        """SELECT url, id, text FROM urls JOIN contents ON digest = content
           WHERE url > ? AND url < ? AND +state = 'indexed' ORDER BY url LIMIT ?""",
        *(last, end, PAGE_ROWS),
    ):
        last = rows[-1][0]
        yield from ((id, unpack(text).decode()) for _, id, text in rows)
