"""What a mirror remembers in its own folder: the name of each URL, and which files it wrote.

Invariant: a file's digest is in here before the file is in its place. So after a kill, the mirror
still knows every file of its own.
"""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

import apsw

from spinrag.model.errors import SpinragError
from spinrag.store.db.database import Row
from spinrag.store.db.sqlite.driver import connect

APPLICATION_ID = 0x53704D31  # "SpM1"
PAGE_ROWS = 1_000

_SETUP = f"""
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    PRAGMA secure_delete = ON;  -- of the URLs that were forgotten
    BEGIN IMMEDIATE;
    PRAGMA application_id = {APPLICATION_ID};
    CREATE TABLE IF NOT EXISTS owner (mark TEXT PRIMARY KEY);
    -- A key is a path in the form that every file system would take for the same.
    CREATE TABLE IF NOT EXISTS folders (url TEXT PRIMARY KEY, path TEXT, key TEXT UNIQUE);
    CREATE TABLE IF NOT EXISTS files (
        url TEXT PRIMARY KEY, path TEXT, key TEXT UNIQUE, suffix TEXT,
        digest BLOB DEFAULT x'', former BLOB DEFAULT x'', stamp TEXT DEFAULT '',
        source BLOB DEFAULT x''
    );
    CREATE TEMP TABLE wanted (url TEXT PRIMARY KEY, capture INTEGER, media_type TEXT);
    CREATE TEMP TABLE redirects (url TEXT PRIMARY KEY, target TEXT);
    COMMIT;
"""
_FILE = "url, path, suffix, digest, former, stamp, source"


class Wanted(NamedTuple):
    url: str
    capture: int | None
    """None if it cannot be read: an earlier file then stays as it is."""
    media_type: str


class File(NamedTuple):
    url: str
    path: str
    suffix: str
    """What was added to its name, for a browser to tell its type."""
    digest: bytes
    former: bytes
    """The digest before the latest write, which a kill may have prevented."""
    stamp: str
    """Its size and time, which spare us reading it."""
    source: bytes
    """The digest of the payload that it was made from."""


@contextmanager
def opened(path: Path) -> Iterator["Manifest"]:
    """No other mirror can write to the folder meanwhile."""
    try:
        with closing(connect(path, wait=0)) as connection:
            connection.execute("PRAGMA locking_mode = EXCLUSIVE").fetchall()
            [(application, tables)] = connection.execute(
                "SELECT *, (SELECT count(*) FROM sqlite_schema) FROM pragma_application_id"
            )
            if tables and application != APPLICATION_ID:
                raise SpinragError(f"{path} belongs to another program; choose another folder")
            connection.execute(_SETUP).fetchall()  # it pauses at each statement that gives rows
            yield Manifest(connection)
    except apsw.BusyError:
        raise SpinragError(f"{path.parent} is busy: another mirror run is using it") from None
    except apsw.Error as error:
        raise SpinragError(f"cannot use {path}: {error}") from None


class Manifest:
    def __init__(self, connection: apsw.Connection) -> None:
        self._run = connection.execute

    @contextmanager
    def batch(self) -> Iterator[None]:
        self._run("BEGIN")
        yield
        self._run("COMMIT")

    def belongs_to(self, marks: set[str]) -> bool:
        """Whether it is new, or knows its owner by any of these. They then replace the old."""
        known = {mark for (mark,) in self._run("SELECT mark FROM owner")}
        if known and known.isdisjoint(marks):
            return False
        with self.batch():
            self._run("DELETE FROM owner")
            for mark in marks:
                self._run("INSERT INTO owner VALUES (?)", (mark,))
        return True

    def want(self, wanted: Wanted) -> None:
        self._run("INSERT INTO wanted VALUES (?, ?, ?)", wanted)

    def wanted(self) -> Iterator[Wanted]:
        """Backwards, so that https comes before http, and lower case before upper."""
        return map(Wanted._make, self._run("SELECT * FROM wanted ORDER BY url DESC"))

    def add_redirect(self, url: str, target: str) -> None:
        self._run("INSERT INTO redirects VALUES (?, ?)", (url, target))

    def redirect(self, url: str) -> str | None:
        return self._text("SELECT target FROM redirects WHERE url = ?", url)

    def is_taken(self, key: str) -> bool:
        sql = "SELECT key FROM files WHERE key = ?1 UNION SELECT key FROM folders WHERE key = ?1"
        return self._text(sql, key) is not None

    def folder(self, url: str) -> str | None:
        return self._text("SELECT path FROM folders WHERE url = ?", url)

    def add_folder(self, url: str, path: str, key: str) -> None:
        self._run("INSERT INTO folders VALUES (?, ?, ?)", (url, path, key))

    def drop_empty_folders(self) -> list[str]:
        """Their paths, the deepest first."""
        rows = self._run(
            """DELETE FROM folders WHERE NOT EXISTS (
                   SELECT 1 FROM files WHERE key > folders.key || '/' AND key < folders.key || '0')
               RETURNING path"""
        )
        return sorted((path for (path,) in rows), reverse=True)

    def file(self, url: str) -> File | None:
        rows = self._run(f"SELECT {_FILE} FROM files WHERE url = ?", (url,)).fetchall()
        return File._make(rows[0]) if rows else None

    def add_file(self, url: str, path: str, key: str, suffix: str) -> None:
        sql = "INSERT INTO files (url, path, key, suffix) VALUES (?, ?, ?, ?)"
        self._run(sql, (url, path, key, suffix))

    def save(self, file: File) -> None:
        sql = "UPDATE files SET (digest, former, stamp, source) = (?, ?, ?, ?) WHERE url = ?"
        self._run(sql, (file.digest, file.former, file.stamp, file.source, file.url))

    def drop_file(self, url: str) -> None:
        self._run("DELETE FROM files WHERE url = ?", (url,))

    def unwanted(self) -> Iterator[File]:
        """The caller may drop them meanwhile."""
        sql = f"""SELECT {_FILE} FROM files WHERE url > ? AND url NOT IN (SELECT url FROM wanted)
                  ORDER BY url LIMIT {PAGE_ROWS}"""
        rows: list[Row] = [("",)]
        while rows := self._run(sql, rows[-1][:1]).fetchall():
            yield from map(File._make, rows)

    def _text(self, sql: str, parameter: str) -> str | None:
        rows: list[Row] = self._run(sql, (parameter,)).fetchall()
        return rows[0][0] if rows else None
