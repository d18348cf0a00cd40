"""Stores the state of the extensions, as keys and values whose format each of them chooses.

State that belongs to a host is stored under that host, and moves with it from worker to worker.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence

from spinrag.store.db.database import Database, Row


def load(db: Database) -> dict[str, dict[str, str]]:
    saved: dict[str, dict[str, str]] = defaultdict(dict)
    for extension, key, value in db.rows("SELECT * FROM extension_state"):
        saved[extension][key] = value
    return saved


def save(db: Database, rows: Sequence[Row]) -> None:
    db.with_values(
        """INSERT INTO extension_state {values}
           ON CONFLICT (extension, key) DO UPDATE SET value = excluded.value""",
        rows,
        key_columns=2,
    )


def load_hosts(db: Database, hosts: Collection[str]) -> dict[tuple[str, str], dict[str, str]]:
    """Return the state of some hosts, by host and extension."""
    saved: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    sql = "SELECT * FROM extension_host_state WHERE host {in_list}"
    for host, extension, key, value in db.rows(sql, list(hosts)):
        saved[host, extension][key] = value
    return saved


def save_hosts(db: Database, rows: Sequence[Row]) -> None:
    db.with_values(
        """INSERT INTO extension_host_state {values}
           ON CONFLICT (host, extension, key) DO UPDATE SET value = excluded.value""",
        rows,
    )


def get(db: Database, extension: str, key: str) -> str | None:
    sql = "SELECT value FROM extension_state WHERE (extension, key) = (?, ?)"
    value: str | None = db.value(sql, extension, key)
    return value


def get_many(db: Database, extension: str, keys: Collection[str]) -> dict[str, str]:
    sql = "SELECT key, value FROM extension_state WHERE extension = ? AND key {in_list}"
    return dict(db.rows(sql, extension, list(keys))) if keys else {}


def under_all_hosts(db: Database, extension: str, prefix: str) -> list[Row]:
    """Return the keys and values of any host whose keys start with `prefix` and a slash."""
    sql = "SELECT key, value FROM extension_host_state WHERE extension = ? AND key > ? AND key < ?"
    return db.rows(sql, extension, f"{prefix}/", f"{prefix}0")


def has_host_state(db: Database, extension: str) -> bool:
    sql = "SELECT 1 FROM extension_host_state WHERE extension = ? LIMIT 1"
    return bool(db.rows(sql, extension))


def delete(db: Database, extension: str) -> None:
    db.run("DELETE FROM extension_state WHERE extension = ?", extension)
