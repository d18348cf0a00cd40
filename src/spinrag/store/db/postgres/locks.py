"""The advisory locks on a collection. PostgreSQL frees the locks of a process that dies."""

import time
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from spinrag.model.errors import CollectionBusyError, SpinragError
from spinrag.store.db.postgres.session import PostgresSession

START_SECONDS = 600  # how long a crawl waits for another to finish starting
POLL_SECONDS = 0.05
IDLE_MILLISECONDS = 8_000  # a frozen writer holds up the others for no longer than this

_WRITE, _START, _CRAWL, _STREAM, _LOG = 1, 2, 3, 4, 5

# The server ends a transaction that is idle for too long, but not one whose client has frozen in
# the middle of a pipeline. So whoever has waited that long for the write lock ends those.
_TAKE_WRITE_LOCK = f"""
    DO $$ DECLARE usual TEXT := current_setting('lock_timeout'); BEGIN
        SET LOCAL lock_timeout = {IDLE_MILLISECONDS};
        LOOP BEGIN
            PERFORM pg_advisory_xact_lock({{key}}, {_WRITE});
            EXIT;
        EXCEPTION WHEN lock_not_available THEN
            PERFORM pg_stat_clear_snapshot();
            PERFORM pg_terminate_backend(pid) FROM pg_locks JOIN pg_stat_activity USING (pid)
            WHERE locktype = 'advisory' AND (classid, objid, objsubid) = ({{key}}, {_WRITE}, 2)
              AND mode = 'ShareLock' AND granted AND datname = current_database()
              AND wait_event = 'ClientRead'
              AND query_start < clock_timestamp() - interval '{IDLE_MILLISECONDS} ms';
        END; END LOOP;
        PERFORM set_config('lock_timeout', usual, TRUE);
    END $$"""


class Locks:
    """The locks for writing, starting, crawling and streaming, which hold across all machines."""

    def __init__(self, session: PostgresSession) -> None:
        self._session = session
        self._key = zlib.crc32(b"spinrag " + session.dsn.schema.encode()) >> 1
        self.take_write_lock = _TAKE_WRITE_LOCK.format(key=self._key)
        self.share_write_lock = f"SELECT pg_advisory_xact_lock_shared({self._key}, {_WRITE})"
        self.number_log_entries = f"SELECT number_entries({self._key}, {_WRITE}, {_LOG})"
        """These three are statements. The locks that they take last until a transaction ends."""

    def take_named_lock(self, name: str) -> str:
        """Return the statement that waits for a lock, and holds it until the transaction ends."""
        return f"SELECT pg_advisory_xact_lock({self._key}, {zlib.crc32(name.encode()) >> 1})"

    def is_crawling(self) -> bool:
        held = self._session.execute(
            f"""SELECT 1 FROM pg_locks JOIN pg_database ON pg_database.oid = database
                WHERE locktype = 'advisory' AND datname = current_database()
                  AND (classid, objid, objsubid) = ({self._key}, {_CRAWL}, 2)"""
        )
        return bool(held.fetchall())

    @contextmanager
    def exclude_crawls(self) -> Iterator[None]:
        """Keep all crawls out. If the lock is lost, the caller's next commit is refused."""
        with ExitStack() as held:
            if not self._try_lock(held, _CRAWL):
                raise self._busy_error()
            with self._session.required():
                yield

    @contextmanager
    def exclude_streams(self) -> Iterator[None]:
        """Keep other streams out. A stream may still have pages to yield after its crawl ends."""
        with ExitStack() as held:
            if not self._try_lock(held, _STREAM):
                raise self._busy_error()
            yield

    def exclude_crawls_in_transaction(self) -> bool:
        """Keep all crawls out until the transaction ends. Return False if one is running."""
        take = f"SELECT pg_try_advisory_xact_lock({self._key}, {_CRAWL})"
        [(is_taken,)] = self._session.execute(take)
        return bool(is_taken)

    @contextmanager
    def start_crawl(self, held: ExitStack) -> Iterator[bool]:
        """Share the crawl lock until `held` is closed, and yield whether no other crawl has it.

        No other crawl can start during the block.
        """
        with ExitStack() as start:
            deadline = time.monotonic() + START_SECONDS
            while not self._try_lock(start, _START):
                if time.monotonic() > deadline:
                    raise self._busy_error()
                time.sleep(POLL_SECONDS)
            with ExitStack() as probe:
                is_first = self._try_lock(probe, _CRAWL)
                if not self._try_lock(held, _CRAWL, "_shared"):
                    raise self._busy_error()
            yield is_first

    def _try_lock(self, held: ExitStack, lock: int, kind: str = "") -> bool:
        take = f"SELECT pg_try_advisory_lock{kind}({self._key}, {lock})"
        [(is_taken,)] = self._session.execute(take)
        if is_taken:
            self._session.held_locks.append(take)
            held.callback(self._unlock, take)
        return bool(is_taken)

    def _unlock(self, take: str) -> None:
        self._session.held_locks.remove(take)
        if not self._session.connection.closed:
            with suppress(SpinragError), self._session.translate_errors():
                self._session.connection.execute(take.replace("try_advisory_", "advisory_un"))

    def _busy_error(self) -> CollectionBusyError:
        return CollectionBusyError(
            f"{self._session.dsn.display_url} is busy: another run is using it."
            " Searching works meanwhile"
        )
