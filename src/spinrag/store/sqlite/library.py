"""Connecting, if the SQLite that this Python was built with can do what we ask of it."""

import sqlite3
from contextlib import closing
from functools import cache
from pathlib import Path

from spinrag.model.errors import SpinragError

OLDEST = (3, 35, 5)  # 3.35 brought RETURNING and MATERIALIZED, and its patches mended them
CACHED_STATEMENTS = 200  # a commit has some 30, each in several sizes


def connect(path: Path, wait: float, query: str = "") -> sqlite3.Connection:
    """It begins no transaction by itself. `query` holds the parameters of a URI."""
    if fault := _fault():
        raise SpinragError(
            f"this Python has SQLite {sqlite3.sqlite_version}, {fault}:"
            " use another Python, such as one from uv or conda"
        )
    return sqlite3.connect(
        f"{path.absolute().as_uri()}?{query}",
        timeout=wait,
        uri=True,
        isolation_level=None,
        check_same_thread=False,
        cached_statements=CACHED_STATEMENTS,
    )


@cache
def _fault() -> str:
    if sqlite3.sqlite_version_info < OLDEST:
        return f"and spinrag needs {'.'.join(map(str, OLDEST))} or later"
    with closing(sqlite3.connect(":memory:")) as db:
        try:
            db.execute("SELECT json_array()")
        except sqlite3.OperationalError:  # they were optional before 3.38
            return "built without the JSON functions that spinrag needs"
    return ""
