"""Upgrading a SQLite store to the current format. `store/db/migrations/` lists the steps."""

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path

from spinrag.model.errors import CollectionBusyError
from spinrag.store import backup
from spinrag.store.db import migrations
from spinrag.store.db.database import FORMAT, check_format
from spinrag.store.db.sqlite.connection import BUSY_SECONDS, CHECKPOINT_PAGES, ReadOnly, Sqlite
from spinrag.store.db.sqlite.session import log_files

WAIT_SECONDS = 600  # for another process to finish upgrading a large collection


def check_writable(store: Path, crawl_lock: Path, name: str) -> None:
    """Raise SpinragError if the store needs an upgrade that this user may not write.

    Call it before `migrate`, which could not name the file that is in the way.
    """
    needed = (store.parent, store, *log_files(store), crawl_lock)
    denied = [path for path in needed if not os.access(path, os.W_OK) and path.exists()]
    if not denied or not store.is_file():
        return
    with ReadOnly(store) as db:
        version = db.stored_format()
    if version < FORMAT:
        kind = "folder" if denied[0].is_dir() else "file"
        raise migrations.read_only_error(
            name,
            version,
            cause=f"this user may not write to the {kind} {denied[0]}",
            remedy="Run `spinrag status` on it once as a user who may, or copy the folder to a"
            " place where you can write and use the copy",
        )


def migrate(db: Sqlite, name: str, crawl_lock: Callable[[], AbstractContextManager[None]]) -> None:
    """Upgrade the store if it has an older format, all or nothing."""
    if db.stored_format() == FORMAT:
        return
    # The crawl lock is released only after the commit.
    with _migration_pragmas(db), ExitStack() as lock, ExitStack() as transaction:
        _begin(db, transaction, name)
        check_format(version := db.stored_format(), name)
        if version == FORMAT:
            return
        try:
            lock.enter_context(crawl_lock())
        except CollectionBusyError:
            raise migrations.crawl_running_error(name, version) from None
        migrations.announce(name, version)
        for statement in migrations.statements_from(version):
            db.run(statement)
        db.run(f"PRAGMA user_version = {FORMAT}")
        backup.save(db)


@contextmanager
def _migration_pragmas(db: Sqlite) -> Iterator[None]:
    # Ctrl-C cannot interrupt SQLite's own wait, so `_begin` waits a second at a time.
    db.run("PRAGMA busy_timeout = 1000")
    # A checkpoint in the commit would keep the crawl lock from a crawl that already sees the
    # new format, and that crawl would give up.
    db.run("PRAGMA wal_autocheckpoint = 0")
    try:
        yield
    finally:
        db.run(f"PRAGMA busy_timeout = {BUSY_SECONDS * 1000}")
        db.run(f"PRAGMA wal_autocheckpoint = {CHECKPOINT_PAGES}")


def _begin(db: Sqlite, transaction: ExitStack, name: str) -> None:
    """Begin a transaction that ends with `transaction`, waiting for other writers first."""
    for _ in range(WAIT_SECONDS):
        try:
            transaction.enter_context(db.transaction())
        except CollectionBusyError:
            continue
        return
    raise migrations.locked_error(name, db.stored_format())
