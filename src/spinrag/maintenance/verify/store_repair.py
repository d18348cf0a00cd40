"""Repairing the store. A SQLite file is replaced by a new one, and PostgreSQL is repaired in place.

Either way the store changes in one step, so after a kill it is as it was, or it is repaired.
"""

from pathlib import Path

from spinrag.maintenance.verify import lost_captures, lost_settings, references, sqlite_file
from spinrag.maintenance.verify.lost_urls import LostUrls
from spinrag.maintenance.verify.result import RepairLog
from spinrag.maintenance.verify.salvage import LOGS, Salvage
from spinrag.maintenance.verify.store_check import REFERENCES, damaged_rows
from spinrag.store import backup, damaged_files
from spinrag.store.archive import removal
from spinrag.store.db import schema
from spinrag.store.db.database import Database
from spinrag.store.db.sqlite.connection import Sqlite
from spinrag.store.db.sqlite.session import log_files
from spinrag.store.location import CollectionLocation
from spinrag.system.atomic_file import atomic_replace
from spinrag.system.permissions import copy_access

_KEY_WIDTHS = {"held_sites": 2, "strategies": 2, "backlinks": 2, "tallies": 3}  # others have one


def repair_store(location: CollectionLocation, log: RepairLog) -> None:
    """Only the holder of the crawl lock and of the index lock may call this."""
    if not location.dsn:
        if not location.store.exists():  # it is repaired like one that is empty
            location.store.touch(0o600)
            copy_access(location.path / backup.NAME, location.store)
        _replace_file(location.store, log)
        return
    with location.open() as db, db.transaction(is_alone=True):
        _delete_damaged_rows(db)
        lost_settings.guess_options(db, log)
        lost_settings.guess_seeds(db, log)
        lost_captures.restore_files(db, None)
        references.repair_references(db, log)
        references.rebuild_derived_tables(db)
        db.run("SELECT setval('recrawls_id_seq', max(id)) FROM recrawls")


def _delete_damaged_rows(db: Database) -> None:
    for table, columns in schema.tables().items():
        key = columns[: _KEY_WIDTHS.get(table, 1)]
        condition = " AND ".join(f"{column.name} = ?" for column in key)
        for values in [row[: len(key)] for row in damaged_rows(db, table, columns)]:
            db.run(f"DELETE FROM {table} WHERE {condition}", *values)


def _replace_file(store: Path, log: RepairLog) -> None:
    draft = store.with_name(damaged_files.NEW_STORE)
    sqlite_file.checkpoint(store.resolve())  # the file alone then holds all that was committed
    _remove(draft)
    try:
        draft.touch(0o600)
        copy_access(store, draft)
        with store.open("rb") as file, Sqlite(draft) as new:
            new.run("PRAGMA temp_store = FILE")
            new.run("PRAGMA synchronous = FULL")
            with new.transaction():
                _fill(new, Salvage(sqlite_file.SqliteFile(file), new), log)
            new.run("PRAGMA wal_checkpoint(TRUNCATE)")
        log.set_aside.append(str(damaged_files.set_aside(store.parent, store.resolve())))
        # The old log must never meet the new file. Whoever has the old file open keeps reading
        # that, until `CollectionLocation.borrow` sees that the path leads to another.
        _remove_log(store)
        atomic_replace(draft, store)
    finally:
        _remove(draft)


def _fill(db: Database, salvage: Salvage, log: RepairLog) -> None:
    salvage.copy_rows()
    lost_settings.restore_from_backup(db)
    # A row from a page that was freed may be out of date, and must not get a file deleted.
    db.run("DELETE FROM obsolete_warcs WHERE name IN (SELECT name FROM warcs)")
    lost_captures.restore_files(db, salvage)
    if {"captures", "warcs"} & salvage.incomplete:
        lost_captures.restore_captures(db)
        removal.mark_forgotten(db)
    lost_settings.guess_options(db, log)
    lost_urls = None
    if "urls" in salvage.incomplete or _names_missing_urls(db):
        lost_urls = LostUrls(db, salvage, log)
        lost_urls.restore_rows()
    lost_settings.guess_seeds(db, log)
    if lost_urls:
        lost_urls.queue()
    references.repair_references(db, log)
    references.rebuild_derived_tables(db)
    if lost_urls or "servers" in salvage.incomplete:
        references.recount_servers(db)
    for table in salvage.incomplete.intersection(LOGS):
        references.log_every_page(db, table)


def _names_missing_urls(db: Database) -> bool:
    return not db.rows("SELECT 1 FROM urls LIMIT 1") or any(
        db.rows(f"SELECT 1 FROM {reference.table} WHERE {reference.is_dangling} LIMIT 1")
        for reference in REFERENCES
        if reference.target == "urls"
    )


def _remove(database: Path) -> None:
    database.unlink(missing_ok=True)
    _remove_log(database)


def _remove_log(database: Path) -> None:
    for file in log_files(database):
        file.unlink(missing_ok=True)
