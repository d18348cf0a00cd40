"""Revisit records that wait for their payloads, which may lie anywhere in any of the files."""

import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from io import BytesIO

from spinrag.store.database import Database
from spinrag.store.foreign.answers import Answer, Names

PAGE_ROWS = 100


class Revisits:
    """They wait in a scratch file, as an archive may have millions."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def __bool__(self) -> bool:
        return bool(self._db.rows("SELECT 1 FROM scratch.revisits LIMIT 1"))

    def add(self, revisit: Answer) -> None:
        revisit.exchange.payload.close()
        kept = replace(revisit, exchange=replace(revisit.exchange, payload=BytesIO()))
        id, digest, moment = _keys(revisit.names)
        self._db.run(  # a date is the last resort, as one second may see two answers for a URL
            "INSERT INTO scratch.revisits VALUES (?, ?, ?, ?)",
            *(id, digest, None if digest else moment, pickle.dumps(kept)),
        )

    def take(self, names: Names) -> Iterator[Answer]:
        """Those that refer to this record."""
        return self._take("id = ? OR digest = ? OR moment = ?", *_keys(names))

    def take_the_rest(self) -> Iterator[Answer]:
        return self._take("TRUE")

    def _take(self, condition: str, *parameters: object) -> Iterator[Answer]:
        while rows := self._db.rows(
            f"SELECT rowid, answer FROM scratch.revisits WHERE {condition} LIMIT {PAGE_ROWS}",
            *parameters,
        ):
            ids = [row[:1] for row in rows]
            self._db.with_values("DELETE FROM scratch.revisits WHERE rowid IN ({values})", ids)
            yield from (pickle.loads(answer) for _, answer in rows)


def _keys(names: Names) -> tuple[str | None, ...]:
    moment = f"{int(names.at)} {names.url}" if names.at else None
    return names.id or None, names.digest.lower() or None, moment


@contextmanager
def waiting(db: Database) -> Iterator[Revisits]:
    """Only for the holder of the crawl lock."""
    path = db.path.with_name("import.scratch")
    path.unlink(missing_ok=True)
    db.run("ATTACH ? AS scratch", str(path))
    try:
        db.run("PRAGMA scratch.journal_mode = OFF")
        db.run("PRAGMA scratch.synchronous = OFF")
        db.run("CREATE TABLE scratch.revisits (id, digest, moment, answer)")
        for key in ("id", "digest", "moment"):
            db.run(f"CREATE INDEX scratch.revisits_by_{key} ON revisits ({key})")
        yield Revisits(db)
    finally:
        db.run("DETACH scratch")
        path.unlink(missing_ok=True)
