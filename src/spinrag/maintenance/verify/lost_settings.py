"""Bringing back the options, seeds and forgotten URLs that a damaged store has lost."""

from dataclasses import replace

from spinrag.maintenance.verify.result import RepairLog
from spinrag.maintenance.verify.rows import is_whole
from spinrag.maintenance.warc_import import queries as warc_import_queries
from spinrag.model.options import Options
from spinrag.model.seed import Seed
from spinrag.model.text import count
from spinrag.model.url import host_of
from spinrag.store import backup, settings
from spinrag.store.db import schema
from spinrag.store.db.database import Database


def restore_from_backup(db: Database) -> None:
    saved = backup.load(db.folder)
    for table, rows in (("settings", saved.settings), ("seeds", saved.seeds)):
        whole = [row for row in rows if is_whole(table, schema.tables()[table], row)]
        db.with_values(f"INSERT INTO {table} {{values}} ON CONFLICT DO NOTHING", whole)
    db.with_values(
        """INSERT INTO urls (id, url, host, kind, seed, via, depth, trail, barren, state, reason,
                             detail)
           {values} ON CONFLICT DO NOTHING""",
        [
            (id, url, host_of(url), "page", 1, "recovered", 1, "", 0, "gone", "forgotten", "")
            for id, url in saved.forgotten
        ],
    )


def guess_options(db: Database, log: RepairLog) -> None:
    """Without a backup, the WARC files still tell whether pages were archived, and where."""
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


def guess_seeds(db: Database, log: RepairLog) -> None:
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
            reach = Options(scope="any", max_depth=warc_import_queries.DEPTH)
            seeds.append(Seed(id, roots[0], reach, (), private=False))
        else:
            seeds.append(Seed(id, roots[0], Options(), roots))
    settings.save_seeds(db, seeds)
    if seeds:
        log.notes.append(
            f"The options of {count(len(seeds), 'seed')}, such as --scope and --exclude, were lost."
            f" Give them again with `spinrag crawl {seeds[0].url}` before the next recrawl."
        )
