"""A connection to PostgreSQL that reconnects after an outage, and translates its errors."""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from functools import partial
from typing import Any, NamedTuple

import psycopg
from psycopg import errors
from psycopg.abc import Buffer
from psycopg.types.numeric import NumericBinaryLoader

from spinrag.model.errors import CollectionBusyError, SpinragError, disk_full_error
from spinrag.model.text import one_line
from spinrag.store.db.database import MAX_LOST_CONNECTIONS, ConnectionLostError, Row
from spinrag.store.db.postgres.dsn import Dsn
from spinrag.store.db.postgres.pooler import has_own_session
from spinrag.store.db.retry import warn_of_outage

RETRY_SECONDS = 0.25
RELOCK_ATTEMPTS = 4  # a crawl that is starting holds the crawl lock alone for a moment
CLOCK_SECONDS = 1  # the server's clock is read again after this long, as it may have been set

# These let both ends soon notice a machine that is gone. The URL can override them.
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
# A connection that only holds a lock is idle, and the server must not close it for that.
_STAY_CONNECTED = "SET idle_session_timeout = 0"
_STAY_CONNECTED_SINCE = 14_00_00  # the first version of the server that has this setting
_EXPECTED_ERRORS = (
    psycopg.OperationalError,
    psycopg.DataError,
    errors.InsufficientPrivilege,
    errors.ReadOnlySqlTransaction,
    errors.UndefinedTable,
)

_required: ContextVar[tuple["PostgresSession", ...]] = ContextVar("required", default=())
"""The sessions whose locks this thread relies on. See `PostgresSession.required`."""


class Statement(NamedTuple):
    sql: str
    parameters: dict[str, object] | None = None


class _IntegerLoader(NumericBinaryLoader):
    """Loads a decimal as an int, because PostgreSQL returns a sum of integers as a decimal."""

    def load(self, data: Buffer) -> Any:
        return int(super().load(data))


