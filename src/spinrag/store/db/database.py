"""The interface to the store, which is either a SQLite file or a schema in PostgreSQL.

Callers write SQL that both databases understand. `fragments.py` has the few pieces that differ.

A `transaction` has the whole store, so its statements need not allow for another writer. Workers
commit in a `shared_transaction`, of which PostgreSQL runs many at once. They keep to separate rows
(see `store/write/host_access.py`). Either way, the change log is numbered in the order in which its
entries become visible, so a reader that follows it misses nothing.
"""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from itertools import chain
from pathlib import Path
from typing import Any, Self, TypeVar

from spinrag.model.errors import SpinragError

FORMAT = 2
MAX_LOST_CONNECTIONS = 10  # one piece of work is given up after losing this many connections

T = TypeVar("T")
Row = tuple[Any, ...]


class ConnectionLostError(SpinragError):
    """A transaction broke off, and may or may not have been committed."""


def with_retry(work: Callable[[], T]) -> T:
    """Call `work`, and call it again if the connection is lost. It must be safe to repeat."""
    for _ in range(MAX_LOST_CONNECTIONS):
        with suppress(ConnectionLostError):
            return work()
    return work()


def check_format(version: int, name: object) -> None:
    """Raise SpinragError if the store is of a newer format than this release reads."""
    if version > FORMAT:
        raise SpinragError(
            f"{name} was made by a newer spinrag (format {version}; this one reads"
            f" up to {FORMAT}) and is left untouched: upgrade spinrag to open it"
        )


class Database(ABC):
    """A connection to the store, which one thread may use at a time."""

    folder: Path
    """The collection's folder on this machine."""
    identity = ""
    """This tells the store from others that may have been used with the same folder."""
    has_shared_transactions = False
    """This is true if several transactions can write at the same time."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def now(self) -> float:
        """Return the time by the store's wall clock, which all machines share. It may jump."""
        return time.time()

    def value(self, sql: str, *parameters: object) -> Any:
        """Return the first value of the first row, or None if there is no row."""
        rows = self.rows(sql, *parameters)
        return rows[0][0] if rows else None

    def rows_for_each(self, sql: str, parameter_sets: Sequence[Row]) -> list[list[Row]]:
        """Run a query once for each set of parameters. A server gets them all in one round trip."""
        return [self.rows(sql, *parameters) for parameters in parameter_sets]

    def rows_at_once(self, columns: str, source: str, *parameters: object) -> list[Row]:
        """Run SELECT `columns` FROM `source`, without taking the interpreter lock for each row.

        It returns only text and numbers, and numbers keep 15 digits.
        """
        return self.rows_at_once_for_each(columns, source, [parameters])[0]

    def rows_at_once_for_each(
        self, columns: str, source: str, parameter_sets: Sequence[Row]
    ) -> list[list[Row]]:
        """Do what `rows_at_once` does for each set of parameters, in one round trip."""
        return self.rows_for_each(f"SELECT {columns} FROM {source}", parameter_sets)

    def spare_connections(self) -> float:
        """Return how many more connections the database would accept."""
        return math.inf

    def may_write(self) -> bool:
        """Return False for a role that may only read, which can still build an index of its own."""
        return True

    def paged(
        self, sql: str, *parameters: object, size: int, after: object = 0
    ) -> Iterator[list[Row]]:
        """Yield `size` rows at a time. No statement is open in between, so the caller may write.

        `sql` must order by its first column, which is unique, and select only the rows in which
        that column is greater than its first parameter.
        """
        while rows := self.rows(f"{sql} LIMIT {size}", after, *parameters):
            after = rows[-1][0]
            yield rows

    def walk(self, sql: str, *parameters: object, size: int, after: object = 0) -> Iterator[Row]:
        """Yield the rows of `paged` one by one."""
        return chain.from_iterable(self.paged(sql, *parameters, size=size, after=after))

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def another(self) -> "Database":
        """Open a second connection, for another thread."""

    @abstractmethod
    def stored_format(self) -> int:
        """Read the version of the format that the store has now."""

    @abstractmethod
    def transaction(self, is_alone: bool = False) -> AbstractContextManager[None]:
        """Run a block as the only transaction that writes. All workers wait, so keep it short.

        An idle transaction may be aborted so that the workers can go on. Set `is_alone` to prevent
        that when no worker can be waiting.
        """

    def shared_transaction(self, lock: str = "") -> AbstractContextManager[None]:
        """Run a block beside other shared transactions, which must not write the same rows.

        Those that name the same `lock` take turns. A statement that returns nothing may be sent
        with the next one that does, and only then raises its error. The block cannot read what it
        adds to the logs `changes` and `revisions`.
        """
        return self.transaction()

    @abstractmethod
    def snapshot(self) -> AbstractContextManager[None]:
        """Read the store as it is now, whatever a crawl writes meanwhile."""

    @abstractmethod
    def run(self, sql: str, *parameters: object) -> None:
        """Execute a statement that returns nothing."""

    @abstractmethod
    def count_changed(self, sql: str, *parameters: object) -> int:
        """Execute a statement, and count the rows that it changed."""

    @abstractmethod
    def rows(self, sql: str, *parameters: object) -> list[Row]: ...

    @abstractmethod
    def stream(self, sql: str, size: int) -> Iterator[list[Row]]:
        """Yield `size` rows at a time. Call it inside a snapshot."""

    @abstractmethod
    def with_values(self, sql: str, values: Sequence[Row], key_columns: int = 0) -> list[Row]:
        """Execute `sql` with a SELECT of `values` in the place of its `{values}`.

        PostgreSQL cannot tell the type of a column that holds only NULL. In a WITH clause, declare
        the columns and give the type of any that may be NULL and is not text:
        `WITH new AS ({values:id, due REAL}) UPDATE ...`.

        For an upsert whose rows may repeat a key, put the key first and say how many
        `key_columns` it has.
        """

    def reset_sequences(self) -> None:  # noqa: B027
        """Continue after the highest ids, once rows have been inserted with ids of their own."""

    def enable_secure_delete(self) -> None:  # noqa: B027
        """Overwrite whatever is deleted from now on, if the database can do that."""

    @abstractmethod
    def scrub(self) -> Iterator[str]:
        """Remove the traces of deleted rows, and yield a warning about any that may be left."""
