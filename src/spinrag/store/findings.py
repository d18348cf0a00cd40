"""Reading what recrawls found."""

import sys
from typing import NamedTuple

from spinrag.store.database import Database

_CHOSEN = "recrawl BETWEEN ? AND ? AND at >= ?"


class Choice(NamedTuple):
    first_recrawl: int
    last_recrawl: int
    since: float


class Finding(NamedTuple):
    id: int
    url: str
    at: float
    kind: str
    old: bytes | None
    new: bytes | None
    detail: str
    name: str | None


def count(db: Database, choice: Choice) -> int:
    return int(db.value(f"SELECT count(*) FROM findings WHERE {_CHOSEN}", *choice))


def newest(db: Database, choice: Choice, limit: int | None, offset: int) -> list[Finding]:
    rows = db.rows(
        f"""SELECT findings.id, url, at, findings.kind, old, new, findings.detail, name
            FROM findings LEFT JOIN urls USING (url)
            WHERE {_CHOSEN} ORDER BY findings.id DESC LIMIT ? OFFSET ?""",
        *(*choice, sys.maxsize if limit is None else limit, offset),
    )
    return list(map(Finding._make, rows))
