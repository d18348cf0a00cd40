"""What any release stored opens whole."""

import re
import shutil
import sqlite3
from contextlib import closing

import pytest

import spinrag
from spinrag.store.database import FORMAT
from tests.released.sample import HOME, SAMPLES, answers, library, site, unpack
from tests.server import page


@pytest.fixture(params=range(1, FORMAT + 1))
def sample(request, tmp_path):
    return unpack(SAMPLES / f"format-{request.param}.tar.xz", tmp_path / "sample")


def as_far_as(known, now):
    """`now`, without the keys that later releases have added."""
    if isinstance(known, dict) and isinstance(now, dict):
        return {key: as_far_as(known[key], now[key]) for key in known if key in now}
    if isinstance(known, list) and isinstance(now, list) and len(known) == len(now):
        return list(map(as_far_as, known, now))
    return now


def test_a_sample_gives_the_answers_that_it_gave_when_it_was_made(sample):
    collection, expected = sample
    assert {change["kind"] for change in expected["changes"].values()} == {
        *("added", "changed", "gone")
    }
    assert "web.png" in expected["mirror"]
    assert as_far_as(expected, answers(collection)) == expected


def test_it_gives_them_without_its_index(sample):
    collection, expected = sample
    shutil.rmtree(collection.path / "index")
    assert as_far_as(expected, answers(collection)) == expected


def test_it_gives_them_from_postgresql(sample, new_schema, tmp_path):
    collection, expected = sample
    collection.copy(database := new_schema())
    assert as_far_as(expected, answers(spinrag.Collection(collection.path, database=database))) == (
        expected
    )


def test_its_crawl_goes_on_where_it_stopped(sample):
    collection, _ = sample
    with closing(site()) as web:
        assert collection.crawl(max_pages=None).ending == "finished"
    assert web.pages == ["/later/1", "/later/2"]
    assert [hit.url for hit in collection.search("tick").hits] == [HOME + "later/2"]
    assert collection.show(HOME + "later/2").versions


@pytest.mark.parametrize("format", range(1, FORMAT + 1))
def test_its_strategies_go_on_from_what_they_had_learnt(format, tmp_path):
    collection, expected = unpack(SAMPLES / f"format-{format}.tar.xz", tmp_path, "strategies")
    assert as_far_as(expected, answers(collection)) == expected
    with closing(library()):
        summary = collection.crawl(max_pages=None)
    assert summary.ending == "finished"
    assert summary.harvest.pages
    assert summary.status.forms[0].submissions > expected["forms"][0]["submissions"] > 0


def test_its_schema_is_that_of_a_new_collection(sample, serve, tmp_path):
    """So the schema cannot change without a new format and a migration."""
    old, new = sample[0], spinrag.Collection(tmp_path / "new", database="")
    old.status()
    new.crawl(serve({"/": page("silk")}).url, delay=0)
    assert schema_of(old) == schema_of(new)


def schema_of(collection):
    with closing(sqlite3.connect(collection.path / "store.sqlite")) as db:
        parts = dict(db.execute("SELECT name, sql FROM sqlite_schema WHERE sql IS NOT NULL"))
        return {
            name: db.execute("SELECT * FROM pragma_table_xinfo(?)", [name]).fetchall()
            or " ".join(re.sub("--.*", "", sql).split())
            for name, sql in parts.items()
        }
