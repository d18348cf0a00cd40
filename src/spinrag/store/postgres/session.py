"""A connection to PostgreSQL that comes back when the server does, and its errors in our words."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import psycopg
from psycopg import errors
from psycopg.abc import Buffer
from psycopg.types.numeric import NumericBinaryLoader

from spinrag.model.errors import SpinragError, out_of_room
from spinrag.model.text import one_line
from spinrag.store.database import MAX_LOST_CONNECTIONS, ConnectionLostError, Row
from spinrag.store.outages import tell_of_waiting
from spinrag.store.postgres.address import Address

RETRY_SECONDS = 0.25
CLOCK_SECONDS = 1  # the server's clock is read again after this long, as it may have been set

# So that both ends soon notice a machine that is gone. The URL may say otherwise.
_CLIENT = {
    "connect_timeout": 10,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "tcp_user_timeout": 30_000,
    "application_name": "spinrag",
}
# A crawl's tables outgrow their statistics by the minute. Every query is written to go by an
# index, as it does in SQLite, so the planner is left no other way to guess.
_SETTINGS = """
    SET enable_seqscan = off; SET enable_hashjoin = off; SET enable_mergejoin = off; SET jit = off;
    SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_user_timeout = 30000;
    SET statement_timeout = 0; SET extra_float_digits = 1; SET client_min_messages = error;
    SET default_transaction_isolation = 'read committed'"""
_REFUSALS = (
    *(psycopg.OperationalError, psycopg.DataError),
    *(errors.InsufficientPrivilege, errors.ReadOnlySqlTransaction, errors.UndefinedTable),
)


class _Sum(NumericBinaryLoader):
    """Of integers, which PostgreSQL gives as a decimal."""

    def load(self, data: Buffer) -> Any:
        return int(super().load(data))


class Session:
    def __init__(self, address: Address, patience: float) -> None:
        """It waits `patience` seconds for a server that is away."""
        self.address = address
        self.patience = patience
        self._clock_offset = 0.0
        """The server's wall-clock time minus this machine's `time.monotonic()`."""
        self._clock_read_at = -math.inf
        self.standing: list[str] = []
        """Statements to repeat on each new connection."""
        self._is_in_transaction = False
        self.connection = self._connect()

    def _connect(self) -> psycopg.Connection[Row]:
        deadline = time.monotonic() + self.patience
        while True:
            try:
                return self._connect_once()
            except psycopg.Error as error:
                cause = self._cause(error)
            if time.monotonic() >= deadline:
                raise SpinragError(f"cannot connect to {self.address.shown}: {cause}")
            tell_of_waiting(self.address.shown, cause, self.patience)
            time.sleep(RETRY_SECONDS)

    def _connect_once(self) -> psycopg.Connection[Row]:
        given = psycopg.conninfo.conninfo_to_dict(self.address.url)
        settings: dict[str, Any] = _CLIENT | given | {"client_encoding": "UTF8"}
        connection = psycopg.connect(autocommit=True, prepare_threshold=None, **settings)
        try:
            connection.adapters.register_loader("numeric", _Sum)
            path = f'SET search_path = "{self.address.schema}"'
            connection.execute(";".join([path, _SETTINGS, *self.standing]))
        except BaseException:
            connection.close()
            raise
        return connection

    def now(self) -> float:
        """Return the time by the server's wall clock, whatever this machine's says."""
        if time.monotonic() - self._clock_read_at > CLOCK_SECONDS:
            self._read_clock()
        return time.monotonic() + self._clock_offset

    def _read_clock(self) -> None:
        asked_at = time.monotonic()
        [(theirs,)] = self.execute("SELECT date_part('epoch', clock_timestamp())")
        self._clock_read_at, ours = time.monotonic(), time.time()
        round_trip = self._clock_read_at - asked_at
        # Where the two clocks agree as far as one can tell, ours is the more exact reading.
        now = ours if theirs <= ours <= theirs + round_trip else theirs
        self._clock_offset = now - self._clock_read_at

    def execute(self, sql: str, parameters: dict[str, object] | None = None) -> psycopg.Cursor[Row]:
        """Outside a transaction, a statement that broke off is sent again."""
        attempts_left = 0 if self._is_in_transaction else MAX_LOST_CONNECTIONS
        while True:
            if self.connection.broken and not self._is_in_transaction:
                self.connection = self._connect()
            try:
                with self.explained():
                    return self.connection.execute(sql, parameters, binary=parameters is not None)
            except ConnectionLostError:
                if (attempts_left := attempts_left - 1) < 0:
                    raise

    @contextmanager
    def begun(self, beginning: str) -> Iterator[None]:
        try:
            self.execute(beginning)
            self._is_in_transaction = True
            yield
            self.execute("COMMIT")
        finally:
            self._is_in_transaction = False
            if not self.connection.closed:
                with self.explained():
                    self.connection.rollback()  # does nothing after a commit

    @contextmanager
    def explained(self) -> Iterator[None]:
        name = self.address.shown
        try:
            yield
        except psycopg.Error as error:
            if self.connection.broken:
                raise ConnectionLostError(f"lost {name}: {self._cause(error)}") from None
            if isinstance(error, errors.DiskFull):
                raise out_of_room(f"cannot write to {name}: {self._cause(error)}") from None
            if isinstance(error, _REFUSALS):
                raise SpinragError(f"{name} says: {self._cause(error)}") from None
            raise

    def _cause(self, error: psycopg.Error) -> str:
        first_line = self.address.scrubbed(str(error)).strip().partition("\n")[0]
        return one_line(first_line.rpartition("failed: ")[2], 300)
