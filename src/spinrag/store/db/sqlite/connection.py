"""The store in a SQLite file: opening it, running statements, and translating its errors."""

import json
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from itertools import chain
from pathlib import Path

import apsw

from spinrag.model.errors import (
    CollectionBusyError,
    DamagedStoreError,
    SpinragError,
    UsageError,
    disk_full_error,
)
from spinrag.store.db import fragments, schema
from spinrag.store.db.database import FORMAT, Database, Row, check_format
from spinrag.store.db.sqlite.driver import CACHED_STATEMENTS
from spinrag.store.db.sqlite.network_disks import check_local
from spinrag.store.db.sqlite.session import SqliteSession

MAGIC = b"SQLite format 3\0"
APPLICATION_ID = 0x5370696E  # "Spin"
BUSY_SECONDS = 60
READER_SECONDS = 3  # how long `scrub` waits for readers of the deleted rows
PAGE_BYTES = 8192
CHECKPOINT_PAGES = 4000  # each checkpoint waits for the disk
CACHE_KIB = 8_000
LOG_BYTES = 64 << 20  # twice its usual size; with a limit, SQLite also empties the log on closing
MAX_ROWS = 256  # `with_values` sends at most this many rows in one statement
WAL_ATTEMPTS = 5
WAL_PAUSE_SECONDS = 0.05

_SIGNS_OF_DAMAGE = (TypeError, ValueError, LookupError, AttributeError)


@lru_cache(2 * CACHED_STATEMENTS)
def _statement(sql: str) -> str:
    # SQLite plans with the value of a bare LIMIT parameter, and so would compile for each call.
    return fragments.fill(sql, "sqlite").replace("LIMIT ?", "LIMIT 0 + ?")


@lru_cache(CACHED_STATEMENTS)
def _statement_with_values(sql: str, width: int, size: int) -> str:
    """Return `sql` with parameters for `size` rows, and a last one for how many of them count."""
    before, declared, after = fragments.split_at_values(sql)
    columns = ", ".join(f"column{n} AS {column.name}" for n, column in enumerate(declared, 1))
    rows = ",".join([f"({','.join('?' * width)})"] * size)
    values = f"SELECT {columns or '*'} FROM (VALUES {rows}) WHERE TRUE LIMIT 0 + ?"
    return _statement(before) + values + _statement(after)


def _settings() -> str:
    # With WAL, NORMAL loses nothing to a killed process, and stays whole when the power goes.
    return f"""PRAGMA journal_size_limit = {LOG_BYTES};
               PRAGMA synchronous = NORMAL;
               PRAGMA cache_size = -{CACHE_KIB};
               PRAGMA wal_autocheckpoint = {CHECKPOINT_PAGES};
               PRAGMA temp_store = MEMORY"""


