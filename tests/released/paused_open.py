"""A program that opens a collection, and pauses before the first statement that holds some text.

Its arguments are the folder, the database and that text. It prints "paused", and goes on when a
line arrives on its standard input. Meanwhile a test can kill it, or start another process.
"""

import sys

from spinrag.store.db.postgres.session import PostgresSession
from spinrag.store.db.sqlite import connection
from spinrag.store.location import CollectionLocation


def main(path: str, database: str, text: str) -> None:
    owner, method = (PostgresSession, "execute_all") if database else (connection.Sqlite, "run")
    execute = getattr(owner, method)

    def pause_once(self, sql, *parameters):
        if text in (sql[0].sql if database else sql):
            setattr(owner, method, execute)
            print("paused", flush=True)
            sys.stdin.readline()
        return execute(self, sql, *parameters)

    setattr(owner, method, pause_once)
    connection.CACHE_KIB = 1  # so that uncommitted pages reach the disk, as in a large collection
    CollectionLocation(path, database).open().close()


if __name__ == "__main__":
    main(*sys.argv[1:])
