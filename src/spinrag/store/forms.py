"""What the store holds for the forms strategy, beside what that loads for itself."""

from spinrag.store.database import Database


def tallies(db: Database) -> list[str]:
    rows = db.rows(
        "SELECT value FROM strategies WHERE strategy = 'forms' AND key > 'form/' AND key < 'form0'"
    )
    return [value for (value,) in rows]
