"""Tests damage to single rows, to the archive and to the index, on both stores."""

import io
import os
import threading
from pathlib import Path

import pytest
import zstandard

import spinrag
from spinrag.store import compression
from tests.maintenance.verify.damage import files_of, overwrite, run_sql
from tests.support.servers.http import Gate
from tests.support.sites.changing import article


@pytest.fixture
def warc(site, collection):
    [path] = collection.path.glob("archive/*.warc.gz")
    return path


@pytest.fixture
def sql(collection, database):
    return lambda *statement: run_sql(collection, database, *statement)


@pytest.fixture
def recovers(site, collection, holdings):
    whole = holdings(collection)

    def check(part):
        before = files_of(collection.path)
        found = collection.verify()
        assert (found.ok, {damage.part for damage in found.damage}) == (False, {part})
        assert files_of(collection.path) == before
        repaired = collection.verify(repair=True)
        assert collection.verify().damage == ()
        collection.recrawl()
        assert (collection.verify().damage, holdings(collection)) == ((), whole)
        return repaired

    return check


def test_packed_values_have_a_checksum():
    for blob in compression.compress_all([b"one", b"two"]):
        assert zstandard.get_frame_parameters(blob).has_checksum
        with pytest.raises(spinrag.SpinragError, match="spinrag verify"):
            compression.decompress(blob.replace(b"o", b"x"))


def test_a_whole_collection_passes_and_a_repair_leaves_it_alone(site, collection):
    before = files_of(collection.path)
    for result in (collection.verify(), collection.verify(repair=True)):
        assert (result.ok, result.damage, result.repaired) == (True, (), False)
    assert files_of(collection.path) == before


def test_a_running_crawl_is_no_damage_and_is_not_repaired_under_its_feet(site, collection):
    site.routes["/new"] = article("new", links=["/slow"])
    gate = site.routes["/slow"] = Gate(article("slow"))
    crawl = threading.Thread(target=collection.crawl, args=[site / "new"])
    crawl.start()
    try:
        gate.wait_for_request()
        assert collection.verify().damage == ()
        with pytest.raises(spinrag.CollectionBusyError):
            collection.verify(repair=True)
    finally:
        gate.open()
        crawl.join()


def test_a_garbled_text_stops_every_export_before_it_writes(site, collection, sql, tmp_path):
    sql("UPDATE contents SET text = ? WHERE title = 'On /p3'", b"\x28\xb5\x2f\xfd garbled")
    for format in ("jsonl", "csv", "markdown", "chunks"):
        with pytest.raises(spinrag.SpinragError, match="spinrag verify"):
            collection.export_to(output := io.BytesIO(), format)
        assert output.getvalue() == b""
    with pytest.raises(spinrag.SpinragError, match="spinrag verify"):
        collection.export_to(tmp_path / "out", "markdown")
    with pytest.raises(spinrag.SpinragError, match="spinrag verify"):
        collection.copy(tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_repair_drops_a_garbled_delivery_and_keeps_the_others(site, collection, sql):
    sql("INSERT INTO outbox VALUES ('ab', 1, 'garbled'), ('ab', 2, 'cd')")
    assert collection.verify(repair=True).repaired
    with collection._location.open() as db:
        assert db.rows("SELECT finding FROM outbox") == [(2,)]


def test_a_page_that_differs_from_its_digest_is_fetched_in_full(site, sql, recovers):
    sql(
        "UPDATE contents SET source = ? WHERE title = 'On /p3'",
        *compression.compress_all([b"other"]),
    )
    assert recovers("store").queued == 1
    assert ["if-none-match" in r.headers for r in site.requests_for("/p3")] == [False]
    assert not site.requests_for("/p2")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("statement", "part"),
    [
        ("UPDATE visits SET links = (SELECT text FROM contents WHERE title = 'On /p1')", "store"),
        pytest.param(
            "UPDATE urls SET flag = 'garbled' WHERE url LIKE '%/p3'",
            "store",
            marks=pytest.mark.sqlite,
        ),
        ("DELETE FROM warcs", "store"),
        ("DELETE FROM tallies", "store"),
        ("DELETE FROM captures WHERE media_type = 'image/png'", "archive"),
        ("UPDATE captures SET start = start + 1 WHERE media_type = 'image/png'", "archive"),
    ],
)
def test_wrong_or_missing_rows_are_made_good(sql, recovers, statement, part):
    sql(statement)
    recovers(part)


@pytest.mark.parametrize(
    "share", [0.5, *(pytest.param(one, marks=pytest.mark.slow) for one in (0, 0.1, 0.9, 0.99))]
)
def test_a_warc_with_4_kb_zeroed_is_set_aside_and_made_good(warc, collection, recovers, share):
    size = warc.stat().st_size
    overwrite(warc, start := int(size * share), bytes(min(4096, size - start)))
    damaged = warc.read_bytes()
    with pytest.raises(spinrag.SpinragError, match=f"{warc.name}.*spinrag verify"):
        collection.export_to(output := io.BytesIO(), "wacz")
    assert output.getvalue() == b""
    [kept] = recovers("archive").set_aside
    assert Path(kept).read_bytes() == damaged


@pytest.mark.slow
@pytest.mark.parametrize("harm", [Path.unlink, lambda path: os.truncate(path, 9_000)])
def test_a_missing_or_shortened_warc_is_made_good(warc, recovers, harm):
    harm(warc)
    assert recovers("archive").queued


def test_a_revisit_in_another_file_is_archived_again_when_its_payload_is_lost(
    site, warc, collection, holdings
):
    site.routes["/later"] = site.routes["/p2"]
    collection.crawl(site / "later")
    whole = holdings(collection)
    warc.unlink()
    assert any("revisit" in damage.message for damage in collection.verify(repair=True).damage)
    collection.recrawl()
    assert (collection.verify().ok, holdings(collection)) == (True, whole)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["archive/index.cdxj", "index/meta.json"])
def test_a_damaged_index_is_written_again_without_a_request(collection, recovers, name):
    overwrite(collection.path / name, 100, bytes(50))
    assert recovers(name.partition("/")[0]).queued == 0


def test_a_mirror_of_a_damaged_archive_says_that_it_is_incomplete(warc, collection, tmp_path):
    overwrite(warc, warc.stat().st_size // 2, bytes(4096))
    with pytest.raises(spinrag.SpinragError, match="spinrag verify"):
        collection.mirror(tmp_path / "out")
    assert "incomplete" in (tmp_path / "out/index.html").read_text()
    with pytest.raises(spinrag.SpinragError, match="spinrag verify"):
        collection.copy(tmp_path / "copy")


def test_forget_deletes_the_files_that_were_set_aside(site, warc, collection):
    overwrite(warc, 0, bytes(100))
    [kept] = map(Path, collection.verify(repair=True).set_aside)
    assert "Would delete 1 damaged file" in collection.forget(site / "p1", dry_run=True).notes[-1]
    assert kept.exists()
    collection.forget(site / "p1")
    assert (kept.exists(), collection.verify().ok) == (False, True)
