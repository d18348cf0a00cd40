"""Where a collection keeps what."""

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from copy import copy
from pathlib import Path
from typing import TYPE_CHECKING, Self, cast

from filelock import FileLock, Timeout

from spinrag.model.errors import CollectionBusyError, SpinragError, UsageError, cluster_extra
from spinrag.store.database import Database
from spinrag.store.outages import OUTAGE_SECONDS
from spinrag.store.postgres.address import Address, is_address
from spinrag.store.sqlite import migration as sqlite_migration
from spinrag.store.sqlite.connection import Sqlite

if TYPE_CHECKING:
    from spinrag.store.postgres.connection import Postgres

DEFAULT_FOLDER = "spinrag-data"
MAX_IDLE = 4
GLANCE_SECONDS = 0.3  # longer than anyone holds a lock only to see whether it is free


def archive_of(db: Database) -> Path:
    return db.folder / "archive"


class Folder:
    """With a `database`, the store is there, and the folder holds only this machine's files."""

    def __init__(
        self, path: str | os.PathLike[str] | None = None, database: str | None = None
    ) -> None:
        self.name = os.fspath(path or os.environ.get("SPINRAG_COLLECTION") or DEFAULT_FOLDER)
        if is_address(self.name):
            raise UsageError("--collection wants a folder; a URL of PostgreSQL goes in --database")
        if "://" in self.name:  # which is not repeated, as it may hold a password
            raise UsageError("a collection is a folder or a postgresql:// URL, and no other URL")
        self.address = Address.parse(database) if database else None
        self._settle_in(Path(self.name).expanduser().absolute())
        if self.address:
            self.name = self.address.shown
        self.hidden_sites: Callable[[Database], frozenset[str]] | None = None
        """A public server sets this on its own copy, to name the sites that it must not show."""
        self._patience = 0.0
        self._idle: list[tuple[int, Database]] | None = None

    def _settle_in(self, path: Path) -> None:
        self.path, self.store = path, path / "store.sqlite"
        self.index, self.archive = path / "index", path / "archive"

    def for_a_run(self, path: Path | None = None) -> Self:
        """A copy that waits for a database that is away. It can be sent to another process."""
        twin = copy(self)
        twin._patience, twin._idle = OUTAGE_SECONDS, None
        twin._settle_in(path or self.path)
        return twin

    def _postgres(self, address: Address) -> "Postgres":
        with cluster_extra("--database"):
            from spinrag.store.postgres.connection import Postgres

        return Postgres(address, self.path, self._patience)

    def exists(self) -> bool:
        if not self.address:
            return self.store.is_file()
        with self._postgres(self.address) as db:
            return bool(db.identity)

    def open(self) -> Database:
        """Connect to the store, and upgrade it first if it has an older format."""
        if self.address:
            with ExitStack() as unless_opened:
                db = unless_opened.enter_context(self._postgres(self.address))
                if db.identity:
                    self._migrate_postgres(db)
                    unless_opened.pop_all()
                    return db
        elif self.store.is_file():
            return self._open_sqlite()
        raise SpinragError(f"no collection in {self.name}: start one with `spinrag crawl URL`")

    def _open_sqlite(self) -> Sqlite:
        sqlite_migration.check_writable(self.store, self._lock("crawl"), self.name)
        with ExitStack() as unless_opened:
            db = unless_opened.enter_context(Sqlite(self.store))
            sqlite_migration.migrate(db, self.name, lambda: self.sole("crawl"))
            unless_opened.pop_all()
            return db

    def _migrate_postgres(self, db: "Postgres") -> None:
        from spinrag.store.postgres.migration import migrate  # it needs the extra `cluster`

        migrate(db, self.name)

    @contextmanager
    def kept_open(self) -> Iterator[None]:
        """Meanwhile, `borrow` hands out connections that have their pages cached."""
        idle = self._idle = []
        try:
            yield
        finally:
            self._idle = None
            for _, db in idle:
                db.close()

    @contextmanager
    def borrow(self) -> Iterator[Database]:
        """As `open`."""
        with ExitStack() as stack:
            inode = self.store.stat().st_ino if self.store.is_file() else 0
            opened_on, db = inode, None
            with suppress(IndexError):
                opened_on, db = (self._idle or []).pop()
                stack.enter_context(db)
            if db is None or opened_on != inode:  # it may have been deleted and crawled anew
                stack.close()
                db = stack.enter_context(self.open())
            yield db
            if (idle := self._idle) is not None and len(idle) < MAX_IDLE:
                stack.pop_all()
                idle.append((inode, db))

    def create(self) -> Database:
        with ExitStack() as unless_made:
            db = unless_made.enter_context(self._postgres(self.address)) if self.address else None
            self.make()
            if db is None:
                return self._open_sqlite()
            db.create()
            self._migrate_postgres(db)
            unless_made.pop_all()
            return db

    def make(self) -> None:
        if not self.store.exists() and self.index.exists() and not self._lock("index").exists():
            raise SpinragError(
                f"{self.index} is not ours, and would be lost; choose another folder"
            )
        try:
            self.path.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise SpinragError(f"cannot make the folder {self.path}: {error.strerror}") from None

    def _lock(self, task: str) -> Path:
        return self.path / f"{task}.lock"

    @contextmanager
    def sole(self, task: str, wait: float = GLANCE_SECONDS) -> Iterator[None]:
        """Be the only one at `task`: at a crawl on any machine, at an index in this folder."""
        if self.address and task == "crawl":
            with self._postgres(self.address) as db, db.locks.sole():
                yield
            return
        if self.address:
            self.make()
        with self._sole_here(task, wait):
            yield

    def starting(self, db: Database, held: ExitStack) -> AbstractContextManager[bool]:
        """Take the crawl lock for as long as `held` lasts, and say if no other crawl shares it.

        Only in a database can one. None starts until the block has ended.
        """
        if self.address:
            return cast("Postgres", db).locks.starting(held)
        held.enter_context(self.sole("crawl"))
        return nullcontext(True)

    @contextmanager
    def _sole_here(self, task: str, wait: float) -> Iterator[None]:
        """The system frees the lock of a process that dies."""
        lock = FileLock(self._lock(task), thread_local=False)
        try:
            lock.acquire(timeout=wait)
        except Timeout:
            raise CollectionBusyError(
                f"{self.name} is busy: another {task} run is using it. Searching works meanwhile"
            ) from None
        try:
            yield
        finally:
            lock.release()

    def is_crawling(self) -> bool:
        if self.address:
            with self._postgres(self.address) as db:
                return db.locks.is_crawling()
        try:
            with self.sole("crawl", wait=0):
                return False
        except CollectionBusyError:
            return True
        except OSError:  # a folder that we may only read
            return False
