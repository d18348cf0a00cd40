"""The tables and their columns, as schema.sql has them."""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

import apsw

_TABLE = re.compile(r"CREATE TABLE (\w+) \((.*?)\)(?: WITHOUT ROWID)?;", re.DOTALL)
_COLUMN = re.compile(r"(\w+) (INTEGER|REAL|TEXT|BLOB|BOOLEAN)\b([^,]*)")


class Column(NamedTuple):
    name: str
    type: str
    constraints: str

    @property
    def is_counter(self) -> bool:
        return self.type == "INTEGER" and "PRIMARY KEY" in self.constraints


def script(*path: str) -> str:
    """A file of SQL in this package, without its comments."""
    return re.sub(r"--.*", "", Path(__file__).parent.joinpath(*path).read_text("utf-8"))


def statements(sql: str) -> Iterator[str]:
    """Split a script into its statements, each of which must end a line."""
    statement = ""
    for line in sql.splitlines(True):
        statement += line
        if apsw.complete(statement):
            yield statement
            statement = ""
    if statement.strip():
        yield statement


@cache
def tables() -> dict[str, list[Column]]:
    """Without the columns that follow from others."""
    return {
        table: [Column(*column) for column in _COLUMN.findall(body) if "GENERATED" not in column[2]]
        for table, body in _TABLE.findall(script("schema.sql"))
    }
