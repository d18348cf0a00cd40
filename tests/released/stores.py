"""The samples in either store, and ways to look into a store without spinrag upgrading it."""

import re
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import apsw

import spinrag
from tests.released import postgresql_sample
from tests.released.sample import SAMPLES, answers, unpack

SAMPLED_FORMATS = sorted(int(re.sub(r"\D", "", file.name)) for file in SAMPLES.glob("format-*"))
SHOP_FORMATS = [format for format in SAMPLED_FORMATS if format >= 2]

_POSTGRESQL_SCHEMA = {
    # The position is counted anew, because a dropped column leaves a gap in the numbers.
    "column": """
        SELECT relname || '.' || attname, rank() OVER (PARTITION BY relname ORDER BY attnum),
               format_type(atttypid, atttypmod), attnotnull, pg_get_expr(adbin, adrelid),
               attidentity, attgenerated, attstorage, attcollation
        FROM pg_class JOIN pg_attribute ON attrelid = pg_class.oid
        LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
        WHERE relnamespace = current_schema()::regnamespace AND relkind = 'r'
          AND attnum > 0 AND NOT attisdropped""",
    "relation": """
        SELECT relname, relkind, reloptions FROM pg_class
        WHERE relnamespace = current_schema()::regnamespace""",
    "index": """
        SELECT indexname, replace(indexdef, schemaname || '.', '') FROM pg_indexes
        WHERE schemaname = current_schema()""",
    "constraint": """
        SELECT conname, pg_get_constraintdef(oid) FROM pg_constraint
        WHERE connamespace = current_schema()::regnamespace""",
    "trigger": """
        SELECT tgname, pg_get_triggerdef(pg_trigger.oid, TRUE)
        FROM pg_trigger JOIN pg_class ON pg_class.oid = tgrelid
        WHERE relnamespace = current_schema()::regnamespace""",
    "function": """
        SELECT proname, replace(pg_get_functiondef(oid), current_schema() || '.', '') FROM pg_proc
        WHERE pronamespace = current_schema()::regnamespace""",
}


@dataclass(frozen=True)
class Store:
    """A collection's store. `database` is empty for SQLite."""

    path: Path
    database: str = ""
    expected: object = None
    """The answers that a sample gave when it was made."""

    @property
    def collection(self) -> spinrag.Collection:
        return spinrag.Collection(self.path, database=self.database)

    def sql(self, statement: str) -> list[tuple]:
        if self.database:
            with postgresql_sample.connect(self.database) as db:
                cursor = db.execute(statement)
                return cursor.fetchall() if cursor.description else []
        with closing(apsw.Connection(str(self.path / "store.sqlite"))) as db:
            return db.execute(statement).fetchall()

    def format(self) -> int:
        query = "SELECT format FROM spinrag" if self.database else "PRAGMA user_version"
        return self.sql(query)[0][0]

    def schema(self) -> dict[str, object]:
        """Describe every table, column, default, constraint, index and trigger."""
        if self.database:
            return {
                f"{kind} {name}": rest
                for kind, query in _POSTGRESQL_SCHEMA.items()
                for name, *rest in self.sql(query)
            }
        definitions = self.sql("SELECT name, sql FROM sqlite_schema WHERE sql IS NOT NULL")
        tokens = re.compile(r"""'[^']*'|\w+|[^\s"]""")  # SQLite quotes a table that it renames
        return {name: tokens.findall(sql) for name, sql in definitions}

    def rows(self) -> dict[str, list[str]]:
        """Return the rows of every table."""
        tables = self.sql(
            "SELECT tablename FROM pg_tables WHERE schemaname = current_schema()"
            if self.database
            else "SELECT name FROM sqlite_schema WHERE type = 'table'"
        )
        return {name: sorted(map(repr, self.sql(f"SELECT * FROM {name}"))) for (name,) in tables}

    def state(self) -> tuple[object, ...]:
        return self.format(), self.schema(), self.rows()

    def assert_whole(self) -> None:
        assert as_far_as(self.expected, answers(self.collection)) == self.expected


def load(version: int, folder: Path, database: str = "", name: str = "collection") -> Store:
    """Set a sample up as its release left it, in PostgreSQL if there is a `database`."""
    if database:
        collection, expected = postgresql_sample.load(version, folder, database, name)
    else:
        collection, expected = unpack(SAMPLES / f"format-{version}.tar.xz", folder, name)
    return Store(collection.path, database, expected)


def as_far_as(known, now):
    """`now`, without the keys that later releases have added."""
    if isinstance(known, dict) and isinstance(now, dict):
        return {key: as_far_as(known[key], now[key]) for key in known if key in now}
    if isinstance(known, list) and isinstance(now, list) and len(known) == len(now):
        return list(map(as_far_as, known, now))
    return now
