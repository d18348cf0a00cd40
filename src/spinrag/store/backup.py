"""A second copy of what the user has told a SQLite collection, for `verify --repair`.

All else in a damaged store can be fetched or worked out again. The options, the seeds and the
forgotten URLs cannot, and without them the next recrawl would go where it was told not to.
"""

import json
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from spinrag.store.db.database import Database, Row
from spinrag.store.db.sqlite.connection import Sqlite
from spinrag.system.atomic_file import atomic_replace
from spinrag.system.permissions import copy_access

NAME = "settings-backup.json"

_SETTINGS = ["options", "feeds_as", "collection_ids"]  # the last two name it to other services


class Backup(NamedTuple):
    """Rows of the tables `settings` and `seeds`, and the id and URL of each forgotten URL."""

    settings: list[Row]
    seeds: list[Row]
    forgotten: list[Row]


def save(db: Database) -> None:
    """Bring the file up to date. Only the holder of the crawl lock may call this."""
    if not isinstance(db, Sqlite):
        return
    has_forgotten = db.rows("SELECT 1 FROM tallies WHERE reason = 'forgotten' AND count > 0")
    backup = Backup(
        db.rows("SELECT name, value FROM settings WHERE name {in_list}", _SETTINGS),
        db.rows("SELECT * FROM seeds ORDER BY id"),
        db.rows("SELECT id, url FROM urls WHERE reason = 'forgotten'") if has_forgotten else [],
    )
    draft = db.folder / f".{NAME}.draft"
    with suppress(OSError):  # a full disk is reported by the next write to the store
        draft.unlink(missing_ok=True)
        draft.touch(0o600)
        draft.write_text(json.dumps(backup._asdict()), "ascii")
        copy_access(db.path, draft)
        atomic_replace(draft, db.folder / NAME)


def load(folder: Path) -> Backup:
    """Return what was last saved. It is empty if the file is missing or damaged too."""
    try:
        saved = json.loads((folder / NAME).read_bytes())
        return Backup(*([tuple(row) for row in saved[name]] for name in Backup._fields))
    except (OSError, ValueError, KeyError, TypeError):
        return Backup([], [], [])
