"""Reading the links of a collection without touching it, and the pages that --backlinks denied."""

from collections.abc import Iterator, Sequence

from spinrag.model.document import Link
from spinrag.store.compression import decompress_links
from spinrag.store.db.database import Database

PAGE_ROWS = 200


def public_links(db: Database) -> Iterator[tuple[str, tuple[Link, ...]]]:
    """Each URL that was fetched without credentials, with its links."""
    sql = """SELECT urls.id, urls.url, links FROM urls JOIN visits ON visits.id = urls.visit
             WHERE urls.id > ? AND NOT credentialed AND state != 'gone' ORDER BY urls.id"""
    return ((url, decompress_links(links)) for _, url, links in db.walk(sql, size=PAGE_ROWS))


def denied(db: Database, urls: Sequence[str]) -> Iterator[tuple[str, tuple[Link, ...]]]:
    """Those of `urls` that were turned down for want of a backlink, with their links."""
    for start in range(0, len(urls), PAGE_ROWS):
        rows = db.with_values(
            """SELECT urls.url, links FROM urls JOIN visits ON visits.id = urls.visit
               WHERE urls.url IN ({values}) AND reason = 'no-backlink' AND due IS NULL""",
            [(url,) for url in urls[start : start + PAGE_ROWS]],
        )
        yield from ((url, decompress_links(links)) for url, links in rows)


def adopt(db: Database, urls: Sequence[str], seed: int, note: str) -> None:
    """Bring the imported among `urls` under `seed`: that of imports follows no link."""
    db.run(
        """UPDATE urls SET (seed, parent, via, depth, note) = (?, NULL, 'backlink', 1, ?)
           WHERE url {in_list}
             AND seed IN (SELECT id FROM seeds WHERE roots = '')""",
        *(seed, note, list(urls)),
    )