class PostgresSession:
    """A connection that waits up to `patience` seconds for a server that is unreachable."""

    def __init__(self, address: Dsn, patience: float) -> None:
        self.dsn = address
        self.patience = patience
        self._clock_offset = 0.0
        """The server's wall-clock time minus this machine's `time.monotonic()`."""
        self._clock_read_at = -math.inf
        self.held_locks: list[str] = []
        """The statements that took its locks. A new connection has to take them again."""
        self._is_in_transaction = False
        self._unsent: list[Statement] | None = None
        """In a pipelined transaction, these wait for the next statement that needs an answer."""
        self.connection = self._connect()

    def _connect(self) -> psycopg.Connection[Row]:
        deadline = time.monotonic() + self.patience
        while True:
            try:
                return self._connect_once()
            except psycopg.Error as error:
                cause = self._cause(error)
            if time.monotonic() >= deadline:
                raise SpinragError(f"cannot connect to {self.dsn.display_url}: {cause}")
            warn_of_outage(self.dsn.display_url, cause, self.patience)
            time.sleep(RETRY_SECONDS)

    def _connect_once(self) -> psycopg.Connection[Row]:
        given = psycopg.conninfo.conninfo_to_dict(self.dsn.url)
        settings: dict[str, Any] = _CLIENT | given | {"client_encoding": "UTF8"}
        connect = partial(psycopg.connect, autocommit=True, prepare_threshold=None, **settings)
        connection = connect()
        try:
            if not has_own_session(connection, connect):
                raise SpinragError(
                    f"{self.dsn.display_url} is a connection pooler in transaction or statement"
                    " mode, where one collection could write into another. Connect to PostgreSQL"
                    " directly, or through a pool with pool_mode=session"
                )
            connection.adapters.register_loader("numeric", _IntegerLoader)
            setup = [f'SET search_path = "{self.dsn.schema}"', _SETTINGS]
            if connection.info.server_version >= _STAY_CONNECTED_SINCE:
                setup.append(_STAY_CONNECTED)
            connection.execute(";".join(setup))
            self._check_required_sessions()
            for statement in self.held_locks:
                self._lock_again(connection, statement)
        except BaseException:
            connection.close()
            raise
        return connection

    def _lock_again(self, connection: psycopg.Connection[Row], statement: str) -> None:
        for _ in range(RELOCK_ATTEMPTS):
            [(is_taken,)] = connection.execute(statement)
            if is_taken:
                return
            time.sleep(RETRY_SECONDS)
        raise CollectionBusyError(
            f"the connection to {self.dsn.display_url} broke, and another command took the"
            " collection meanwhile. What was stored is safe; run this command again when that one"
            " has ended"
        )

    @contextmanager
    def required(self) -> Iterator[None]:
        """Stop this thread's work on the collection if this connection breaks during the block.

        The server frees the locks of a broken connection, and a crawl may then start. So from that
        moment, no other connection of this thread to the collection may commit or reconnect.
        """
        token = _required.set((*_required.get(), self))
        try:
            yield
        finally:
            _required.reset(token)

    def _check_required_sessions(self) -> None:
        for session in _required.get():
            if session.dsn == self.dsn:
                try:
                    session.connection.execute("SELECT 1")
                except psycopg.Error:
                    raise SpinragError(
                        f"the connection to {self.dsn.display_url} broke, and with it the lock that"
                        " keeps crawls out. Run this command again to finish its work"
                    ) from None

    def now(self) -> float:
        """Return the time by the server's wall clock, whatever this machine's says."""
        if time.monotonic() - self._clock_read_at > CLOCK_SECONDS:
            self._read_clock()
        return time.monotonic() + self._clock_offset

    def _read_clock(self) -> None:
        asked_at = time.monotonic()
        [(server_time,)] = self.execute("SELECT date_part('epoch', clock_timestamp())")
        self._clock_read_at, local_time = time.monotonic(), time.time()
        round_trip = self._clock_read_at - asked_at
        # Where the two clocks agree as far as one can tell, ours is the more exact reading.
        agree = server_time <= local_time <= server_time + round_trip
        now = local_time if agree else server_time
        self._clock_offset = now - self._clock_read_at

    def send(self, statement: Statement) -> None:
        """Execute a statement whose result is not needed. A pipelined transaction does it later."""
        if self._unsent is None:
            self.execute_all([statement])
        else:
            self._unsent.append(statement)

    def execute(self, sql: str, parameters: dict[str, object] | None = None) -> psycopg.Cursor[Row]:
        return self.execute_all([Statement(sql, parameters)])[0]

    def execute_all(self, statements: Sequence[Statement]) -> list[psycopg.Cursor[Row]]:
        """Execute statements in one round trip. Outside a transaction, resend them if it breaks."""
        earlier = self._unsent or []
        if earlier:
            self._unsent = []
        attempts_left = 0 if self._is_in_transaction else MAX_LOST_CONNECTIONS
        while True:
            if self.connection.broken and not self._is_in_transaction:
                self.connection = self._connect()
            try:
                with self.translate_errors():
                    return self._exchange([*earlier, *statements])[len(earlier) :]
            except ConnectionLostError:
                if (attempts_left := attempts_left - 1) < 0:
                    raise

    def _exchange(self, statements: Sequence[Statement]) -> list[psycopg.Cursor[Row]]:
        with self.connection.pipeline() if len(statements) > 1 else nullcontext():
            return [
                self.connection.execute(sql, parameters, binary=parameters is not None)
                for sql, parameters in statements
            ]

    @contextmanager
    def transaction(
        self, begin: str, after_commit: Sequence[Statement] = (), is_pipelined: bool = False
    ) -> Iterator[None]:
        """Run a block in the transaction that the statement `begin` starts."""
        try:
            self.execute(begin)
            self._is_in_transaction, self._unsent = True, [] if is_pipelined else None
            yield
            self._check_required_sessions()
            self.execute_all([Statement("COMMIT"), *after_commit])
        finally:
            self._is_in_transaction, self._unsent = False, None
            if not self.connection.closed:
                with self.translate_errors():
                    self.connection.rollback()  # does nothing after a commit

    @contextmanager
    def translate_errors(self) -> Iterator[None]:
        name = self.dsn.display_url
        try:
            yield
        except psycopg.Error as error:
            if self.connection.broken or isinstance(error, errors.DeadlockDetected):
                raise ConnectionLostError(f"lost {name}: {self._cause(error)}") from None
            if isinstance(error, errors.DiskFull):
                raise disk_full_error(f"cannot write to {name}: {self._cause(error)}") from None
            if isinstance(error, _EXPECTED_ERRORS):
                raise SpinragError(f"{name} says: {self._cause(error)}") from None
            raise

    def _cause(self, error: psycopg.Error) -> str:
        first_line = self.dsn.redact(str(error)).strip().partition("\n")[0]
        return one_line(first_line.rpartition("failed: ")[2], 300)
