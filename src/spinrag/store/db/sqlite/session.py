"""One connection to the store's file, with as much access as this account has.

The owner's connections leave the two files of the write-ahead log in place when they close. With
those, an account that may only read takes part in SQLite's locking like any other reader, and
creates nothing. Without them, as in a copy of `store.sqlite` alone, it has to read without locks.
It then checks around every statement that no writer has come.
"""

import ctypes
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import apsw

from spinrag.model.errors import CollectionBusyError
from spinrag.store.db.database import Row
from spinrag.store.db.sqlite.driver import connect
from spinrag.system.permissions import can_create_for_owner, copy_access, is_allowed

RETRIES = 500
RETRY_SECONDS = 0.02  # together, longer than a writer needs to recover a large log

# A reader gets these while a writer is opening the log, or emptying it.
_TRANSIENT_ERRORS = (
    apsw.SQLITE_READONLY_RECOVERY,
    apsw.SQLITE_READONLY_CANTINIT,
    apsw.SQLITE_IOERR_SHORT_READ,
)


def log_files(store: Path) -> tuple[Path, Path]:
    """Return the paths of the write-ahead log and of its index in shared memory."""
    return Path(f"{store}-wal"), Path(f"{store}-shm")


def may_write(store: Path) -> bool:
    """Return whether this account can write to `store` without locking its owner out."""
    if not store.exists():
        return True
    return is_allowed(store, os.W_OK) and all(
        is_allowed(file, os.W_OK)
        if file.exists()
        else is_allowed(store.parent, os.W_OK) and can_create_for_owner(store)
        for file in log_files(store)
    )


class _FileState(NamedTuple):
    """These values change when a file is written or replaced. A missing file has zeros."""

    inode: int = 0
    size: int = 0
    modified: int = 0


def _file_state(path: Path) -> _FileState:
    try:
        status = path.stat()
    except FileNotFoundError:
        return _FileState()
    return _FileState(status.st_ino, status.st_size, status.st_mtime_ns)


class SqliteSession:
    """A connection that runs the pragmas in `settings` each time it connects.

    It raises the errors of apsw.
    """

    def __init__(self, path: Path, wait: float, settings: str, *, is_read_only: bool) -> None:
        self._path = Path(os.path.realpath(path))  # SQLite keeps the log beside the real file
        self._wait = wait
        self._settings = settings
        self._is_read_only = is_read_only
        self._connect()

    def _connect(self) -> None:
        self.is_writable = not self._is_read_only and may_write(self._path)
        self._file_states: dict[Path, _FileState] = {}
        """When reading without locks, this holds the state of the files on connecting."""
        self._has_settings = False
        wal, shm = log_files(self._path)
        has_log = self._has_log()
        if self.is_writable or has_log:
            self.connection = connect(self._path, self._wait, "" if self.is_writable else "mode=ro")
            if has_log:
                self._persist_log()
            return
        self._file_states = {file: _file_state(file) for file in (self._path, wal, shm)}
        if self._file_states[wal].size and os.name == "posix":
            # The log holds commits. In exclusive mode, SQLite indexes it in private memory.
            self.connection = connect(self._path, self._wait, "mode=ro&vfs=unix-none")
            self.connection.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1)
            self.connection.pragma("locking_mode", "EXCLUSIVE")
        else:
            self.connection = connect(self._path, self._wait, "mode=ro&immutable=1")

    def _has_log(self) -> bool:
        return all(is_allowed(file, os.R_OK) for file in log_files(self._path))

    def keep_log(self) -> None:
        """Leave the log's files for readers. Call it once the file is known to be our store."""
        self._persist_log()
        for file in log_files(self._path):
            copy_access(self._path, file)

    def _persist_log(self) -> None:
        yes = ctypes.c_int(1)
        self.connection.file_control("main", apsw.SQLITE_FCNTL_PERSIST_WAL, ctypes.addressof(yes))

    def execute(self, statement: str, parameters: Sequence[Any] = ()) -> list[Row]:
        if self.is_writable:
            return self._execute_once(statement, parameters)
        for _ in range(RETRIES):
            if self._is_outdated() and not self.connection.in_transaction:
                self.connection.close()
                self._connect()
            try:
                rows = self._execute_once(statement, parameters)
            except apsw.Error as error:
                is_transient = getattr(error, "extendedresult", 0) in _TRANSIENT_ERRORS
                if not is_transient and not self._may_be_torn():
                    raise
            else:
                if not self._may_be_torn():
                    return rows
            if self.connection.in_transaction and self._may_be_torn():
                break
            time.sleep(RETRY_SECONDS)
        raise self._changed_error()

    def _execute_once(self, statement: str, parameters: Sequence[Any]) -> list[Row]:
        if not self._has_settings:
            self.connection.execute(self._settings).fetchall()
            self._has_settings = True
        return self.connection.execute(statement, parameters).fetchall()

    def stream(self, statement: str, size: int) -> Iterator[list[Row]]:
        """Yield the rows of a query, `size` at a time. Call it inside a transaction."""
        self.execute("PRAGMA schema_version")  # this takes the read lock, with retries
        try:
            with closing(self.connection.execute(statement)) as cursor:
                while (rows := list(islice(cursor, size))) and not self._may_be_torn():
                    yield rows
        except apsw.Error:
            if not self._may_be_torn():
                raise
        if self._may_be_torn():
            raise self._changed_error()

    def _is_outdated(self) -> bool:
        """Return whether it reads without locks, and a writer has been here since it connected."""
        if not self._file_states:
            return False
        return self._has_log() or any(
            _file_state(file) != was for file, was in self._file_states.items()
        )

    def _may_be_torn(self) -> bool:
        """Return whether a file that it reads without locks has changed since it connected."""
        return any(was.size and _file_state(file) != was for file, was in self._file_states.items())

    def _changed_error(self) -> CollectionBusyError:
        return CollectionBusyError(
            f"another program changed {self._path} while it was being read. Run the command again"
        )
