"""One account keeps a store current, and another reads it."""

import os
import shutil
import threading

import pytest

import spinrag
from spinrag.store import settings
from spinrag.store.db.sqlite.session import log_files
from tests.store.accounts import NOBODY, OWNER, needs_root
from tests.support.servers.http import page

pytestmark = [pytest.mark.sqlite, needs_root]

NUMBER = "SELECT value FROM settings WHERE name = 'number'"
POOL = "pool = folder.kept_open(); pool.__enter__()"


def store_number(folder, number):
    with folder.create() as db:
        settings.put(db, "number", number)


def remove_log(folder):
    for file in log_files(folder.store):
        file.unlink()


@pytest.mark.parametrize("has_log", [True, False])
def test_a_pooled_reader_sees_each_update_and_whether_a_crawl_runs(folder, become, has_log):
    store_number(folder, 1)
    assert log_files(folder.store)[0].stat().st_size == 0
    if not has_log:
        remove_log(folder)
    reader = become(NOBODY)
    reader.run(POOL)
    assert reader.ask(f"borrowed({NUMBER!r})") == "1"
    store_number(folder, 2)
    assert reader.ask(f"borrowed({NUMBER!r})") == "2"
    with folder.open() as db, folder.lock("crawl"):
        settings.put(db, "number", 3)
        assert reader.ask(f"borrowed({NUMBER!r}), collection.status().running") == ["3", True]
    assert reader.ask("collection.status().running") is False
    refusal = reader.run("folder.open().run('DELETE FROM settings')")
    assert "Run the command as the collection's owner" in refusal
    assert "may not write" in reader.run("folder.lock('crawl').__enter__()")


def test_a_reader_never_sees_half_of_a_transaction(folder, become):
    with folder.create() as db:
        db.with_values("INSERT INTO settings {values}", [(str(n), "0" * 500) for n in range(200)])
    reader = become(NOBODY)
    reader.run(POOL)

    def write():
        for number in range(1, 41):
            with folder.open() as db:
                db.run("UPDATE settings SET value = ?", f"{number:0500}")
                if number % 2:
                    db.run("PRAGMA wal_checkpoint(TRUNCATE)")

    writer = threading.Thread(target=write)
    writer.start()
    spread = "SELECT max(value) - min(value) FROM settings"
    while writer.is_alive():
        assert reader.ask(f"borrowed({spread!r})") == 0
    assert reader.ask("borrowed('SELECT min(value) + 0 FROM settings')") == 40


def test_a_snapshot_without_locks_fails_when_a_writer_changes_the_file(folder, become):
    store_number(folder, 1)
    remove_log(folder)
    os.utime(folder.store, (0, 0))
    reader = become(NOBODY)
    reader.run("db = folder.open(); snapshot = db.snapshot(); snapshot.__enter__()")
    assert reader.ask(f"db.value({NUMBER!r})") == "1"
    store_number(folder, 2)
    assert "while it was being read" in reader.ask(f"db.value({NUMBER!r})")
    assert "while it was being read" in reader.ask(f"list(db.stream({NUMBER!r}, 1))")
    reader.run("snapshot.__exit__(None, None, None)")
    assert reader.ask(f"db.value({NUMBER!r})") == "2"


def test_a_copy_with_a_log_but_without_its_index_is_read_whole(folder, become):
    copy = folder.path.with_name("copy")
    with folder.create() as db:
        settings.put(db, "number", 7)
        shutil.copytree(folder.path, copy, ignore=shutil.ignore_patterns("*-shm"))
    copy.chmod(0o777)
    before = {file: file.read_bytes() for file in copy.iterdir()}
    reader = become(NOBODY)
    assert (
        reader.run(
            f"with CollectionLocation({str(copy)!r}).open() as db: answer = db.value({NUMBER!r})"
        )
        == "7"
    )
    assert {file: file.read_bytes() for file in copy.iterdir()} == before


@pytest.mark.parametrize(
    ("account", "group", "store_mode"),
    [(0, OWNER, 0o644), (NOBODY, OWNER, 0o644), (NOBODY, OWNER, 0o664), (NOBODY, 4242, 0o664)],
    ids=["root", "may write the folder", "may write the store", "in a group without the owner"],
)
def test_no_visitor_locks_the_owner_out(folder, become, account, group, store_mode):
    store_number(folder, 1)
    remove_log(folder)
    for path, mode in ((folder.path, 0o775), (folder.store, store_mode)):
        os.chown(path, OWNER, group)
        path.chmod(mode)
    take_locks = "with folder.lock('crawl'), folder.lock('index'): "
    visitor = become(account, group)
    assert visitor.ask(f"borrowed({NUMBER!r}), collection.status().running") == ["1", False]
    assert visitor.run(take_locks + "pass") is None
    write = "answer = folder.open().count_changed(\"UPDATE settings SET value = '2'\")"
    assert become(OWNER).run(take_locks + write) == 1


def test_an_account_that_may_only_read_can_verify(folder, become, serve):
    site = serve({"/": page("silk")})
    spinrag.Collection(folder.path, database="").crawl(site.url, delay=0, archive=True)
    reader, found = become(NOBODY), "[damage.part for damage in collection.verify().damage]"
    assert reader.ask(found) == []
    os.truncate(next(folder.archive.glob("*.warc.gz")), 500)
    assert reader.ask(found) == ["archive"]
