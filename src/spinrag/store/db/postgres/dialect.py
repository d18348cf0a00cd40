"""The store's SQL, as PostgreSQL wants it. See `store/db/database.py` for what differs."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import count
from typing import Any

from spinrag.store.db import schema
from spinrag.store.db.database import Row

CACHED_STATEMENTS = 500
MAX_INDEXED_BYTES = 2_500  # of one text; a whole index row holds 2,704 bytes at most

_TYPES = {
    "INTEGER": "BIGINT",
    "REAL": "DOUBLE PRECISION",
    "TEXT": "TEXT",
    "BLOB": "BYTEA",
    "BOOLEAN": "BOOLEAN",
}
_REWRITES = [
    (r" INDEXED BY \w+", ""),
    (r"(?<=[\s(])\+(?=[a-z])", ""),
    (r"CROSS (?=JOIN \w+( AS \w+)? ON)", ""),
    (r"\binstr\(", "strpos("),
    (r"\bjson_array\(", "json_build_array("),
    (r"CAST\((.*?) AS INTEGER\)", r"CAST(trunc(\1) AS BIGINT)"),
    (r"\bserver_start\(\)", "date_part('epoch', pg_postmaster_start_time())"),
    (r"NOT IN \?", "!= ALL(?)"),
    (r"IN \?", "= ANY(?)"),
    # An id is drawn before a conflict is seen, and the link pass needs ids without wide gaps.
    (r"url_id\((.*?)\)", r"coalesce((SELECT id FROM urls WHERE url = \1), nextval('urls_id_seq'))"),
]
_GLOB = re.compile(r"(NOT )?GLOB '([^']*)'")
_PARAMETER = re.compile(r"'[^']*'|\?(\d*)")
_NAMES = re.compile(r"\(([\w,\s]+)\)\s+(?:AS \()?\{values\}")
_CONFLICT = re.compile(r"ON CONFLICT \(([^)]+)\)\s+DO UPDATE")


@lru_cache(CACHED_STATEMENTS)
def statement(sql: str) -> str:
    """Its parameters are named by their numbers, from 1."""
    for pattern, replacement in _REWRITES:
        sql = re.sub(pattern, replacement, sql)
    numbers = count(1)
    return _PARAMETER.sub(
        lambda found: found[0] if found[1] is None else f"%({found[1] or next(numbers)})s",
        _GLOB.sub(_as_regex, sql).replace("%", "%%"),
    )


def _as_regex(glob: re.Match[str]) -> str:
    pattern = glob[2].replace(".", r"\.").replace("*", ".*")
    return f"{'!~' if glob[1] else '~'} '^{pattern}$'"


def parameters(given: Sequence[object]) -> dict[str, object]:
    return {str(n): _text(one) if isinstance(one, str) else one for n, one in enumerate(given, 1)}


def _text(text: str) -> str:
    return text.replace("\0", "\ufffd")  # the one character that PostgreSQL cannot hold


_CONVERSIONS: dict[str, Callable[[Any], object]] = {
    "REAL": float,
    "INTEGER": int,
    "TEXT": _text,
    "BLOB": bytes,
    "BOOLEAN": bool,
}


def with_values(sql: str, values: Sequence[Row]) -> Iterator[tuple[str, dict[str, object]]]:
    """Statements and their parameters. Each column goes as one array."""
    names = [name.strip() for name in found[1].split(",")] if (found := _NAMES.search(sql)) else []
    if not names and "IN ({values})" in sql:
        values = [row for row in values if row[0] is not None]
    for rows in _rounds(sql, values):
        arrays: dict[str, object] = {}
        casts = []
        for number, column in enumerate(zip(*rows, strict=True)):
            if type := _type_of(column):
                convert = _CONVERSIONS[type]
                arrays[str(number)] = [None if one is None else convert(one) for one in column]
                casts.append(f"%({number})b::{_TYPES[type]}[]")
            else:  # unnest fills a short array up with NULL
                casts.append(f"'{{}}'::{_TYPES[_nullable()[names[number]]]}[]")
        unnested = f"SELECT * FROM unnest({', '.join(casts)})"
        yield statement(sql).replace("{values}", unnested), arrays


def _type_of(column: Sequence[object]) -> str | None:
    kinds = set(map(type, column))
    for kind, name in ((float, "REAL"), (int, "INTEGER"), (bool, "BOOLEAN"), (bytes, "BLOB")):
        if kind in kinds:
            return name
    return "TEXT" if kinds - {type(None)} else None


@cache
def _nullable() -> dict[str, str]:
    columns = [column for table in schema.tables().values() for column in table]
    columns.sort(key=lambda column: not column.constraints.strip())  # so that these prevail
    return {column.name: column.type for column in columns}


def _rounds(sql: str, values: Sequence[Row]) -> list[Sequence[Row]]:
    """One upsert may not touch a row twice, so the rows that repeat a key go in later ones."""
    if not (conflict := _CONFLICT.search(sql)):
        return [values] if values else []
    width, seen = conflict[1].count(",") + 1, Counter[Row]()
    rounds: dict[int, list[Row]] = {}
    for row in values:
        seen[key := row[:width]] += 1
        rounds.setdefault(seen[key], []).append(row)
    return list(rounds.values())


def creation() -> str:
    """The statements that make an empty store."""
    return definitions(schema.script("schema.sql")) + schema.script("postgres", "triggers.sql")


def definitions(sql: str) -> str:
    """Rewrite the definitions of tables, columns and indexes in schema.sql or in a migration."""
    for pattern, replacement in [
        (
            r"INTEGER PRIMARY KEY( AUTOINCREMENT)?",
            "BIGINT PRIMARY KEY GENERATED BY DEFAULT AS IDENTITY",
        ),
        *((rf"\b{ours}\b", theirs) for ours, theirs in _TYPES.items()),
        (r"\bTEXT\b", 'TEXT COLLATE "C"'),  # by bytes, as SQLite and CDXJ sort
        (r"\bVIRTUAL\b", "STORED"),
        (r" WITHOUT ROWID", ""),
        # A detail can quote any text of a site, and so be longer than MAX_INDEXED_BYTES.
        (r"(CREATE INDEX \w+ ON urls \(\w+), detail\)", r"\1)"),
        # In SQLite every index ends in the id, and queries rely on that order.
        (r"(CREATE INDEX \w+ ON (?:urls|visits|captures) \((?!id\))[^)]+)", r"\1, id"),
    ]:
        sql = re.sub(pattern, replacement, sql)
    return sql
