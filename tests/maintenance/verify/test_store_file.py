"""Tests that a repair and a plain recrawl restore everything after damage to store.sqlite."""

import io
import json
import os
import signal
import subprocess
import sys
from pathlib import Path
from random import Random

import pytest

import spinrag
from spinrag.cli.shared_options import collection_flag
from spinrag.store import backup
from spinrag.store.db.sqlite.connection import PAGE_BYTES
from spinrag.store.location import CollectionLocation
from tests.maintenance.verify.damage import copy_of, files_of, overwrite, pages_of, zero_page
from tests.web.client import Client, announced

pytestmark = pytest.mark.sqlite


@pytest.fixture
def collection(original, tmp_path):
    return copy_of(original, tmp_path / "collection")


@pytest.fixture
def recovers(collection, whole, holdings):
    def check():
        store = (collection.path / "store.sqlite").read_bytes()
        found = collection.verify()
        assert (found.ok, found.damage[0].part) == (False, "store")
        repaired = collection.verify(repair=True)
        assert (repaired.ok, repaired.repaired) == (True, True)
        assert Path(repaired.set_aside[0]).read_bytes() == store
        assert collection.verify().damage == ()
        collection.recrawl()
        assert collection.verify().damage == ()
        assert holdings(collection) == whole
        return repaired

    return check


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


@pytest.mark.parametrize(
    ("name", "type"),
    [
        ("urls", "leaf"),
        slow("visits", "leaf"),
        slow("contents", "overflow"),
        slow("captures", "leaf"),
        slow("warcs", "leaf"),
        slow("seeds", "leaf"),
    ],
)
def test_a_zeroed_page_of_rows_is_made_good_by_a_recrawl(collection, recovers, name, type):
    zero_page(collection, pages_of(collection, name, type)[0])
    recovers()


@pytest.mark.parametrize(
    ("name", "type"),
    [
        ("sqlite_schema", "internal"),  # which also has the header of the file
        slow("sqlite_schema", "leaf"),
        slow("urls", "internal"),
        slow("sqlite_autoindex_urls_1", "leaf"),
    ],
)
def test_a_zeroed_page_without_rows_costs_no_request(collection, recovers, name, type):
    zero_page(collection, pages_of(collection, name, type)[0])
    assert recovers().queued == 0


@pytest.mark.slow
@pytest.mark.parametrize("share", [0, 0.6])
def test_a_truncated_store_is_made_good_by_a_recrawl(collection, recovers, share):
    store = collection.path / "store.sqlite"
    os.truncate(store, int(store.stat().st_size * share))
    recovers()


@pytest.mark.slow
def test_a_garbled_half_of_a_page_stops_exports_and_reindex_harms_nothing(collection, recovers):
    start = pages_of(collection, "urls", "leaf")[0] * PAGE_BYTES - 4096
    overwrite(collection.path / "store.sqlite", start, Random(1).randbytes(4096))
    for command in (collection.reindex, lambda: collection.export_to(io.BytesIO())):
        with pytest.raises(spinrag.SpinragError, match="spinrag verify"):
            command()
    recovers()


def test_rows_that_sqlite_reads_as_nulls_are_reported_as_damage(collection):
    end = pages_of(collection, "recrawls", "leaf")[0] * PAGE_BYTES
    overwrite(collection.path / "store.sqlite", end - 4096, bytes(4096))
    with pytest.raises(spinrag.SpinragError, match="spinrag verify"):
        collection.changes()


def test_the_command_says_what_is_damaged_and_changes_nothing(collection, cli):
    zero_page(collection, pages_of(collection, "visits", "leaf")[0])
    before = files_of(collection.path)
    result = cli("verify", "-C", collection.path)
    assert (result.returncode, "store" in result.stdout) == (1, True)
    assert f"`spinrag verify --repair{collection_flag(str(collection.path))}`" in result.stderr
    assert files_of(collection.path) == before
    repaired = cli("verify", "--repair", "--json")
    assert (repaired.returncode, json.loads(repaired.stdout)["queued"] > 0) == (0, True)
    assert collection.search("silk").total == 63  # no page has lost its text with its visit


