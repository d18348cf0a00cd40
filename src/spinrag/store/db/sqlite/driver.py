"""Connecting through apsw, whose wheels bundle a current SQLite.

Never open one of our files with the `sqlite3` module as well. That is a second copy of SQLite, and
two copies in one process release each other's POSIX locks.
"""

from pathlib import Path

import apsw

from spinrag.model.errors import SpinragError

OLDEST = (3, 51, 3)  # before it, a race between two writers could damage a write-ahead log
CACHED_STATEMENTS = 200  # a commit has some 30, each in several sizes


def connect(path: Path, wait: float, query: str = "") -> apsw.Connection:
    """Open the database at `path`, and create it if it is missing.

    A statement waits `wait` seconds for a lock. `query` holds the parameters of a SQLite URI.
    """
    _check_version()
    connection = apsw.Connection(
        f"{path.absolute().as_uri()}?{query}",
        flags=apsw.SQLITE_OPEN_READWRITE | apsw.SQLITE_OPEN_CREATE | apsw.SQLITE_OPEN_URI,
        statementcachesize=CACHED_STATEMENTS,
    )
    connection.set_busy_timeout(round(wait * 1000))
    return connection


def _check_version() -> None:
    """A distribution may build apsw against the system's SQLite, which can be of any age."""
    version = apsw.sqlite_lib_version()
    if tuple(map(int, version.split("."))) < OLDEST:
        raise SpinragError(
            f"the installed apsw uses SQLite {version}, which can damage a store that has two"
            f" writers, and spinrag needs {'.'.join(map(str, OLDEST))} or later. Install apsw"
            " from PyPI: pip install --upgrade --force-reinstall --only-binary apsw apsw"
        )