class Sqlite(Database):
    """A connection to a SQLite store. An account that may not write to it can still read it."""

    _is_read_only = False

    def __init__(self, path: Path) -> None:
        self.path, self.folder = path, path.parent
        check_local(path.resolve().parent)
        with self._translate_errors():
            self._session = SqliteSession(
                path, BUSY_SECONDS, _settings(), is_read_only=self._is_read_only
            )
        try:
            self._prepare()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._session.connection.close()

    def __exit__(self, *exception: object) -> None:
        """Report damage if it caused the error. SQLite reads some damaged rows as NULLs."""
        try:
            error = exception[1] if exception else None
            if isinstance(error, _SIGNS_OF_DAMAGE) and not isinstance(error, SpinragError):
                with self._translate_errors():
                    if self.value("PRAGMA quick_check(1)") != "ok":
                        raise apsw.CorruptError("it fails SQLite's integrity check") from error
        finally:
            self.close()

    def another(self) -> "Sqlite":
        return Sqlite(self.path)

    def stored_format(self) -> int:
        return int(self.value("PRAGMA user_version"))

    def _prepare(self) -> None:
        has_schema = self._has_schema()
        if not self._session.is_writable:
            if not has_schema:
                raise UsageError(f"{self.path} is empty")
            return
        if not has_schema:
            self.run(f"PRAGMA page_size = {PAGE_BYTES}")
        self._enable_wal()  # a backup may have been made without it
        if not self._has_schema():
            with self.transaction():
                if not self._has_schema():  # unless another process was quicker
                    self._create_schema()
        self._session.keep_log()

    def _enable_wal(self) -> None:
        """When two processes switch a file at once, SQLite fails one of them without waiting."""
        for _ in range(WAL_ATTEMPTS - 1):
            with suppress(CollectionBusyError):
                self.run("PRAGMA journal_mode = WAL")
                return
            time.sleep(WAL_PAUSE_SECONDS)
        self.run("PRAGMA journal_mode = WAL")

    def _has_schema(self) -> bool:
        [(application, version, tables)] = self.rows(
            "SELECT *, (SELECT count(*) FROM sqlite_schema)"
            " FROM pragma_application_id, pragma_user_version"
        )
        if tables and application != APPLICATION_ID:
            raise SpinragError(f"{self.path} belongs to another program; choose another folder")
        check_format(version, self.folder)
        return bool(tables)

    def _create_schema(self) -> None:
        self._execute(schema.creation_script("sqlite"), ())
        self.run(f"PRAGMA application_id = {APPLICATION_ID}")
        self.run(f"PRAGMA user_version = {FORMAT}")

    @contextmanager
    def transaction(self, is_alone: bool = False) -> Iterator[None]:
        self.run("BEGIN IMMEDIATE")
        try:
            yield
            self.run("COMMIT")
        finally:
            self._roll_back()

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        self.run("BEGIN")
        try:
            yield
        finally:
            self._roll_back()

    def _roll_back(self) -> None:
        if self._session.connection.in_transaction:  # a commit ends it, and so do some errors
            with self._translate_errors():
                self._session.connection.execute("ROLLBACK")

    def _execute(self, statement: str, parameters: Sequence[object]) -> list[Row]:
        try:
            return self._session.execute(statement, parameters)
        except Exception:
            with self._translate_errors():  # entering it takes as long as a short statement
                raise

    def run(self, sql: str, *parameters: object) -> None:
        self.rows(sql, *parameters)

    def count_changed(self, sql: str, *parameters: object) -> int:
        self.rows(sql, *parameters)
        return self._session.connection.changes()

    def rows(self, sql: str, *parameters: object) -> list[Row]:
        values = [json.dumps(one) if isinstance(one, list) else one for one in parameters]
        return self._execute(_statement(sql), values)

    def rows_at_once_for_each(
        self, columns: str, source: str, parameter_sets: Sequence[Row]
    ) -> list[list[Row]]:
        """Have SQLite return all rows of a query as one JSON text."""
        sql = f"SELECT json_group_array(json_array({columns})) FROM {source}"
        return [json.loads(self.value(sql, *parameters)) for parameters in parameter_sets]

    def stream(self, sql: str, size: int) -> Iterator[list[Row]]:
        with self._translate_errors():
            yield from self._session.stream(_statement(sql), size)

    def with_values(self, sql: str, values: Sequence[Row], key_columns: int = 0) -> list[Row]:
        """Send many rows in each statement, as executemany takes the interpreter lock for each.

        Compiling such a statement takes as long as running it, so the rows are padded to a few
        sizes, whose statements are cached.
        """
        found: list[Row] = []
        for start in range(0, len(values), MAX_ROWS):
            some = values[start : start + MAX_ROWS]
            width, size = len(some[0]), 1 << (len(some) - 1).bit_length()
            padding = [0] * (width * (size - len(some)))
            statement = _statement_with_values(sql, width, size)
            found += self._execute(statement, [*chain.from_iterable(some), *padding, len(some)])
        return found

    def enable_secure_delete(self) -> None:
        self.run("PRAGMA temp_store = FILE")
        self.run("PRAGMA secure_delete = ON")

    def scrub(self) -> Iterator[str]:
        try:
            self.run("VACUUM")  # rows that were moved or replaced earlier left traces in the gaps
        except SpinragError as error:
            yield f"Traces may be left in the store's file, which could not be compacted: {error}"
        self.run(f"PRAGMA busy_timeout = {READER_SECONDS * 1000}")
        is_blocked = self.value("PRAGMA wal_checkpoint(TRUNCATE)")
        self.run(f"PRAGMA busy_timeout = {BUSY_SECONDS * 1000}")
        if is_blocked:
            yield (
                "Another program is still reading the store as it was, so that is not yet"
                " overwritten on disk. Run this command again when it has ended"
            )

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        try:
            yield
        except (apsw.FullError, apsw.IOError) as error:
            raise disk_full_error(f"cannot write to {self.folder}: {error}") from error
        except apsw.BusyError as error:
            raise CollectionBusyError(f"another program has locked {self.path}") from error
        except (apsw.CorruptError, apsw.NotADBError, UnicodeDecodeError) as error:
            raise DamagedStoreError(
                f"{self.path} is damaged: {error}. Run `spinrag verify --repair` to save"
                " everything that is intact"
            ) from error
        except (apsw.CantOpenError, PermissionError) as error:
            raise SpinragError(f"cannot open the store in {self.folder}: {error}") from error
        except (apsw.ReadOnlyError, apsw.PermissionsError) as error:
            raise SpinragError(
                f"cannot write to {self.folder}: {error}. Run the command as the collection's owner"
            ) from error


class ReadOnly(Sqlite):
    """A connection that only reads. It raises SpinragError if `path` is not a store.

    The store is never migrated, so ask it only for tables and columns that every format has.
    """

    _is_read_only = True
