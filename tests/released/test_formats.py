"""What any release stored opens whole."""

import shutil
from contextlib import closing

import pytest

import spinrag
from spinrag.store.db.database import FORMAT
from tests.maintenance.verify.damage import pages_of, zero_page
from tests.released.sample import FILLINGS, HOME, SAMPLES, answers, library, unpack
from tests.released.stores import SAMPLED_FORMATS, as_far_as, load


@pytest.fixture(params=SAMPLED_FORMATS)
def sample(request, tmp_path):
    return unpack(SAMPLES / f"format-{request.param}.tar.xz", tmp_path / "sample")


def test_every_earlier_format_has_a_sample():
    """The current format gets its own when it is released."""
    assert set(range(1, FORMAT)) <= set(SAMPLED_FORMATS)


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


@pytest.mark.slow
def test_it_gives_them_from_postgresql(sample, new_schema, tmp_path):
    collection, expected = sample
    collection.copy(database := new_schema())
    assert as_far_as(expected, answers(spinrag.Collection(collection.path, database=database))) == (
        expected
    )


@pytest.mark.parametrize("name", FILLINGS)
@pytest.mark.parametrize("format", SAMPLED_FORMATS)
def test_it_gives_them_from_the_schema_that_its_release_made_in_postgresql(
    format, name, new_schema, tmp_path
):
    store = load(format, tmp_path, new_schema(), name)
    assert store.format() == format
    store.assert_whole()


@pytest.mark.parametrize("format", SAMPLED_FORMATS)
def test_its_crawl_goes_on_where_it_stopped(format, either_database, sample_site, tmp_path):
    collection = load(format, tmp_path, either_database()).collection
    assert collection.crawl(max_pages=None).ending == "finished"
    assert sample_site.pages == ["/later/1", "/later/2"]
    assert [hit.url for hit in collection.search("tick").hits] == [HOME + "later/2"]
    assert collection.show(HOME + "later/2").versions


@pytest.mark.parametrize("format", SAMPLED_FORMATS)
@pytest.mark.slow
def test_its_strategies_go_on_from_what_they_had_learnt(format, sample_port, tmp_path):
    collection, expected = unpack(SAMPLES / f"format-{format}.tar.xz", tmp_path, "strategies")
    assert as_far_as(expected, answers(collection)) == expected
    with closing(library()):
        summary = collection.crawl(max_pages=None)
    assert summary.ending == "finished"
    assert summary.harvest.pages
    assert summary.status.forms[0].submissions > expected["forms"][0]["submissions"] > 0


@pytest.mark.parametrize("format", SAMPLED_FORMATS)
@pytest.mark.parametrize("name", FILLINGS)
def test_a_repair_of_its_damaged_index_keeps_every_row(format, name, tmp_path):
    whole, damaged = (load(format, tmp_path / part, name=name) for part in ("whole", "damaged"))
    whole.collection.status()
    zero_page(damaged, pages_of(damaged, "urls_cut", "leaf")[0])
    assert damaged.collection.verify(repair=True).repaired
    for table in ("urls", "hosts", "extension_state"):
        assert damaged.rows()[table] == whole.rows()[table]
