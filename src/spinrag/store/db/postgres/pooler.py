"""Detecting a connection pooler that moves a client from one server connection to another.

The store needs a session of its own: its schema, its locks and its temporary tables all belong to
one. PgBouncer gives it that in session mode, but not in transaction or statement mode.
"""

from collections.abc import Callable

import psycopg

from spinrag.store.db.database import Row

Connection = psycopg.Connection[Row]

# An idle pool is detected in the first round. A busy one could look like two sessions by
# chance, but not for this many rounds.
PROBE_ROUNDS = 8


def has_own_session(connection: Connection, connect_again: Callable[[], Connection]) -> bool:
    """Return whether all statements on `connection` reach one server process, and nobody else's do.

    The test only reads. It leaves no setting and no lock on a connection that others may inherit.
    """
    own = _server_process(connection)
    if own == connection.info.backend_pid:  # a pooler makes up the id that it gives at login
        return True
    # One client alone cannot tell, because a quiet pool gives it the same connection every time.
    # Such a pool gives that connection to a second client too. Asking twice in a row catches a
    # pool that hands out two connections in turn.
    with connect_again() as second:
        other = _server_process(second)
        turns = [(connection, own), (connection, own), (second, other)] * PROBE_ROUNDS
        return other != own and all(_server_process(client) == pid for client, pid in turns)


def _server_process(connection: Connection) -> int:
    [(pid,)] = connection.execute("SELECT pg_backend_pid()")
    return int(pid)
