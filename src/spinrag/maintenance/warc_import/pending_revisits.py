"""Holds revisit records until their payloads are found, which may be in any of the files."""

import pickle
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from io import BytesIO
from pathlib import Path

import apsw

from spinrag.model.errors import disk_full_error
from spinrag.store.db.database import Row
from spinrag.store.db.sqlite.driver import connect
from spinrag.warc.responses import RecordReference, WarcResponse

PAGE_ROWS = 100


class PendingRevisits:
    """Keeps revisits in a scratch database, because an archive may have millions."""

    def __init__(self, scratch: apsw.Connection) -> None:
        self._execute = scratch.execute

    def __bool__(self) -> bool:
        return bool(self._execute("SELECT 1 FROM revisits LIMIT 1").fetchall())

    def add(self, revisit: WarcResponse) -> None:
        revisit.exchange.payload.close()
        kept = replace(revisit, exchange=replace(revisit.exchange, payload=BytesIO()))
        id, digest, time_and_url = _keys(revisit.names)
        self._execute(  # a date is the last resort, as one second may see two answers for a URL
            "INSERT INTO revisits VALUES (?, ?, ?, ?)",
            (id, digest, None if digest else time_and_url, pickle.dumps(kept)),
        )

    def take(self, names: RecordReference) -> Iterator[WarcResponse]:
        """Remove and yield the revisits that refer to this record."""
        return self._take("id = ? OR digest = ? OR time_and_url = ?", *_keys(names))

    def take_all(self) -> Iterator[WarcResponse]:
        return self._take("TRUE")

    def _take(self, condition: str, *parameters: str | None) -> Iterator[WarcResponse]:
        sql = f"SELECT rowid, response FROM revisits WHERE {condition} LIMIT {PAGE_ROWS}"
        rows: list[Row]
        while rows := self._execute(sql, parameters).fetchall():
            for row, _ in rows:
                self._execute("DELETE FROM revisits WHERE rowid = ?", (row,))
            yield from (pickle.loads(response) for _, response in rows)


def _keys(names: RecordReference) -> tuple[str | None, ...]:
    time_and_url = f"{int(names.at)} {names.url}" if names.at else None
    return names.id or None, names.digest.lower() or None, time_and_url


@contextmanager
def open_scratch(folder: Path) -> Iterator[PendingRevisits]:
    """Create the scratch database, and delete it afterwards. The caller holds the crawl lock."""
    path = folder / "import.scratch"
    path.unlink(missing_ok=True)
    path.touch(0o600)  # a revisit may have been made with credentials
    try:
        with closing(connect(path, wait=0)) as scratch:
            scratch.execute("PRAGMA journal_mode = OFF").fetchall()
            scratch.execute("PRAGMA synchronous = OFF")
            scratch.execute("CREATE TABLE revisits (id, digest, time_and_url, response)")
            for key in ("id", "digest", "time_and_url"):
                scratch.execute(f"CREATE INDEX revisits_by_{key} ON revisits ({key})")
            yield PendingRevisits(scratch)
    except (apsw.FullError, apsw.IOError, apsw.CantOpenError, apsw.ReadOnlyError) as error:
        raise disk_full_error(f"cannot write to {path}: {error}") from error
    finally:
        path.unlink(missing_ok=True)
