"""Where a collection keeps what."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from spinrag.model.errors import CollectionBusyError, SpinragError
from spinrag.store.database import Database

DEFAULT_FOLDER = "spinrag-data"
MAX_IDLE = 4
GLANCE_SECONDS = 0.3  # longer than anyone holds a lock only to see whether it is free


def archive_beside(store: Path) -> Path:
    return store.with_name("archive")


class Folder:
    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        self.name = os.fspath(path or os.environ.get("SPINRAG_COLLECTION") or DEFAULT_FOLDER)
        self.path = Path(self.name).expanduser().absolute()
        self.store = self.path / "store.sqlite"
        self.index = self.path / "index"
        self.archive = archive_beside(self.store)
        self._idle: list[tuple[int, Database]] | None = None

    def open(self) -> Database:
        if not self.store.is_file():
            raise SpinragError(f"no collection in {self.name}: start one with `spinrag crawl URL`")
        return Database(self.store)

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
        if not self.store.exists() and self.index.exists() and not self._lock("index").exists():
            raise SpinragError(
                f"{self.index} is not ours, and would be lost; choose another folder"
            )
        try:
            self.path.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise SpinragError(f"cannot make the folder {self.name}: {error.strerror}") from None
        return Database(self.store)

    def _lock(self, task: str) -> Path:
        return self.path / f"{task}.lock"

    @contextmanager
    def sole(self, task: str, wait: float = GLANCE_SECONDS) -> Iterator[None]:
        """Be the only one at `task`. The system frees the lock of a process that dies."""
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

    def is_busy(self, task: str) -> bool:
        try:
            with self.sole(task, wait=0):
                return False
        except CollectionBusyError:
            return True
        except OSError:  # a folder that we may only read
            return False
