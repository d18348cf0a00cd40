"""Reading and writing a collection's settings, options and seeds."""

import json
import secrets
from collections.abc import Iterable
from typing import Any

from spinrag.model.options import Options, non_defaults, read_options
from spinrag.model.seed import Seed
from spinrag.store.db.database import Database, Row

APPLIED_EXTENSIONS = "applied_extensions"
"""This setting describes the user's extensions that the stored pages went through, if any."""


def get(db: Database, name: str) -> Any:
    """Return the value of a setting, or None if it was never set."""
    return json.loads(db.value("SELECT value FROM settings WHERE name = ?", name) or "null")


def put(db: Database, name: str, value: object) -> None:
    sql = "INSERT INTO settings VALUES (?1, ?2) ON CONFLICT (name) DO UPDATE SET value = ?2"
    db.run(sql, name, json.dumps(value))


def record_forget(db: Database) -> None:
    """Tell every machine that its index may hold forgotten text.

    The id is random, because a counter would repeat itself after a restore from a backup.
    """
    put(db, "last_forget", secrets.token_hex(8))


def last_forget(db: Database) -> str:
    """Return the id of the latest `forget`, or "" if there has been none."""
    return get(db, "last_forget") or ""


def load_options(db: Database) -> Options:
    return Options(**read_options(get(db, "options") or {}))


def index_to(db: Database) -> str | None:
    """Return the URL of the collection's index in OpenSearch, without reading all its options."""
    return str(url) if (url := (get(db, "options") or {}).get("index_to")) else None


def save_options(db: Database, options: Options) -> None:
    put(db, "options", non_defaults(options))


def readable_suffixes(db: Database) -> list[str]:
    """Return the file extensions that the user's extensions read, without loading those."""
    return list((get(db, APPLIED_EXTENSIONS) or {}).get("suffixes", ()))


def first_seed_urls(db: Database, limit: int) -> list[str]:
    return [url for (url,) in db.rows("SELECT url FROM seeds ORDER BY id LIMIT ?", limit)]


def load_seeds(db: Database, after_version: int = 0) -> list[Seed]:
    """Return the seeds that were added or changed after a `seeds_version`, ordered by id."""
    sql = """SELECT id, url, options, roots, private, credentials, login, is_http_guessed
             FROM seeds WHERE version > ?"""
    return [_seed(*row) for row in sorted(db.rows(sql, after_version))]


def _seed(
    id: int, url: str, options: str, roots: str, private: int, names: str, login: int, guessed: int
) -> Seed:
    chosen = Options(**read_options(json.loads(options)))
    access = (bool(private), tuple(names.split()), login, bool(guessed))
    return Seed(id, url, chosen, tuple(roots.split()), *access)


def save_seeds(db: Database, seeds: Iterable[Seed]) -> None:
    """Store new or changed seeds. Other workers notice by `seeds_version`."""
    version = seeds_version(db) + 1
    db.with_values(
        """INSERT INTO seeds {values} ON CONFLICT (id) DO UPDATE
           SET (options, roots, private, credentials, login, version, is_http_guessed) =
               (excluded.options, excluded.roots, excluded.private, excluded.credentials,
                excluded.login, excluded.version, excluded.is_http_guessed)""",
        [_seed_row(seed, version) for seed in seeds],
        key_columns=1,
    )


def _seed_row(seed: Seed, version: int) -> Row:
    options, roots = json.dumps(non_defaults(seed.options)), " ".join(seed.roots)
    access = (seed.private, " ".join(seed.credentials), seed.login)
    return seed.id, seed.url, options, roots, *access, version, seed.is_http_guessed


def seeds_version(db: Database) -> int:
    return int(db.value("SELECT max(version) FROM seeds") or 0)
