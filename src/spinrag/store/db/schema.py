"""Reading the SQL scripts of this package, and listing what schema.sql defines."""

from collections.abc import Iterator
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import NamedTuple

import apsw

from spinrag.store.db import fragments
from spinrag.store.db.database import Row


class Column(NamedTuple):
    """A column of a table, with its type as SQLite names it."""

    name: str
    type: str
    is_required: bool
    is_key: bool
    """This is true if it is the primary key, or a part of that."""
    is_counter: bool
    """This is true if it is an integer primary key, which the database numbers by itself."""


def script(*path: str) -> str:
    """Return a SQL file of this package, without its comments."""
    lines = Path(__file__).parent.joinpath(*path).read_text("utf-8").split("\n")
    return "\n".join(line.partition("--")[0] for line in lines)


def creation_script(dialect: fragments.Dialect) -> str:
    """Return the statements that create an empty store."""
    tables = fragments.fill(script("schema.sql"), dialect) + script(dialect, "triggers.sql")
    return tables + script(dialect, "log_numbering.sql") if dialect == "postgres" else tables


def statements(sql: str) -> Iterator[str]:
    """Split a script into its statements, each of which must end a line with a semicolon."""
    statement = ""
    for line in sql.splitlines(True):
        statement += line
        if apsw.complete(statement):
            yield statement
            statement = ""


def _query_empty_store(sql: str) -> list[Row]:
    with closing(apsw.Connection(":memory:")) as connection:
        connection.execute(creation_script("sqlite"))
        return connection.execute(sql).fetchall()


def object_names() -> set[str]:
    """Return the names of the tables, indexes and triggers of a SQLite store."""
    sql = "SELECT name FROM sqlite_schema WHERE name NOT GLOB 'sqlite_*'"
    return {name for (name,) in _query_empty_store(sql)}


@cache
def tables() -> dict[str, list[Column]]:
    """Return the columns of each table, in order. Generated columns are left out."""
    found: dict[str, list[Column]] = {}
    for table, name, type, *flags in _query_empty_store(
        """SELECT t.name, c.name, c.type, c."notnull" OR c.pk, c.pk,
                  c.type = 'INTEGER' AND c.pk AND sum(c.pk) OVER (PARTITION BY t.name) = 1
           FROM sqlite_schema AS t, pragma_table_info(t.name) AS c
           WHERE t.type = 'table' AND t.name NOT GLOB 'sqlite_*' ORDER BY t.rowid, c.cid"""
    ):
        found.setdefault(table, []).append(Column(name, type, *map(bool, flags)))
    return found
