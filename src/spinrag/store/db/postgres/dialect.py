"""Turning the store's statements and their parameters into what psycopg takes."""

import re
import string
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import count
from typing import Any

from spinrag.store.db import fragments
from spinrag.store.db.database import Row

CACHED_STATEMENTS = 500
MAX_INDEXED_BYTES = 2_500  # this limits one text, as a whole index row holds 2,704 bytes at most


@lru_cache(CACHED_STATEMENTS)
def statement(sql: str) -> str:
    """Fill in the fragments, and turn each `?` into a placeholder named by its number, from 1."""
    pieces = fragments.fill(sql, "postgres").replace("%", "%%").split("'")
    numbers = count(1)
    for index in range(0, len(pieces), 2):  # the pieces in between are quoted literals
        pieces[index], *tails = pieces[index].split("?")
        for tail in tails:
            rest = tail.lstrip(string.digits)
            pieces[index] += f"%({tail.removesuffix(rest) or next(numbers)})s{rest}"
    return "'".join(pieces)


@lru_cache(CACHED_STATEMENTS)
def returns_rows(sql: str) -> bool:
    return "RETURNING" in sql or not re.search(r"\b(?:INSERT INTO|DELETE FROM|SET)\b", sql)


def parameters(given: Sequence[object]) -> dict[str, object]:
    """Return the parameters under the names that `statement` gives them."""
    return {str(n): _text(one) if isinstance(one, str) else one for n, one in enumerate(given, 1)}


def _text(text: str) -> str:
    return text.replace("\0", "\ufffd")  # NUL is the one character that PostgreSQL cannot hold


# For a column that mixes types, the first of these that occurs in it applies.
_ARRAY_TYPES: dict[type, tuple[str, Callable[[Any], object]]] = {
    float: ("DOUBLE PRECISION", float),
    int: ("BIGINT", int),
    bool: ("BOOLEAN", bool),
    bytes: ("BYTEA", bytes),
}


def with_values(sql: str, rows: Sequence[Row]) -> tuple[str, dict[str, object]]:
    """Return a statement that has `{values}`, and its parameters. Each column is one array."""
    before, declared, after = fragments.split_at_values(sql)
    arrays: dict[str, object] = {}
    sources, selected = [], []
    for number, column in enumerate(zip(*rows, strict=True)):
        types = set(map(type, column)) - {type(None)}
        if types:
            matches = (known for kind, known in _ARRAY_TYPES.items() if kind in types)
            array_type, convert = next(matches, ("TEXT", _text))
            value = f"column{number}"
            arrays[value] = [None if one is None else convert(one) for one in column]
            sources.append(f"%({value})b::{array_type}[]")
        elif declared:
            value = f"NULL::{fragments.FRAGMENTS[declared[number].type].postgres}"
        else:
            value = "NULL"
        selected.append(f"{value} AS {declared[number].name}" if declared else value)
    table = f"unnest({', '.join(sources)}) AS given ({', '.join(arrays)})"
    return f"{statement(before)}SELECT {', '.join(selected)} FROM {table}{statement(after)}", arrays


def split_repeated_keys(rows: Sequence[Row], key_columns: int) -> list[list[Row]]:
    """Group rows so that no group repeats a key, since an upsert may not change a row twice."""
    seen = Counter[Row]()
    groups = defaultdict[int, list[Row]](list)
    for row in rows:
        key = row[:key_columns]
        seen[key] += 1
        groups[seen[key]].append(row)
    return list(groups.values())
