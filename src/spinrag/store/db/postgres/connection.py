"""The store in a PostgreSQL schema: creating it, and running statements."""

import secrets
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from spinrag.model.errors import SpinragError
from spinrag.store.db import schema
from spinrag.store.db.database import FORMAT, Database, Row, check_format
from spinrag.store.db.postgres import dialect
from spinrag.store.db.postgres.dsn import Dsn
from spinrag.store.db.postgres.locks import IDLE_MILLISECONDS, Locks
from spinrag.store.db.postgres.session import PostgresSession, Statement

OLDEST_SERVER = 13

_BEGIN = "BEGIN; SET LOCAL idle_in_transaction_session_timeout = {}"
# The triggers of log_numbering.sql recognise a shared transaction by this setting.
_MARK_SHARED = "SELECT set_config('spinrag.shared', txid_current()::text, FALSE)"
_SPARE_CONNECTIONS = """
    SELECT current_setting('max_connections')::int - sum(numbackends)
           - current_setting('superuser_reserved_connections')::int FROM pg_stat_database"""


class Postgres(Database):
    """A connection to a PostgreSQL store. `identity` is empty while the schema holds no store."""

    has_shared_transactions = True

    def __init__(self, address: Dsn, folder: Path, patience: float = 0) -> None:
        self.folder = folder
        self.session = PostgresSession(address, patience)
        self._name = address.display_url
        self.locks = Locks(self.session)
        try:
            self._read_identity()
        except BaseException:
            self.close()
            raise

    def now(self) -> float:
        return self.session.now()

    def close(self) -> None:
        self.session.connection.close()

    def another(self) -> "Postgres":
        return Postgres(self.session.dsn, self.folder, self.session.patience)

    def stored_format(self) -> int:
        return int(self.value("SELECT format FROM spinrag"))

    def _read_identity(self) -> None:
        if "spinrag" in self.table_names():
            [(version, self.identity)] = self.rows("SELECT format, identity FROM spinrag")
            check_format(version, self._name)

    def table_names(self) -> set[str]:
        """Return the names of all tables in the collection's schema."""
        sql = "SELECT tablename FROM pg_tables WHERE schemaname = ?"
        return {name for (name,) in self.rows(sql, self.session.dsn.schema)}

    def create(self) -> None:
        """Create the store, unless it exists."""
        if self.identity:
            return
        server = self.session.connection.info
        if server.server_version < OLDEST_SERVER * 10_000:
            raise SpinragError(f"{self._name} is too old: spinrag needs PostgreSQL {OLDEST_SERVER}")
        if (encoding := server.parameter_status("server_encoding")) not in ("UTF8", "SQL_ASCII"):
            raise SpinragError(f"{self._name} holds only {encoding}; use `createdb -E UTF8`")
        with self.transaction():
            if not (tables := self.table_names()):  # unless another machine was quicker
                self._create_schema()
            elif "spinrag" not in tables:
                raise SpinragError(
                    f"{self._name} has tables of another program; choose another ?schema=NAME"
                )
        self._read_identity()

    def _create_schema(self) -> None:
        name = self.session.dsn.schema
        if not self.rows("SELECT 1 FROM pg_namespace WHERE nspname = ?", name):
            self.session.execute(f'CREATE SCHEMA "{name}"')
        self.session.execute(schema.creation_script("postgres"))
        self.run("INSERT INTO spinrag VALUES (?, ?)", FORMAT, secrets.token_hex(8))

    def may_write(self) -> bool:
        sql = """SELECT has_table_privilege('urls', 'UPDATE')
                    AND current_setting('transaction_read_only') = 'off'"""
        return bool(self.value(sql))

    def spare_connections(self) -> int:
        return int(self.value(_SPARE_CONNECTIONS))

    def transaction(self, is_alone: bool = False) -> AbstractContextManager[None]:
        begin = _BEGIN.format(0 if is_alone else IDLE_MILLISECONDS)
        return self.session.transaction(f"{begin}; {self.locks.take_write_lock}")

    @contextmanager
    def shared_transaction(self, lock: str = "") -> Iterator[None]:
        begin = f"{_BEGIN.format(IDLE_MILLISECONDS)}; {self.locks.share_write_lock}; {_MARK_SHARED}"
        after_commit = [Statement(self.locks.number_log_entries)]
        with self.session.transaction(begin, after_commit, is_pipelined=True):
            if lock:
                self.session.send(Statement(self.locks.take_named_lock(lock)))
            yield

    def snapshot(self) -> AbstractContextManager[None]:
        return self.session.transaction("BEGIN ISOLATION LEVEL REPEATABLE READ")

    def run(self, sql: str, *parameters: object) -> None:
        self.session.send(_statement(sql, parameters))

    def count_changed(self, sql: str, *parameters: object) -> int:
        return self.session.execute(*_statement(sql, parameters)).rowcount

    def rows(self, sql: str, *parameters: object) -> list[Row]:
        return self._rows([_statement(sql, parameters)])[0]

    def rows_for_each(self, sql: str, parameter_sets: Sequence[Row]) -> list[list[Row]]:
        return self._rows([_statement(sql, parameters) for parameters in parameter_sets])

    def _rows(self, statements: Sequence[Statement]) -> list[list[Row]]:
        cursors = self.session.execute_all(statements) if statements else []
        return [[] if cursor.rownumber is None else cursor.fetchall() for cursor in cursors]

    def stream(self, sql: str, size: int) -> Iterator[list[Row]]:
        self.run(f"DECLARE stream CURSOR FOR {sql}")
        while rows := self.rows(f"FETCH {size} FROM stream"):
            yield rows
        self.run("CLOSE stream")

    def with_values(self, sql: str, values: Sequence[Row], key_columns: int = 0) -> list[Row]:
        if values and len(values[0]) == 1:  # a lone NULL has no type, and matches nothing
            values = [row for row in values if row[0] is not None]
        if not values:
            return []
        groups = dialect.split_repeated_keys(values, key_columns) if key_columns else [values]
        statements = [Statement(*dialect.with_values(sql, rows)) for rows in groups]
        if dialect.returns_rows(sql):
            return [row for rows in self._rows(statements) for row in rows]
        for statement in statements:
            self.session.send(statement)
        return []

    def reset_sequences(self) -> None:
        for table, columns in schema.tables().items():
            for name in (column.name for column in columns if column.is_counter):
                self.run(
                    f"""SELECT setval(pg_get_serial_sequence('{table}', '{name}'),
                                      coalesce(max({name}), 0) + 1, FALSE) FROM {table}"""
                )

    def scrub(self) -> Iterator[str]:
        try:
            self.run("SET lock_timeout = '3s'")
            self.run(f"VACUUM FULL {', '.join(schema.tables())}")
        except SpinragError as error:
            yield f"Traces may be left in the tables, which could not be rewritten: {error}"
        yield "PostgreSQL's write-ahead log and its backups keep what was removed for a while"


def _statement(sql: str, parameters: Sequence[object]) -> Statement:
    return Statement(dialect.statement(sql), dialect.parameters(parameters))
