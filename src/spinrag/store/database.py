"""The SQLite file: opening it, its format version, transactions, and its errors in our words.

The rest of the store speaks SQL through this class alone.
"""

import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any, Self

from spinrag.model.errors import CollectionBusyError, SpinragError, out_of_room

FORMAT = 1
APPLICATION_ID = 0x5370696E  # "Spin"
BUSY_SECONDS = 60
PAGE_BYTES = 8192
CHECKPOINT_PAGES = 4000  # each checkpoint waits for the disk
CACHE_KIB = 8_000
MAX_ROWS = 256  # in one statement
CACHED_STATEMENTS = 200  # a commit has some 30, each in several sizes

Row = tuple[Any, ...]


def _is_frozen(path: Path) -> bool:
    """Whether nobody is writing it, and we could not even make the files that a reader needs."""
    return not os.access(path.parent, os.W_OK) and not Path(f"{path}-wal").exists()


@lru_cache(CACHED_STATEMENTS)
def _with_rows(sql: str, width: int, size: int) -> str:
    rows = ",".join([f"({','.join('?' * width)})"] * size)
    return sql.replace("{values}", f"SELECT * FROM (VALUES {rows}) WHERE TRUE LIMIT ?")


class Database:
    """One connection, for one thread at a time."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with self._explained():
            self._connection = sqlite3.connect(
                path.absolute().as_uri() + ("?immutable=1" if _is_frozen(path) else ""),
                BUSY_SECONDS,
                uri=True,
                isolation_level=None,
                check_same_thread=False,
                cached_statements=CACHED_STATEMENTS,
            )
        try:
            self._prepare()
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()

    def _prepare(self) -> None:
        if not self._has_schema():
            self.run(f"PRAGMA page_size = {PAGE_BYTES}")
            self.run("PRAGMA journal_mode = WAL")
            with self.transaction():
                if not self._has_schema():  # unless another process was quicker
                    self._create_schema()
        # With WAL, NORMAL loses nothing to a killed process, and stays whole when the power goes.
        self.run("PRAGMA synchronous = NORMAL")
        self.run(f"PRAGMA cache_size = -{CACHE_KIB}")
        self.run(f"PRAGMA wal_autocheckpoint = {CHECKPOINT_PAGES}")
        self.run("PRAGMA temp_store = MEMORY")

    def _has_schema(self) -> bool:
        [(application, version, tables)] = self.rows(
            "SELECT *, (SELECT count(*) FROM sqlite_schema)"
            " FROM pragma_application_id, pragma_user_version"
        )
        if tables and application != APPLICATION_ID:
            raise SpinragError(f"{self.path} belongs to another program; choose another folder")
        if version > FORMAT:
            raise SpinragError(
                f"{self.path.parent} was made by a newer spinrag (format {version}; this one reads"
                f" up to {FORMAT}) and is left untouched: upgrade spinrag to open it"
            )
        return bool(tables)

    def _create_schema(self) -> None:
        statement = ""
        for line in Path(__file__).with_name("schema.sql").read_text("utf-8").splitlines(True):
            statement += line
            if sqlite3.complete_statement(statement):  # executescript would commit halfway
                self.run(statement)
                statement = ""
        self.run(f"PRAGMA application_id = {APPLICATION_ID}")
        self.run(f"PRAGMA user_version = {FORMAT}")

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing. It takes the write lock at once, so keep it short."""
        self.run("BEGIN IMMEDIATE")
        try:
            yield
            self.run("COMMIT")
        finally:
            self._connection.rollback()  # does nothing after a commit

    def run(self, sql: str, *parameters: object) -> int:
        """Execute a statement, and count the rows that it changed."""
        with self._explained():
            return self._connection.execute(sql, parameters).rowcount

    def rows(self, sql: str, *parameters: object) -> list[Row]:
        with self._explained():
            return self._connection.execute(sql, parameters).fetchall()

    def value(self, sql: str, *parameters: object) -> Any:
        rows = self.rows(sql, *parameters)
        return rows[0][0] if rows else None

    def with_values(self, sql: str, values: Sequence[Row]) -> list[Row]:
        """Execute `sql` with `values` in the place of its `{values}`.

        Unlike executemany, which takes the interpreter lock back from the event loop for every
        row, this hands SQLite many rows in one call. Compiling such a statement takes as long as
        running it, so the rows are padded to a few sizes, whose statements are kept.
        """
        found: list[Row] = []
        for start in range(0, len(values), MAX_ROWS):
            some = values[start : start + MAX_ROWS]
            width, size = len(some[0]), 1 << (len(some) - 1).bit_length()
            padding = [0] * (width * (size - len(some)))
            statement = _with_rows(sql, width, size)
            found += self.rows(statement, *chain.from_iterable(some), *padding, len(some))
        return found

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            folder = self.path.parent
            match getattr(error, "sqlite_errorcode", 0) & 0xFF:
                case sqlite3.SQLITE_FULL | sqlite3.SQLITE_IOERR:
                    raise out_of_room(f"cannot write to {folder}: {error}") from error
                case sqlite3.SQLITE_BUSY:
                    raise CollectionBusyError(f"another program has locked {self.path}") from error
                case sqlite3.SQLITE_CORRUPT | sqlite3.SQLITE_NOTADB:
                    raise SpinragError(f"{self.path} is damaged: {error}") from error
                case sqlite3.SQLITE_CANTOPEN | sqlite3.SQLITE_READONLY | sqlite3.SQLITE_PERM:
                    raise SpinragError(f"cannot write to {folder}: {error}") from error
            raise
