"""The collection's folder: what it refuses, and sharing it with a running crawl."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from threading import Barrier

import apsw
import pytest

import spinrag
from spinrag.model.errors import DamagedStoreError
from spinrag.store.db.database import FORMAT
from spinrag.store.db.sqlite.connection import Sqlite
from tests.support.servers.http import Gate, page, wait_until


def contents_of(folder: Path) -> dict[Path, bytes]:
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


pytestmark = pytest.mark.sqlite


def test_a_collection_from_a_newer_version_is_refused_untouched(serve, crawl, collection):
    site = serve({"/": page("home")})
    crawl(site.url)
    with closing(apsw.Connection(str(collection.path / "store.sqlite"))) as db:
        db.execute("PRAGMA user_version = 999")
    before = contents_of(collection.path)
    for command in (
        lambda: crawl(site / "more"),
        lambda: collection.search("home"),
        lambda: collection.why(site.url),
        lambda: list(collection.export()),
        collection.status,
        collection.reindex,
    ):
        with pytest.raises(spinrag.SpinragError, match="newer spinrag"):
            command()
    assert contents_of(collection.path) == before


def test_the_database_of_another_program_is_refused_untouched(crawl, collection, dead_url):
    collection.path.mkdir()
    with closing(apsw.Connection(str(collection.path / "store.sqlite"))) as db:
        db.execute("CREATE TABLE recipes (name)")
    before = contents_of(collection.path)
    with pytest.raises(spinrag.SpinragError, match="another program"):
        crawl(dead_url)
    assert contents_of(collection.path) == before


def test_a_damaged_store_is_called_damaged(collection):
    collection.path.mkdir()
    (collection.path / "store.sqlite").write_text("not a database " * 100)
    with pytest.raises(DamagedStoreError, match=r"damaged.*spinrag verify --repair"):
        collection.status()


def test_stored_text_that_is_not_utf_8_is_called_damaged(serve, crawl, collection):
    crawl(serve({"/": page("home")}).url)
    with closing(apsw.Connection(str(collection.path / "store.sqlite"))) as db:
        db.execute("UPDATE seeds SET url = CAST(x'ff' AS TEXT)")
    with pytest.raises(DamagedStoreError, match="spinrag verify --repair"):
        collection.status()


@pytest.mark.slow
def test_a_busy_collection_refuses_a_second_crawl_and_can_be_searched(
    serve, cli, crawl, collection, found
):
    gate = Gate(page("silk late"))
    site = serve({"/": page("silk early", "/late"), "/late": gate})
    first = cli.start("crawl", site.url, "--delay", 0)
    gate.wait_for_request()

    wait_until(lambda: found("silk") == [site.url])
    assert json.loads(cli("status", "--json").stdout)["running"]
    with pytest.raises(spinrag.CollectionBusyError):
        crawl(site / "other")
    second = cli("crawl")
    assert (second.returncode, "busy" in second.stderr) == (1, True)

    gate.open()
    assert first.wait() == 0
    assert len(found("silk")) == 2
    assert (collection.status().running, collection.status().seeds) == (False, (site.url,))


def test_an_old_sqlite_is_named_with_the_version_that_is_needed(
    monkeypatch, crawl, collection, dead_url
):
    monkeypatch.setattr(apsw, "sqlite_lib_version", lambda: "3.51.2")
    with pytest.raises(spinrag.SpinragError, match=r"uses SQLite 3\.51\.2, .* needs 3\.51\.3"):
        crawl(dead_url)
    assert not (collection.path / "store.sqlite").exists()


@pytest.mark.sqlite
def test_a_new_store_can_be_opened_by_several_at_once(tmp_path):
    """A search may open the file in the moment in which a crawl creates it."""
    barrier = Barrier(4)

    def format_of(path):
        barrier.wait()
        with Sqlite(path) as db:
            return db.stored_format()

    with ThreadPoolExecutor(4) as threads:
        for number in range(30):
            assert set(threads.map(format_of, [tmp_path / f"{number}.sqlite"] * 4)) == {FORMAT}
