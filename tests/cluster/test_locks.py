"""What happens to a command when PostgreSQL frees its lock, as it does at a restart."""

from contextlib import ExitStack

import psycopg
import pytest

import spinrag
from spinrag.store import settings


@pytest.fixture
def disconnect(postgresql):
    """`disconnect(db)` ends the connections that hold a lock on the collection of `db`."""

    def end_connections(db):
        holders = "FROM pg_locks WHERE locktype = 'advisory' AND (classid, objid) = (%s, 3)"
        with psycopg.connect(postgresql.url, autocommit=True) as admin:
            admin.execute(f"SELECT pg_terminate_backend(pid, 30000) {holders}", [db.locks._key])

    return end_connections


def test_a_command_that_has_lost_its_lock_commits_nothing_more(collection, disconnect):
    folder = collection._location
    with folder.create() as db:
        with folder.lock("crawl"):
            disconnect(db)
            with (
                pytest.raises(spinrag.SpinragError, match="Run this command again"),
                db.transaction(),
            ):
                settings.put(db, "late", True)
            with pytest.raises(spinrag.SpinragError, match="Run this command again"):
                folder.open()
        assert settings.get(db, "late") is None


def test_a_crawl_stops_if_another_command_took_the_collection_meanwhile(
    collection, disconnect, monkeypatch
):
    monkeypatch.setattr("spinrag.store.db.postgres.session.RETRY_SECONDS", 0)
    folder = collection._location
    with folder.create() as db, ExitStack() as held:
        with folder.start_crawl(db, held):
            pass
        disconnect(db)
        with folder.lock("crawl"), pytest.raises(spinrag.SpinragError, match="took the collection"):
            db.value("SELECT 1")


def test_an_idle_lock_outlasts_the_servers_timeout_for_idle_sessions(database, tmp_path):
    impatient = f"{database}&options=-cidle_session_timeout%3D60000"
    with spinrag.Collection(tmp_path, database=impatient)._location.create() as db:
        assert db.value("SHOW idle_session_timeout") == "0"
