"""Crawling gophernicus and pygopherd."""

from contextlib import suppress

import pytest

from spinrag.model.errors import SpinragError
from tests.support.servers.gopher import real_hole
from tests.support.servers.http import wait_until

pytestmark = pytest.mark.slow

GOPHERMAP = """iWelcome to the burrow\tfake\t(NULL)\t0
1The library\t/library
1Closed stacks\t/private
0A lost letter\t/lost.txt
1A lost room\t/lost/
hA lost page\t/lost.html
IPortrait of a tarantula\t/tarantula.png
7Ask the oracle\t/oracle
hA page\t/page.html
hElsewhere\tURL:http://elsewhere.invalid/a?b=c
"""
ODD_NAMES = ["two words.txt", "c#.txt", "café.txt"]
FILES = {
    "gophermap": GOPHERMAP,
    "robots.txt": "User-agent: *\nDisallow: /private/\n",
    "library/dots.txt": "Ellipsis\n...and then\n.\nafterwards\n",
    "private/diary.txt": "secret",
    "tarantula.png": b"\x89PNG\r\n\x1a\n",
    "page.html": "<title>Orbs</title><p>A spiral of gossamer",
    **{f"library/{name}": f"peculiar {name}" for name in ODD_NAMES},
}


@pytest.fixture(params=["gophernicus", "pygopherd"])
def program(request):
    return request.param


def test_a_hole_is_crawled_and_searched(program, crawl, fate, found, records):
    with real_hole(program, FILES) as hole:
        crawl(hole.url)
    assert found("burrow") == [hole.url]
    assert found("gossamer") == [hole / "h/page.html"]
    assert found("tarantula type:image") == [hole / "I/tarantula.png"]
    assert len(found("peculiar")) == len(ODD_NAMES)
    assert records()[hole / "0/library/dots.txt"].text == "Ellipsis\n...and then\n.\nafterwards"
    assert {"two words.txt", "two words"} & {record.title for record in records().values()}
    for item in ("0/lost.txt", "1/lost/", "h/lost.html"):
        assert fate(hole / item) == "failed not-found"
    assert fate(hole / "1/private") == "skipped robots"
    assert fate(hole / "7/oracle") == "indexed interactive"
    assert fate("http://elsewhere.invalid/a?b=c") == "skipped scope"


def test_a_missing_robots_txt_allows_all_and_a_missing_picture_is_missing(
    program, crawl, fate, found
):
    with real_hole(program, {"a/b.txt": "silk"}) as hole:
        crawl(hole.url, hole / "g/lost.gif")
    assert found("silk") == [hole / "0/a/b.txt"]
    assert fate(hole / "g/lost.gif") == "failed not-found"


def test_a_killed_crawl_resumes(program, cli, crawl, collection, found):
    files = {f"{folder}/{n}.txt": f"silk {folder} {n}" for folder in "abc" for n in range(10)}
    with real_hole(program, files) as hole:
        process = cli.start("crawl", hole.url, "--delay", 0.2)
        wait_until(lambda: _has_a_page(collection))
        process.kill()
        process.wait()
        assert len(list(collection.export())) < len(files)
        crawl()
    assert sorted(found("silk")) == sorted(hole / f"0/{name}" for name in files)


def _has_a_page(collection):
    with suppress(SpinragError):  # it has yet to be made
        return any(collection.export())
    return False
