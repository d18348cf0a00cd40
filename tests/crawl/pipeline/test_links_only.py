"""Noting pages now, and indexing them later."""

import pytest

from tests.support.servers.http import page


@pytest.fixture
def site(serve):
    return serve(
        {"/": page("silk home", "/a", "/b"), "/a": page("silk a", "/c"), "/b": page("silk b")}
        | {"/c": page("silk c")}
    )


def test_links_are_mapped_and_no_text_is_stored(site, crawl, collection, records, found):
    crawl(site.url, links_only=True)
    pages = [records()[site / path] for path in ("", "a", "b", "c")]
    assert {(p.state, p.reason, p.text, p.digest) for p in pages} == {
        ("noted", "links-only", "", None)
    }
    assert [step.url for step in collection.why(site / "c").chain][-2] == site / "a"
    assert found("silk") == []
    site.requests.clear()
    crawl(site.url)
    assert site.pages == []


def test_index_reads_what_matches_and_then_the_rest(site, crawl, collection, found):
    crawl(site.url, links_only=True)
    site.requests.clear()
    collection.index("/[ab]$")
    assert (site.pages, sorted(found("silk"))) == (["/a", "/b"], [site / "a", site / "b"])
    assert collection.index().pages == 2
    assert (site.pages, len(found("silk"))) == (["/", "/a", "/b", "/c"], 4)


def test_index_leaves_the_rest_of_an_unfinished_crawl_to_crawl(site, crawl, collection, found):
    crawl(site.url, links_only=True, max_pages=1)
    collection.index()
    assert found("silk") == [site.url]
    assert crawl().pages == 1  # under the limit that it remembers
    crawl(max_pages=None)
    assert len(found("silk")) == 4


def test_a_recrawl_keeps_the_indexed_current_and_the_noted_unread(
    site, crawl, collection, recrawl, found, fate
):
    crawl(site.url, links_only=True)
    collection.index("/a$")
    site.routes |= {"/a": page("thread", "/c"), "/b": page("thread", "/d"), "/d": page("thread")}
    assert recrawl() == {site / "a": "changed", site / "b": "changed", site / "d": "added"}
    assert (found("thread"), fate(site / "d")) == ([site / "a"], "noted links-only")


def test_ftp_files_are_noted_without_a_download(any_ftp, crawl, collection, found, fate):
    server = any_ftp({"pub/a.txt": "silk", "pub/b.zip": "PK"})
    crawl(server.url, links_only=True)
    assert "RETR /pub" not in server.log
    assert (fate(server / "pub/a.txt"), found("pub OR zip")) == ("noted links-only", [])
    collection.index()
    assert found("silk") == [server / "pub/a.txt"]
    assert found("name:b.zip") == [server / "pub/b.zip"]


def test_gopher_texts_are_noted_without_a_download(serve_gopher, crawl, collection, found):
    hole = serve_gopher({"": ["1More\t/m"], "/m": ["0Text\t/a", "9Loom\t/b"], "/a": "silk"})
    crawl(hole.url, links_only=True)
    assert hole.items == ["", "/m"]
    collection.index()
    assert found("silk") == [hole / "0/a"]
    assert hole / "9/b" in found("loom")
