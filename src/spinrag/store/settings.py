"""What a collection remembers of the commands that it was given."""

import json
import secrets
from collections.abc import Iterable
from typing import Any

from spinrag.model.options import Options, non_defaults, read_options
from spinrag.model.seed import Seed
from spinrag.store.db.database import Database


def recall(db: Database, name: str) -> Any:
    return json.loads(db.value("SELECT value FROM settings WHERE name = ?", name) or "null")


def remember(db: Database, name: str, value: object) -> None:
    db.run(
        """INSERT INTO settings VALUES (?, ?)
           ON CONFLICT (name) DO UPDATE SET value = excluded.value""",
        name,
        json.dumps(value),
    )


def record_forget(db: Database) -> None:
    """Tell every machine that its index may hold forgotten text.

    The id is random, because a counter would repeat itself after a restore from a backup.
    """
    remember(db, "last_forget", secrets.token_hex(8))


def last_forget(db: Database) -> str:
    """Return the id of the latest `forget`, or "" if there has been none."""
    return recall(db, "last_forget") or ""


def load_options(db: Database) -> Options:
    return Options(**read_options(recall(db, "options") or {}))


def save_options(db: Database, options: Options) -> None:
    remember(db, "options", non_defaults(options))


def load_seeds(db: Database, after_version: int = 0) -> list[Seed]:
    rows = db.rows(
        """SELECT id, url, options, roots, private, credentials, login, is_http_guessed
           FROM seeds WHERE version > ?""",
        after_version,
    )
    return [_seed(*row) for row in sorted(rows)]


def _seed(
    id: int, url: str, options: str, roots: str, private: int, names: str, login: int, guessed: int
) -> Seed:
    chosen = Options(**read_options(json.loads(options)))
    access = (bool(private), tuple(names.split()), login, bool(guessed))
    return Seed(id, url, chosen, tuple(roots.split()), *access)


def save_seeds(db: Database, seeds: Iterable[Seed]) -> None:
    """Store new or changed seeds. Other workers notice by `seeds_version`."""
    version = seeds_version(db) + 1
    values = [
        (
            *(seed.id, seed.url, json.dumps(non_defaults(seed.options)), " ".join(seed.roots)),
            *(seed.private, " ".join(seed.credentials), seed.login, version, seed.is_http_guessed),
        )
        for seed in seeds
    ]
    if values:
        db.with_values(
            """INSERT INTO seeds {values} ON CONFLICT (id) DO UPDATE
               SET (options, roots, private, credentials, login, version, is_http_guessed) =
                   (excluded.options, excluded.roots, excluded.private, excluded.credentials,
                    excluded.login, excluded.version, excluded.is_http_guessed)""",
            values,
        )


def seeds_version(db: Database) -> int:
    return int(db.value("SELECT max(version) FROM seeds") or 0)
