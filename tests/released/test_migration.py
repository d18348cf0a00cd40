"""A collection of an older format is upgraded when it is opened, all or nothing."""

import json
import signal
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

import spinrag
from spinrag.store import settings
from spinrag.store.db.database import FORMAT
from spinrag.store.db.postgres import migration as postgres_migration
from spinrag.store.db.postgres.connection import Postgres
from spinrag.store.db.postgres.dsn import Dsn
from spinrag.store.db.sqlite import migration as sqlite_migration
from spinrag.store.db.sqlite.connection import Sqlite
from spinrag.store.location import CollectionLocation
from tests.released import postgresql_sample
from tests.released.sample import FILLINGS, HOME
from tests.released.stores import SAMPLED_FORMATS, Store, load
from tests.support.servers.http import PATIENCE_SECONDS, page, wait_until

slow = pytest.mark.slow


@pytest.fixture
def old(either_database, tmp_path):
    return load(1, tmp_path / "old", either_database())


@pytest.fixture
def start_paused():
    """`start_paused(store, text)` is a process that has got as far as a statement with `text`."""
    with ExitStack() as started:

        def start(store, text):
            program = Path(__file__).with_name("paused_open.py")
            pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
            command = [sys.executable, program, store.path, store.database, text]
            process = started.enter_context(subprocess.Popen(command, text=True, **pipes))
            started.callback(process.kill)
            assert process.stdout.readline() == "paused\n", process.stderr.read()
            return process

        yield start


def resume(process):
    process.stdin.write("\n")
    process.stdin.flush()


def notices(caplog):
    return [record.message for record in caplog.records if record.name == "spinrag"]


@pytest.mark.parametrize("version", SAMPLED_FORMATS)
def test_a_migrated_schema_is_that_of_a_new_collection(version, either_database, tmp_path):
    """So schema.sql cannot change without the same change in a migration."""
    old = load(version, tmp_path / "old", either_database())
    new = Store(tmp_path / "new", either_database())
    old.collection.status()
    CollectionLocation(new.path, new.database).create().close()
    assert old.schema() == new.schema()
    assert old.format() == new.format() == FORMAT


def test_the_user_is_told_of_the_upgrade_once(old, caplog):
    old.collection.status()
    old.collection.status()
    [notice] = notices(caplog)
    assert notice.startswith("Upgrading the collection ")
    assert f"from format 1 to format {FORMAT}." in notice
    assert "\n" not in notice


def test_a_crawl_upgrades_the_collection_too(old, serve):
    site = serve({"/": page("The orbweaver.")})
    old.collection.crawl(site.url, delay=0, max_pages=1)
    assert old.format() == FORMAT


def test_pages_are_found_and_export_cursors_stay_valid(old):
    before = old.rows()["revisions"]
    assert [hit.url for hit in old.collection.search("ballooning").hits] == [HOME + "notes.txt"]
    assert old.rows()["revisions"] == before
    assert list(old.collection.export(since=old.expected["export"][HOME]["cursor"])) == []


def test_the_next_run_is_told_to_filter_the_stored_pages_again(old):
    with CollectionLocation(old.path, old.database).open() as db:
        assert settings.get(db, "must_refilter") is True


def test_the_robots_header_is_unknown_only_where_a_directive_may_have_been_missed(old):
    def current(column, path):
        return f"(SELECT {column} FROM urls WHERE url = '{HOME}{path}')"

    def set_meta(path, directive):
        meta = json.dumps([["robots", directive]])
        old.sql(f"UPDATE contents SET meta = '{meta}' WHERE digest = {current('content', path)}")

    old.sql(f"UPDATE visits SET snippet_limit = 0 WHERE id = {current('visit', 'silk')}")
    old.sql(f"UPDATE visits SET noarchive = TRUE WHERE url = {current('id', 'notes.txt')}")
    set_meta("nl", "Unavailable_AFTER: 2030-01-01")
    set_meta("new", "unavailable-after is no directive")
    old.sql(f"UPDATE urls SET reason = 'nofollow' WHERE id = {current('id', 'later/1')}")
    # This marks only visits that are not the current one of their URL.
    assert old.sql(
        """UPDATE visits SET snippet_limit = 5
           WHERE id NOT IN (SELECT visit FROM urls WHERE visit IS NOT NULL) RETURNING id"""
    )
    old.collection.status()
    marked = old.sql(
        """SELECT urls.url, robots_header, visits.id = urls.visit
           FROM visits JOIN urls ON urls.id = visits.url WHERE robots_header != ''"""
    )
    paths = ("later/0", "nl", "notes.txt", "silk")
    assert sorted(marked) == [(HOME + path, "?", True) for path in paths]


