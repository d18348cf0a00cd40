"""A new URL rule is one file, `examples/path_segments.py`, and one line in the list of rules."""

import pytest

from spinrag.policy.urls import rules
from tests.extending.examples.path_segments import refuse_many_segments
from tests.support.servers.http import page

DEEP = "a/b/c/d/e/f.txt"


@pytest.fixture(autouse=True)
def _register_rule(monkeypatch):
    monkeypatch.setattr(rules, "RULES", (*rules.RULES, refuse_many_segments))


def test_it_keeps_a_link_out_of_the_crawl_and_is_reported(serve, crawl, collection, found, fate):
    site = serve({"/": page("Home", "/a/b", "/" + DEEP)}, page("silk"))
    crawl(site.url)
    assert found("silk") == [site.url + "a/b"]
    assert fate(site.url + DEEP) == "skipped url-too-long"
    assert collection.why(site.url + DEEP).detail == "over 5 path segments"
    assert "url-too-long" in [count.reason for count in collection.status().reasons]


def test_an_earlier_rule_wins(serve, crawl, fate):
    site = serve({"/": page("Home", "/" + DEEP)})
    crawl(site.url, exclude="txt")
    assert fate(site.url + DEEP) == "skipped excluded"


def test_it_also_applies_to_the_entries_of_an_ftp_folder(pyftpdlib, crawl, fate):
    server = pyftpdlib({DEEP: "silk"})
    crawl(server / "a/b/c/d/e/")
    assert fate(server / DEEP) == "skipped url-too-long"
