"""Finding, opening and locking a collection's store and files."""

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from copy import copy
from pathlib import Path
from typing import TYPE_CHECKING, Self, cast

from spinrag.model.errors import (
    VERIFY_ADVICE,
    CollectionBusyError,
    DamagedStoreError,
    SpinragError,
    UsageError,
    cluster_extra,
)
from spinrag.store import backup, lock_files, privacy, stopping_runs
from spinrag.store.db.database import Database
from spinrag.store.db.postgres.dsn import Dsn, is_dsn
from spinrag.store.db.retry import OUTAGE_SECONDS
from spinrag.store.db.sqlite import migration as sqlite_migration
from spinrag.store.db.sqlite.connection import Sqlite
from spinrag.store.db.sqlite.network_disks import check_local
from spinrag.system.permissions import is_allowed

if TYPE_CHECKING:
    from spinrag.store.db.postgres.connection import Postgres

DEFAULT_FOLDER = "spinrag-data"
MODEL_FILE = "embedding-model.json"  # the folder `vectors` is spinrag's if it has this file
MAX_POOLED = 4
LOCK_WAIT_SECONDS = 0.3  # longer than anyone holds a lock only to see whether it is free


def archive_folder(db: Database) -> Path:
    return db.folder / "archive"


class CollectionLocation:
    """Where a collection is. With a `database`, the folder holds only this machine's files."""

    has_folder = True
    """This is False for a store that is kept in memory."""

    def __init__(
        self, path: str | os.PathLike[str] | None = None, database: str | None = None
    ) -> None:
        self.name = os.fspath(path or os.environ.get("SPINRAG_COLLECTION") or DEFAULT_FOLDER)
        if is_dsn(self.name):
            raise UsageError("--collection wants a folder; a URL of PostgreSQL goes in --database")
        if "://" in self.name:  # the message does not repeat it, as it may hold a password
            raise UsageError("a collection is a folder or a postgresql:// URL, and no other URL")
        self.dsn = Dsn.parse(database) if database else None
        self._set_paths(Path(self.name).expanduser().absolute())
        if self.dsn:
            self.name = self.dsn.display_url
        self.hidden_sites: Callable[[Database], frozenset[str]] | None = None
        """A public server sets this on its own copy, to name the sites that it must not show."""
        self._patience = 0.0
        self._is_private = False
        """Whether the store held logged-in content when it was last opened."""
        self._pool: list[tuple[int, Database]] | None = None

    def _set_paths(self, path: Path) -> None:
        self.path, self.store = path, path / "store.sqlite"
        self.index, self.archive = path / "index", path / "archive"
        self.vectors = path / "vectors"

    def has_vectors(self) -> bool:
        return os.path.lexists(self.vectors / MODEL_FILE)

    def for_crawl(self, path: Path | None = None) -> Self:
        """Return a copy that waits out database outages. It can be sent to another process."""
        location = copy(self)
        location._patience, location._pool = OUTAGE_SECONDS, None
        location._set_paths(path or self.path)
        return location

    def _connect_postgres(self, address: Dsn) -> "Postgres":
        with cluster_extra("a collection in PostgreSQL"):
            from spinrag.store.db.postgres.connection import Postgres

        return Postgres(address, self.path, self._patience)

    def exists(self) -> bool:
        if not self.dsn:
            return self._has_store()
        with self._connect_postgres(self.dsn) as db:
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
            + (", or choose a folder of your own with -C" if self.dsn else "")
        )

    def open(self) -> Database:
        """Connect to the store, and upgrade it first if it has an older format."""
        if self.dsn:
            with ExitStack() as on_error:
                db = on_error.enter_context(self._connect_postgres(self.dsn))
                if db.identity:
                    self._migrate_postgres(db)
                    self._check_privacy(db)
                    on_error.pop_all()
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
        sqlite_migration.check_writable(self.store, self._lock_path("crawl"), self.name)
        with ExitStack() as on_error:
            db = on_error.enter_context(Sqlite(self.store))
            sqlite_migration.migrate(db, self.name, lambda: self.lock("crawl"))
            self._check_privacy(db)
            on_error.pop_all()
            return db

    def _check_privacy(self, db: Database) -> None:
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
        """Keep a pool of connections during the block, so that their page caches stay warm."""
        pool = self._pool = []
        try:
            yield
        finally:
            self._pool = None
            for _, db in pool:
                db.close()

    @contextmanager
    def pooled(self) -> Iterator[Database]:
        """Yield a connection from the pool of `kept_open`, or else a new one."""
        with ExitStack() as stack:
            inode = self.store.stat().st_ino if not self.dsn and self._has_store() else 0
            opened_on, db = inode, None
            with suppress(IndexError):
                opened_on, db = (self._pool or []).pop()
                stack.enter_context(db)
            if db is None or opened_on != inode:  # it may have been deleted and crawled anew
                stack.close()
                db = stack.enter_context(self.open())
            yield db
            if (pool := self._pool) is not None and len(pool) < MAX_POOLED:
                stack.pop_all()
                pool.append((inode, db))

    def create(self) -> Database:
        """Connect to the store, and create it first if there is none."""
        with ExitStack() as on_error:
            db = on_error.enter_context(self._connect_postgres(self.dsn)) if self.dsn else None
            self.make_folder()
            if db is None:
                return self._open_sqlite()
            db.create()
            self._migrate_postgres(db)
            self._check_privacy(db)
            on_error.pop_all()
            return db

    def make_folder(self) -> None:
        """Create the collection's folder."""
        if not self.dsn:
            check_local(self.path)
        if not self._has_store() and self.index.exists() and not self._lock_path("index").exists():
            raise SpinragError(
                f"{self.index} was not made by spinrag, and would be overwritten; choose"
                " another folder"
            )
        try:
            self.path.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise SpinragError(f"cannot make the folder {self.path}: {error.strerror}") from None

    def _lock_path(self, task: str) -> Path:
        return self.path / f"{task}.lock"

    @contextmanager
    def lock(self, task: str, wait: float = LOCK_WAIT_SECONDS) -> Iterator[None]:
        """Hold the lock for `task`. Only "crawl" and "stream" hold beyond this folder."""
        if task == "crawl":
            stopping_runs.wait(self.path)
        if self.dsn and task in ("crawl", "stream"):
            with (
                self._connect_postgres(self.dsn) as db,
                db.locks.exclude_crawls() if task == "crawl" else db.locks.exclude_streams(),
            ):
                yield
            return
        if self.dsn:
            self.make_folder()
        with ExitStack() as held:
            original = self.store if self.store.exists() else self.path
            try:
                held.enter_context(lock_files.hold(self._lock_path(task), wait, original))
            except TimeoutError:
                raise CollectionBusyError(
                    f"{self.name} is busy: another {task} run is using it."
                    " Searching works meanwhile"
                ) from None
            except PermissionError:
                raise SpinragError(
                    f"this account may not write to {self._lock_path(task)}."
                    " Run the command as the collection's owner"
                ) from None
            if self._is_private:
                privacy.make_private(self.path)
            held.callback(self._keep_private)  # for systems on which new files follow the umask
            yield

    def start_crawl(self, db: Database, held: ExitStack) -> AbstractContextManager[bool]:
        """Take the crawl lock for as long as `held` lasts, and say if no other crawl shares it.

        Crawls can share it only in PostgreSQL. No other crawl starts until the block has ended.
        """
        if self.dsn:
            stopping_runs.wait(self.path)
            return cast("Postgres", db).locks.start_crawl(held)
        held.enter_context(self.lock("crawl"))
        return nullcontext(True)

    def is_crawling(self) -> bool:
        if self.dsn:
            with self._connect_postgres(self.dsn) as db:
                return db.locks.is_crawling()
        return lock_files.is_held(self._lock_path("crawl"))
