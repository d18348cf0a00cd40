"""Where a collection keeps what."""

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from copy import copy
from pathlib import Path
from typing import TYPE_CHECKING, Self, cast

from filelock import Timeout

from spinrag.model.errors import (
    VERIFY_ADVICE,
    CollectionBusyError,
    DamagedStoreError,
    SpinragError,
    UsageError,
    cluster_extra,
)
from spinrag.store import backup, lock_files, privacy
from spinrag.store.db.database import Database
from spinrag.store.db.postgres.dsn import Dsn, is_address
from spinrag.store.db.retry import OUTAGE_SECONDS
from spinrag.store.db.sqlite import migration as sqlite_migration
from spinrag.store.db.sqlite.connection import Sqlite
from spinrag.store.db.sqlite.network_disks import check_local
from spinrag.system.permissions import is_allowed

if TYPE_CHECKING:
    from spinrag.store.db.postgres.connection import Postgres

DEFAULT_FOLDER = "spinrag-data"
MAX_IDLE = 4
GLANCE_SECONDS = 0.3  # longer than anyone holds a lock only to see whether it is free


def archive_of(db: Database) -> Path:
    return db.folder / "archive"


class CollectionLocation:
    """With a `database`, the store is there, and the folder holds only this machine's files."""

    def __init__(
        self, path: str | os.PathLike[str] | None = None, database: str | None = None
    ) -> None:
        self.name = os.fspath(path or os.environ.get("SPINRAG_COLLECTION") or DEFAULT_FOLDER)
        if is_address(self.name):
            raise UsageError("--collection wants a folder; a URL of PostgreSQL goes in --database")
        if "://" in self.name:  # which is not repeated, as it may hold a password
            raise UsageError("a collection is a folder or a postgresql:// URL, and no other URL")
        self.address = Dsn.parse(database) if database else None
        self._settle_in(Path(self.name).expanduser().absolute())
        if self.address:
            self.name = self.address.shown
        self.hidden_sites: Callable[[Database], frozenset[str]] | None = None
        """A public server sets this on its own copy, to name the sites that it must not show."""
        self._patience = 0.0
        self._is_private = False
        """Whether the store held logged-in content when it was last opened."""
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

    def _postgres(self, address: Dsn) -> "Postgres":
        with cluster_extra("--database"):
            from spinrag.store.db.postgres.connection import Postgres

        return Postgres(address, self.path, self._patience)

    def exists(self) -> bool:
        if not self.address:
            return self._has_store()
        with self._postgres(self.address) as db:
            return bool(db.identity)

    def _has_store(self) -> bool:
        """Return whether the SQLite file exists. Raise SpinragError if this account is shut out."""
        try:
            self.store.stat()
        except PermissionError:
            raise self._no_access_error() from None
        except OSError:
            return False
        if not is_allowed(self.store, os.R_OK):
            raise self._no_access_error()
        return self.store.is_file()

    def _no_access_error(self) -> SpinragError:
        return SpinragError(
            f"this account has no permission to read the collection in {self.path}. A collection"
            " that holds logged-in content is private to its owner. Run the command as the owner"
            + (", or choose a folder of your own with -C" if self.address else "")
        )

    def open(self) -> Database:
        """Connect to the store, and upgrade it first if it has an older format."""
        if self.address:
            with ExitStack() as unless_opened:
                db = unless_opened.enter_context(self._postgres(self.address))
                if db.identity:
                    self._migrate_postgres(db)
                    self._notice_privacy(db)
                    unless_opened.pop_all()
                    return db
        elif self._has_store() or self._has_lost_store():
            return self._open_sqlite()
        raise SpinragError(f"no collection in {self.name}: start one with `spinrag crawl URL`")

    def _has_lost_store(self) -> bool:
        """Return whether the store is empty, or is missing beside an archive, though it had seeds.

        Taking that for a new collection would overwrite the backup and disown the WARC files.
        """
        if self._has_store():
            return not self.store.stat().st_size and bool(backup.load(self.path).seeds)
        return bool(backup.load(self.path).seeds) and any(self.archive.glob("*.warc.gz"))

    def _open_sqlite(self) -> Sqlite:
        if self._has_lost_store():
            raise DamagedStoreError(
                f"{self.store} is empty or missing, although the folder held a collection."
                f" {VERIFY_ADVICE}. To start over, remove the whole folder"
            )
        sqlite_migration.check_writable(self.store, self._lock("crawl"), self.name)
        with ExitStack() as unless_opened:
            db = unless_opened.enter_context(Sqlite(self.store))
            sqlite_migration.migrate(db, self.name, lambda: self.sole("crawl"))
            self._notice_privacy(db)
            unless_opened.pop_all()
            return db

    def _notice_privacy(self, db: Database) -> None:
        self._is_private = privacy.holds_private_content(db)
        if self._is_private and os.path.lexists(self.path) and not is_allowed(self.path, os.X_OK):
            raise self._no_access_error()
        self._keep_private()

    def _keep_private(self) -> None:
        """Close a private collection's files to others, such as those that an older release wrote.

        An account that may not change their modes can still read. It is refused when it writes.
        """
        if self._is_private:
            with suppress(SpinragError):
                privacy.make_private(self.path)

    def _migrate_postgres(self, db: "Postgres") -> None:
        from spinrag.store.db.postgres.migration import migrate  # it needs the extra `cluster`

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
            inode = self.store.stat().st_ino if not self.address and self._has_store() else 0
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
            self._notice_privacy(db)
            unless_made.pop_all()
            return db

    def make(self) -> None:
        if not self.address:
            check_local(self.path)
        if not self._has_store() and self.index.exists() and not self._lock("index").exists():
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
        with ExitStack() as held:
            original = self.store if self.store.exists() else self.path
            try:
                held.enter_context(lock_files.holding(self._lock(task), wait, original))
            except Timeout:
                raise CollectionBusyError(
                    f"{self.name} is busy: another {task} run is using it."
                    " Searching works meanwhile"
                ) from None
            except PermissionError:
                raise SpinragError(
                    f"this account may not write to {self._lock(task)}."
                    " Run the command as the collection's owner"
                ) from None
            if self._is_private:
                privacy.make_private(self.path)
            held.callback(self._keep_private)  # for systems on which new files follow the umask
            yield

    def is_crawling(self) -> bool:
        if self.address:
            with self._postgres(self.address) as db:
                return db.locks.is_crawling()
        return lock_files.is_held(self._lock("crawl"))
