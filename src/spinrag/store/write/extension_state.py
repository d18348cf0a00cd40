"""What the strategies have learnt, each in a form of its own."""

from collections import defaultdict
from collections.abc import Sequence

from spinrag.store.db.database import Database, Row


def load(db: Database) -> dict[str, dict[str, str]]:
    saved: dict[str, dict[str, str]] = defaultdict(dict)
    for strategy, key, value in db.rows("SELECT * FROM strategies"):
        saved[strategy][key] = value
    return saved


def save(db: Database, parts: Sequence[Row]) -> None:
    db.with_values(
        """INSERT INTO strategies {values}
           ON CONFLICT (strategy, key) DO UPDATE SET value = excluded.value""",
        parts,
        key_columns=2,
    )


def recall(db: Database, strategy: str, key: str) -> str | None:
    value: str | None = db.value(
        "SELECT value FROM strategies WHERE (strategy, key) = (?, ?)", strategy, key
    )
    return value


def under(db: Database, strategy: str, folder: str) -> list[str]:
    """The values whose keys start with `folder` and a slash."""
    sql = "SELECT value FROM strategies WHERE strategy = ? AND key > ? AND key < ?"
    return [value for (value,) in db.rows(sql, strategy, f"{folder}/", f"{folder}0")]


def has_any(db: Database, strategy: str) -> bool:
    return bool(db.rows("SELECT 1 FROM strategies WHERE strategy = ? LIMIT 1", strategy))


def forget(db: Database, strategy: str) -> None:
    db.run("DELETE FROM strategies WHERE strategy = ?", strategy)
