"""Makes and loads the samples of PostgreSQL: `python -m tests.released.postgresql_sample`.

Run it once when a format is released, after `tests.released.sample`. It copies that sample's
collections into PostgreSQL, and keeps a dump of each with the search index that was built from it.
"""

import re
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

import psycopg

import spinrag
from spinrag.store.db.database import FORMAT
from spinrag.store.db.postgres.dsn import Dsn
from tests.released.sample import CURRENT_FILLINGS, SAMPLES, unpack
from tests.support import services


def connect(database: str) -> psycopg.Connection:
    """Connect to a collection's schema without spinrag, which would upgrade it."""
    address = Dsn.parse(database)
    options = f"-c search_path={address.schema}"
    return psycopg.connect(address.url, autocommit=True, options=options)


def load(
    version: int, folder: Path, database: str, name: str = "collection"
) -> tuple[spinrag.Collection, dict[str, object]]:
    """Load a sample into the new schema that `database` names, and return it with its answers."""
    collection, expected = unpack(SAMPLES / f"format-{version}.tar.xz", folder, name)
    (collection.path / "store.sqlite").unlink()
    shutil.rmtree(collection.path / "index")
    with tarfile.open(SAMPLES / f"postgresql-{version}.tar.xz") as packed:
        packed.extractall(folder, filter="data")
    with connect(database) as db:
        db.execute(f"CREATE SCHEMA {Dsn.parse(database).schema}")
        db.execute((folder / f"{name}.sql").read_text("utf-8"))
    return spinrag.Collection(collection.path, database=database), expected


def _dump(url: str, schema: str) -> str:
    """Dump a schema as plain SQL that does not name it, so that it loads into any other."""
    command = [services.find("pg_dump"), url, "--schema", schema, "--no-owner", "--inserts"]
    sql = subprocess.run(command, check=True, capture_output=True, encoding="utf-8").stdout
    # These are comments, commands for psql, and settings that not every server version knows.
    unwanted = r"--( .*)?|\\(un)?restrict \w+|SET \w+ = .*;|SELECT pg_catalog.set_config.*"
    sql = re.sub(rf"(?m)^({unwanted}|CREATE SCHEMA {schema};)\n+", "", sql)
    return sql.replace(f"{schema}.", "")


def main() -> None:
    sample = SAMPLES / f"postgresql-{FORMAT}.tar.xz"
    if sample.exists():
        sys.exit(f"{sample} exists, and stands for what users have. A change needs a new format.")
    with TemporaryDirectory() as scratch, services.postgresql() as server:
        for name in CURRENT_FILLINGS:
            source, _ = unpack(SAMPLES / f"format-{FORMAT}.tar.xz", Path(scratch, "sqlite"), name)
            schema = f"released_sample_{name}"
            source.copy(database := f"{server.url}?schema={schema}")
            spinrag.Collection(Path(scratch, name), database=database).reindex()
            Path(scratch, f"{name}.sql").write_text(_dump(server.url, schema), "utf-8")
        with tarfile.open(sample, "w:xz") as packed:
            for name in CURRENT_FILLINGS:
                for part in (f"{name}.sql", f"{name}/index", f"{name}/index.lock"):
                    packed.add(Path(scratch, part), part)


if __name__ == "__main__":
    main()
