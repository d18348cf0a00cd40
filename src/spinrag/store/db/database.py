"""The one way to the store, be it a SQLite file or a schema in PostgreSQL.

The rest of the store speaks SQL that both understand, with these few additions:

| Written                     | Means                                                          |
|-----------------------------|----------------------------------------------------------------|
| `?`, `?2`                   | a parameter                                                    |
| `x IN ?`                    | one of a list                                                  |
| `{values}`                  | a SELECT of the rows that are given to `with_values`           |
| `url_id(url)`               | the id to insert with a URL that may be known already          |
| `iif`, `instr`, `GLOB`      | as in SQLite, like `json_array` and `CAST(x AS INTEGER)`       |
| `greatest`                  | as in PostgreSQL, of values that are not NULL                  |
| `server_start()`            | when the server was last started; 0 for a file                 |
| `INDEXED BY`, `+column`     | hints to SQLite's planner, like `CROSS JOIN ... ON`            |

Invariant: transactions that write take turns, on both. So none has to think of another, and the
change log is in the order of commits.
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
MAX_LOST_CONNECTIONS = 10  # in one piece of work

T = TypeVar("T")
Row = tuple[Any, ...]


class ConnectionLostError(SpinragError):
    """A transaction broke off, and may or may not have been committed."""


def with_retry(work: Callable[[], T]) -> T:
    """For work that can be done twice."""
    for _ in range(MAX_LOST_CONNECTIONS):
        with suppress(ConnectionLostError):
            return work()
    return work()


def check_format(version: int, name: object) -> None:
    if version > FORMAT:
        raise SpinragError(
            f"{name} was made by a newer spinrag (format {version}; this one reads"
            f" up to {FORMAT}) and is left untouched: upgrade spinrag to open it"
        )


class Database(ABC):
    """One connection, for one thread at a time."""

    folder: Path
    """Of the collection, on this machine."""
    identity = ""
    """Tells this store from the others that the folder may have served."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def now(self) -> float:
        """Return the time by the store's wall clock, which all machines share. It may jump."""
        return time.time()

    def value(self, sql: str, *parameters: object) -> Any:
        rows = self.rows(sql, *parameters)
        return rows[0][0] if rows else None

    def spare_connections(self) -> float:
        return math.inf

    def paged(
        self, sql: str, *parameters: object, size: int, after: object = 0
    ) -> Iterator[list[Row]]:
        """So many rows at a time. No statement is open in between, so the caller may write.

        `sql` is ordered by its first column, which is unique and above its first parameter.
        """
        while rows := self.rows(f"{sql} LIMIT {size}", after, *parameters):
            after = rows[-1][0]
            yield rows

    def walk(self, sql: str, *parameters: object, size: int, after: object = 0) -> Iterator[Row]:
        """As `paged`, row by row."""
        return chain.from_iterable(self.paged(sql, *parameters, size=size, after=after))

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def another(self) -> "Database":
        """A connection for another thread."""

    @abstractmethod
    def stored_format(self) -> int:
        """Read the version of the format that the store has now."""

    @abstractmethod
    def transaction(self, is_alone: bool = False) -> AbstractContextManager[None]:
        """All or nothing. It takes the write lock at once, so keep it short.

        One that falls silent may be broken off for the workers' sake, unless it `is_alone`.
        """

    @abstractmethod
    def snapshot(self) -> AbstractContextManager[None]:
        """Read the store as it is now, whatever a crawl writes meanwhile."""

    @abstractmethod
    def run(self, sql: str, *parameters: object) -> int:
        """Execute a statement, and count the rows that it changed."""

    @abstractmethod
    def rows(self, sql: str, *parameters: object) -> list[Row]: ...

    @abstractmethod
    def rows_at_once(self, columns: str, source: str, *parameters: object) -> list[Row]:
        """SELECT `columns` FROM `source`, without a wait for the interpreter lock at every row.

        Only for text and numbers, of which 15 digits are kept.
        """

    @abstractmethod
    def stream(self, sql: str, size: int) -> Iterator[list[Row]]:
        """So many rows at a time, inside a snapshot."""

    @abstractmethod
    def with_values(self, sql: str, values: Sequence[Row]) -> list[Row]:
        """Execute `sql` with `values` in the place of its `{values}`, many rows to a call.

        A column of `values` that may be NULL must be named after one of the schema, and the
        columns by which an upsert finds its conflicts must come first.
        """

    @abstractmethod
    def continue_ids(self) -> None:
        """After rows were inserted with ids of their own."""

    @abstractmethod
    def begin_erasing(self) -> None:
        """From now on, what is deleted should leave no traces."""

    @abstractmethod
    def overwrite(self) -> Iterator[str]:
        """Remove the traces of deleted rows, and tell of any that may be left."""