def test_subjects_and_flags_are_filled_in_from_the_details_of_format_1(old):
    failure = "read as served, since rendering failed: it took too long"
    cases = {
        "later/1": ("skipped", "trap", "a.test/cal/* gave nothing new", "a.test/cal/*", ""),
        "silk": ("indexed", "", "scripts seem to make its text, and so on", "", "needs-scripts"),
        "nl": ("indexed", "", "rendered in a browser; a remark", "", "rendered"),
        "new": ("indexed", "", f"{failure}; a remark", "it took too long", "render-failed"),
        "notes.txt": ("indexed", "", "the archive held only its start", "", "truncated"),
    }
    expected = {HOME + "moved": (HOME + "silk", "")}  # the sample has this redirect
    for path, (state, reason, detail, subject, flag) in cases.items():
        old.sql(
            f"""UPDATE urls SET state = '{state}', reason = '{reason}', detail = '{detail}'
                WHERE url = '{HOME}{path}'"""
        )
        expected[HOME + path] = (subject, flag)
    [trap] = old.collection.status().traps
    assert (trap.pattern, trap.evidence) == ("a.test/cal/*", "gave nothing new")
    rows = old.sql("SELECT url, subject, flag FROM urls WHERE subject != '' OR flag != ''")
    assert {url: (subject, flag) for url, subject, flag in rows} == expected


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("collection", "DROP INDEX"),
        pytest.param("strategies", "COMMIT", marks=slow),
        pytest.param("collection", "COMMIT", marks=slow),
        pytest.param("strategies", "DROP INDEX", marks=slow),
        *(
            pytest.param(name, text, marks=slow)
            for name in FILLINGS
            for text in ("ALTER TABLE", "CREATE TABLE", "UPDATE visits", "must_refilter")
        ),
    ],
)
@pytest.mark.slow
def test_a_killed_migration_changes_nothing_and_the_next_open_does_it_all(
    name, text, either_database, start_paused, tmp_path
):
    old = load(1, tmp_path, either_database(), name)
    before = old.state()
    process = start_paused(old, text)
    process.kill()
    assert process.wait() == -signal.SIGKILL
    assert old.state() == before
    old.assert_whole()
    assert old.format() == FORMAT


def test_sqlite_recovers_from_a_kill_with_the_log_as_it_was_left(start_paused, tmp_path):
    old = load(1, tmp_path)
    process = start_paused(old, "COMMIT")
    process.kill()
    process.wait()
    assert (old.path / "store.sqlite-wal").stat().st_size
    old.assert_whole()
    assert old.sql("PRAGMA integrity_check") == [("ok",)]


@slow
def test_postgresql_recovers_from_a_kill_in_the_middle_of_a_statement(
    new_schema, start_paused, tmp_path
):
    old = load(1, tmp_path, new_schema())
    with postgresql_sample.connect(old.database) as reader, reader.transaction():
        reader.execute("SELECT 1 FROM checks")
        resume(process := start_paused(old, "ALTER TABLE checks"))
        wait_until(lambda: old.sql("SELECT 1 FROM pg_locks WHERE NOT granted"))
        process.kill()
        process.wait()
    old.assert_whole()
    assert old.format() == FORMAT


@pytest.mark.slow
def test_of_two_processes_that_open_at_once_one_migrates_and_the_other_waits(old, start_paused):
    second = start_paused(old, "BEGIN")  # it has seen the old format
    first = start_paused(old, "UPDATE visits")
    resume(second)
    with pytest.raises(subprocess.TimeoutExpired):
        second.wait(1.2)
    resume(first)
    told = [process.communicate(timeout=PATIENCE_SECONDS)[1] for process in (first, second)]
    assert (first.returncode, second.returncode) == (0, 0), told
    assert [text.count("Upgrading") for text in told] == [1, 0]
    old.assert_whole()


def test_a_crawl_of_the_new_release_is_not_taken_for_an_old_one(old, start_paused):
    late = start_paused(old, "BEGIN")
    folder = CollectionLocation(old.path, old.database)
    with folder.open(), folder.lock("crawl"):
        assert late.communicate("\n", timeout=PATIENCE_SECONDS) == ("", "")
    assert late.returncode == 0


def test_nothing_is_migrated_under_a_crawl_of_the_older_release(old, caplog):
    before = old.state()
    with ExitStack() as crawl:
        if old.database:
            db = crawl.enter_context(Postgres(Dsn.parse(old.database), old.path))
            with db.locks.start_crawl(crawl) as is_first:
                assert is_first
        else:
            crawl.enter_context(CollectionLocation(old.path).lock("crawl"))
        for command in (old.collection.status, old.collection.crawl):
            with pytest.raises(spinrag.CollectionBusyError, match=r"older release .* still crawl"):
                command()
        assert old.state() == before
        assert not notices(caplog)
    old.collection.status()
    assert old.format() == FORMAT


def test_the_wait_for_a_program_that_keeps_the_store_locked_ends(old, monkeypatch):
    monkeypatch.setattr(sqlite_migration, "WAIT_SECONDS", 1)
    monkeypatch.setattr(postgres_migration, "LOCK_MILLISECONDS", 50)
    before = old.state()
    with ExitStack() as held:
        if old.database:
            reader = held.enter_context(postgresql_sample.connect(old.database))
            reader.execute("BEGIN; SELECT 1 FROM checks")
        else:
            held.enter_context(held.enter_context(Sqlite(old.path / "store.sqlite")).transaction())
        with pytest.raises(spinrag.CollectionBusyError, match="kept it locked for too long"):
            old.collection.status()
    assert old.state() == before


def test_the_state_of_ascend_and_forms_moves_to_its_hosts(either_database, tmp_path):
    old = load(1, tmp_path / "old", either_database(), "strategies")
    words = json.dumps([7, [["a.org", "one two"], ["b.org", "three"], ["a.org", "four"]]])
    old.sql(
        f"""INSERT INTO strategies VALUES ('ascent', 'a.org:81/x/', ''), ('ascent', '[::1]/', ''),
                ('ascent', '10.0.0.1/', ''), ('forms', 'words/7', '{words}')"""
    )
    old.collection.status()
    moved = {
        (host, key): text for host, _, key, text in old.sql("SELECT * FROM extension_host_state")
    }
    assert moved.keys() >= {
        ("a.org", "a.org:81/x/"),
        ("[::1]", "[::1]/"),
        ("10.0.0.1", "10.0.0.1/"),
    }
    assert json.loads(moved["a.org", "words/7"]) == [7, ["one two", "four"]]
    parts = {key.partition("/")[0] for host, key in moved if host == "127.0.0.79"}
    assert parts == {"form", "work", "shape", "words", "asked", "met"}
