"""Reading the links of a collection without touching it, and the pages that --backlinks denied."""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from pathlib import Path

from spinrag.model.document import Link
from spinrag.model.errors import UsageError
from spinrag.store.database import BUSY_SECONDS, Database
from spinrag.store.packing import unpack_links

PAGE_ROWS = 200
SQLITE_MAGIC = b"SQLite format 3\0"


class ReadOnly(Database):
    """A store that stays as it is, to the byte. Raises SpinragError if `path` is none."""

    def __init__(self, path: Path) -> None:
        self.path = path
        # Even a reader would leave the files of a write-ahead log behind.
        mode = "mode=ro" if Path(f"{path}-wal").exists() else "immutable=1"
        with self._explained():
            uri = f"{path.absolute().as_uri()}?{mode}"
            self._connection = sqlite3.connect(uri, BUSY_SECONDS, uri=True, isolation_level=None)
        try:
            if not self._has_schema():
                raise UsageError(f"{path} is empty")
        except BaseException:
            self.close()
            raise


def public_links(db: Database) -> Iterator[tuple[str, tuple[Link, ...]]]:
    """Each URL that was fetched without credentials, with its links."""
    last = 0
    while rows := db.rows(
        """SELECT urls.id, urls.url, links FROM urls JOIN visits ON visits.id = urls.visit
            WHERE urls.id > ? AND NOT credentialed AND state != 'gone'
            ORDER BY urls.id LIMIT ?""",
        *(last, PAGE_ROWS),
    ):
        last = rows[-1][0]
        yield from ((url, unpack_links(links)) for _, url, links in rows)


def denied(db: Database, urls: Sequence[str]) -> Iterator[tuple[str, tuple[Link, ...]]]:
    """Those of `urls` that were turned down for want of a backlink, with their links."""
    for start in range(0, len(urls), PAGE_ROWS):
        rows = db.with_values(
            """SELECT urls.url, links FROM urls JOIN visits ON visits.id = urls.visit
               WHERE urls.url IN ({values}) AND reason = 'no-backlink' AND due IS NULL""",
            [(url,) for url in urls[start : start + PAGE_ROWS]],
        )
        yield from ((url, unpack_links(links)) for url, links in rows)


def adopt(db: Database, urls: Sequence[str], seed: int, note: str) -> None:
    """Bring the imported among `urls` under `seed`: that of imports follows no link."""
    db.run(
        """UPDATE urls SET (seed, parent, via, depth, note) = (?, NULL, 'backlink', 1, ?)
           WHERE url IN (SELECT value FROM json_each(?))
             AND seed IN (SELECT id FROM seeds WHERE roots = '')""",
        *(seed, note, json.dumps(urls)),
    )
