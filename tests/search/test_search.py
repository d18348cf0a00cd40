"""Finding crawled pages again."""

import shutil

import pytest

from spinrag import UsageError
from tests.support.corpus import prose
from tests.support.servers.http import page

FILLER = "Some words that are about nothing much. "


@pytest.fixture
def index(serve, crawl):
    """Crawls pages, each named by its keyword."""

    def of(**pages: str):
        site = serve({"/": page("home", *pages)} | {f"/{n}": body for n, body in pages.items()})
        crawl(site.url)
        return site

    return of


def test_a_title_outranks_many_mentions_which_outrank_one(index, found):
    site = index(
        once=page("silk " + FILLER * 5, title="Webs"),
        often=page("silk " * 3 + FILLER * 5, title="Threads"),
        title=page("silk " + FILLER * 5, title="Silk"),
        never=page(FILLER),
    )
    assert found("SILK") == [site / "title", site / "often", site / "once"]


def test_pages_with_all_the_words_come_before_those_with_some(index, found):
    site = index(both=page("orb weaver"), one=page("sheet weaver"))
    assert found("orb weaver") == [site / "both", site / "one"]
    assert found("orb tarantula") == [site / "both"]
    assert found("tarantula") == []


def test_a_snippet_quotes_the_match_and_marks_it_by_characters(index, collection):
    index(a=page(FILLER * 30 + "Één café met Silk erin. " + FILLER * 30))
    [hit] = collection.search("silk").hits
    assert [hit.snippet[start:end] for start, end in hit.highlights] == ["Silk"]
    assert len(hit.snippet) < 300


def test_limit_and_offset_page_through_the_hits(index, collection, found):
    index(**{f"p{n}": page("silk " * n + prose(n)) for n in range(1, 6)})
    windows = [collection.search("silk", limit=2, offset=offset) for offset in (0, 2, 4, 6)]
    assert [hit.url for window in windows for hit in window.hits] == found("silk")
    assert {window.total for window in windows} == {5}
    none = collection.search("silk", limit=0)
    assert (none.total, none.hits) == (5, ())
    with pytest.raises(UsageError):
        collection.search("silk", limit=-1)


def test_no_query_is_a_syntax_error(index, found):
    site = index(a=page("silk"))
    for query in ('"silk', "silk AND", "(silk", "silk\x00", "silk \ud800", "silk " + "x" * 9999):
        assert found(query) == [site / "a"], repr(query)
    for query in ("", " ", "()", '""'):
        assert found(query) == [], repr(query)


def test_reindex_gives_the_same_hits_without_a_request(index, collection):
    site = index(a=page("silk silk"), b=page("silk thread"), copy=page("silk thread"))
    before = collection.search("silk").hits
    site.requests.clear()
    assert collection.reindex() == 3
    assert [hit.url for hit in collection.search("silk").hits] == [hit.url for hit in before]
    assert site.paths == []


def test_a_lost_index_comes_back_by_itself(index, collection, found):
    site = index(a=page("silk"))
    shutil.rmtree(collection.path / "index")
    assert found("silk") == [site / "a"]


def test_reindex_mends_a_damaged_index(index, collection, found):
    site = index(a=page("silk"))
    (collection.path / "index" / "meta.json").write_text("{")
    collection.reindex()
    assert found("silk") == [site / "a"]


@pytest.mark.sqlite
def test_a_collection_that_is_kept_open_follows_a_folder_that_is_crawled_anew(
    index, collection, found
):
    with collection.kept_open():
        site = index(a=page("silk"))
        assert found("silk") == found("silk") == [site / "a"]
        shutil.rmtree(collection.path)
        site = index(b=page("thread"), c=page("silk"))
        assert found("silk") == [site / "c"]


def test_a_very_long_page_has_its_words_marked_too(index, collection):
    index(a=page(f"<p>{FILLER}" * 2000 + "<p>\u201cEen CAF\u00c9\u201d in \u6771\u4eac"))
    for query, word in (("cafe", "CAF\u00c9"), ("\u6771\u4eac", "\u6771\u4eac")):
        [hit] = collection.search(query).hits
        assert [hit.snippet[start:end] for start, end in hit.highlights] == [word]