@pytest.mark.slow
def test_a_forgotten_page_stays_forgotten_when_its_row_is_lost(collection, fate):
    [url] = collection.forget("http://127.*/p3").urls
    zero_page(collection, pages_of(collection, "urls", "leaf")[0])
    collection.verify(repair=True)
    collection.recrawl()
    assert fate(url) == "gone forgotten"


@pytest.mark.slow
def test_without_a_backup_the_seeds_are_made_again_and_the_user_is_told(collection):
    (collection.path / "settings-backup.json").unlink()
    for number in [
        *pages_of(collection, "seeds", "leaf"),
        *pages_of(collection, "settings", "leaf"),
    ]:
        zero_page(collection, number)
    notes = " ".join(collection.verify(repair=True).notes)
    assert ("--delay" in notes, "--exclude" in notes, collection.verify().ok) == (True, True, True)


@pytest.mark.slow
def test_commits_that_are_only_in_the_write_ahead_log_are_kept(collection, tmp_path):
    leaf = pages_of(collection, "visits", "leaf")[0]
    with CollectionLocation(collection.path).open() as db:
        db.run("UPDATE contents SET title = 'Newest'")
        killed = copy_of(collection, tmp_path / "killed")
    zero_page(killed, leaf)
    killed.verify(repair=True)
    assert {record.title for record in killed.export()} == {"Newest"}


_KILLED_REPAIR = """
import os, signal, sys, spinrag
from spinrag.maintenance.verify import store_repair
step = getattr(store_repair, sys.argv[2])
def then_die(*arguments):
    step(*arguments)
    os.kill(os.getpid(), signal.SIGKILL)
setattr(store_repair, sys.argv[2], then_die)
spinrag.Collection(sys.argv[1]).verify(repair=True)
"""


@pytest.mark.slow
@pytest.mark.parametrize("step", ["_fill", "atomic_replace"])
def test_a_killed_repair_loses_nothing(collection, whole, holdings, step):
    zero_page(collection, pages_of(collection, "contents", "leaf")[0])
    killed = subprocess.run([sys.executable, "-c", _KILLED_REPAIR, collection.path, step])
    assert killed.returncode == -signal.SIGKILL
    collection.verify(repair=True)
    collection.recrawl()
    assert (collection.verify().ok, holdings(collection)) == (True, whole)
    assert len(list(collection.path.glob("damaged/*"))) == 1


@pytest.mark.slow
def test_a_running_server_picks_up_the_new_store(collection, cli):
    leaf = pages_of(collection, "contents", "leaf")[0]
    get = Client(announced(cli.start("serve", "--port", 0)))

    def total():
        return json.loads(get("/api/search?q=silk").text)["total"]

    before = total()
    zero_page(collection, leaf)
    collection.verify(repair=True)
    assert total() < before
    collection.recrawl()
    assert (total(), collection.verify().ok) == (before, True)


@pytest.mark.parametrize("harm", [lambda store: store.write_bytes(b""), Path.unlink])
def test_a_store_that_is_empty_or_missing_is_no_new_collection(harm, collection, whole, holdings):
    harm(collection.path / "store.sqlite")
    for command in (collection.status, collection.recrawl, lambda: collection.search("silk")):
        with pytest.raises(spinrag.SpinragError, match="spinrag verify"):
            command()
    assert not collection.verify().ok
    assert collection.verify(repair=True).repaired
    collection.recrawl()
    assert (collection.verify().damage, holdings(collection)) == ((), whole)


def test_a_copy_has_its_own_backup_of_the_settings(collection, tmp_path):
    collection.copy(tmp_path / "copy")
    assert backup.load(tmp_path / "copy").seeds == backup.load(collection.path).seeds != []
