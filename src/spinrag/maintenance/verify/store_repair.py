"""Repairs the store. A SQLite file is replaced by a new one, and PostgreSQL is repaired in place.

Either way the store changes in one step, so after a kill it is as it was, or it is repaired.
"""

from dataclasses import replace
from pathlib import Path

from spinrag.maintenance.verify import archive_check, lost_captures, references, sqlite_file
from spinrag.maintenance.verify.lost_urls import LostUrls
from spinrag.maintenance.verify.result import RepairLog
from spinrag.maintenance.verify.rows import is_intact
from spinrag.maintenance.verify.salvage import LOGS, Salvage
from spinrag.maintenance.verify.store_check import REFERENCES, damaged_rows
from spinrag.maintenance.warc_import import queries as warc_import_queries
from spinrag.model.options import Options
from spinrag.model.seed import Seed
from spinrag.model.text import count
from spinrag.model.url import host_of
from spinrag.store import backup, damaged_files, settings
from spinrag.store.archive import removal
from spinrag.store.db import schema
from spinrag.store.db.database import Database
from spinrag.store.db.sqlite.connection import Sqlite
from spinrag.store.db.sqlite.session import log_files
from spinrag.store.location import CollectionLocation
from spinrag.system.atomic_file import atomic_replace
from spinrag.system.permissions import copy_access


def repair_store(location: CollectionLocation, log: RepairLog) -> None:
    """Repair the store. The caller holds the crawl lock and the index lock."""
    if not location.dsn:
        if not location.store.exists():  # it is repaired like one that is empty
            location.store.touch(0o600)
            copy_access(location.path / backup.NAME, location.store)
        _replace_file(location.store, log)
        return
    with location.open() as db, db.transaction(is_alone=True):
        _delete_damaged_rows(db)
        _guess_options(db, log)
        _guess_seeds(db, log)
        lost_captures.restore_files(db, None)
        references.repair_references(db, log)
        references.rebuild_derived_tables(db)
        db.run("SELECT setval('recrawls_id_seq', max(id)) FROM recrawls")


def _delete_damaged_rows(db: Database) -> None:
    for table, columns in schema.tables().items():
        key = [column for column in columns if column.is_key] or columns[:1]
        condition = " AND ".join(f"{column.name} = ?" for column in key)
        places = list(map(columns.index, key))
        for values in [[row[n] for n in places] for row in damaged_rows(db, table, columns)]:
            db.run(f"DELETE FROM {table} WHERE {condition}", *values)


def _replace_file(store: Path, log: RepairLog) -> None:
    temporary = store.with_name(damaged_files.NEW_STORE)
    sqlite_file.checkpoint(store.resolve())  # the file alone then holds all that was committed
    _unlink(temporary, *log_files(temporary))
    try:
        temporary.touch(0o600)
        copy_access(store, temporary)
        with store.open("rb") as file, Sqlite(temporary) as new:
            new.run("PRAGMA temp_store = FILE")
            new.run("PRAGMA synchronous = FULL")
            with new.transaction():
                _fill(new, Salvage(sqlite_file.SqliteFile(file), new), log)
            new.run("PRAGMA wal_checkpoint(TRUNCATE)")
        log.set_aside.append(str(damaged_files.set_aside(store.parent, store.resolve())))
        # The old log must never meet the new file. Whoever has the old file open keeps reading
        # that, until the connection pool sees that the path leads to another.
        _unlink(*log_files(store))
        atomic_replace(temporary, store)
    finally:
        _unlink(temporary, *log_files(temporary))


def _fill(db: Database, salvage: Salvage, log: RepairLog) -> None:
    salvage.copy_rows()
    _restore_from_backup(db)
    # A row from a page that was freed may be out of date, and must not get a file deleted.
    db.run("DELETE FROM obsolete_warcs WHERE name IN (SELECT name FROM warcs)")
    lost_captures.restore_files(db, salvage)
    if {"captures", "warcs"} & salvage.incomplete:
        for warc in archive_check.finished_files(db):
            lost_captures.restore_captures(db, warc)
        removal.mark_forgotten(db)
    _guess_options(db, log)
    lost_urls = None
    if "urls" in salvage.incomplete or _names_missing_urls(db):
        lost_urls = LostUrls(db, salvage, log)
        lost_urls.restore_rows()
    _guess_seeds(db, log)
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


def _unlink(*files: Path) -> None:
    for file in files:
        file.unlink(missing_ok=True)


def _restore_from_backup(db: Database) -> None:
    """Bring back the options, the seeds and the forgotten URLs."""
    saved = backup.load(db.folder)
    for table, rows in (("settings", saved.settings), ("seeds", saved.seeds)):
        intact = [row for row in rows if is_intact(table, schema.tables()[table], row)]
        db.with_values(f"INSERT INTO {table} {{values}} ON CONFLICT DO NOTHING", intact)
    db.with_values(
        """INSERT INTO urls (id, url, host, kind, seed, via, depth, redirects, unproductive,
                             state, reason, detail)
           {values} ON CONFLICT DO NOTHING""",
        [
            (id, url, host_of(url), "page", 1, "recovered", 1, "", 0, "gone", "forgotten", "")
            for id, url in saved.forgotten
        ],
    )


def _guess_options(db: Database, log: RepairLog) -> None:
    """Make up lost options. The WARC files still tell whether pages were archived, and where."""
    is_only_imported = db.rows("SELECT url FROM seeds LIMIT 2") == [(warc_import_queries.SEED_URL,)]
    if is_only_imported or settings.get(db, "options") is not None:
        return
    options = Options()
    for (bucket,) in db.rows("SELECT bucket FROM warcs ORDER BY id DESC LIMIT 1"):
        options = replace(options, archive=True, archive_to=bucket or None)
    settings.save_options(db, options)
    log.notes.append(
        "The options of the collection, such as --delay, were lost. Give them again with the next"
        " `spinrag recrawl`."
    )


def _guess_seeds(db: Database, log: RepairLog) -> None:
    """Without a backup, make each missing seed again from the shallowest URLs that name it."""
    seeds = []
    for (id,) in db.rows("SELECT DISTINCT seed FROM urls EXCEPT SELECT id FROM seeds"):
        rows = db.rows(
            """SELECT url FROM urls WHERE seed = ?1 AND url NOT IN (SELECT url FROM seeds)
                 AND depth = (SELECT min(depth) FROM urls WHERE seed = ?1)
               ORDER BY via != 'seed', id LIMIT 20""",
            id,
        )
        roots = tuple(url for (url,) in rows)
        if not roots:
            db.run("UPDATE urls SET seed = (SELECT min(id) FROM seeds) WHERE seed = ?", id)
        elif roots[0] == warc_import_queries.SEED_URL:
            seeds.append(warc_import_queries.import_seed(id))
        else:
            seeds.append(Seed(id, roots[0], Options(), roots))
    settings.save_seeds(db, seeds)
    if seeds:
        log.notes.append(
            f"The options of {count(len(seeds), 'seed')}, such as --scope and --exclude, were lost."
            f" Give them again with `spinrag crawl {seeds[0].url}` before the next recrawl."
        )
