"""Tests `spinrag forget`."""

import json
from contextlib import closing

import apsw
import pytest

import spinrag
from tests.support.servers.http import page, redirect


def on_disk(collection, word: str) -> list[str]:
    files = (path for path in collection.path.rglob("*") if path.is_file())
    return [path.name for path in files if word.encode() in path.read_bytes()]


@pytest.mark.sqlite
def test_nothing_is_left_of_any_version_of_a_page(serve, crawl, collection, found, fate):
    def secret(word):
        return page(f"{word} <a href=/other>zzanchor</a>", title=word)

    site = serve({"/": page("home", "/a"), "/a": secret("zzfirst"), "/other": page("plain")})
    crawl(site.url)
    site.routes["/a"] = secret("zzsecond")
    collection.recrawl(all=True)
    site.routes["/a"] = secret("zzchecked")
    collection.recrawl(all=True, check_only=True)
    assert site / "other" in found("zzanchor")
    assert all(on_disk(collection, word) for word in ("zzfirst", "zzchecked", "zzanchor"))

    with collection.kept_open():  # as a server has it
        assert collection.suggest("zzs")
        result = collection.forget((site / "a#top").removeprefix("http://"))
        assert (result.urls, result.pages, result.notes) == ((site / "a",), 1, ())
        for word in ("zzfirst", "zzsecond", "zzchecked", "zzanchor"):
            assert (on_disk(collection, word), found(word)) == ([], [])
        assert collection.suggest("zzs") == []
    assert "zzsecond" not in repr(collection.words())
    assert collection.changes("1d").total == 0
    assert (fate(site / "a"), found("plain")) == ("gone forgotten", [site / "other"])
    assert collection.census().servers[0].pages == 2


def test_crawls_leave_it_out_until_it_is_named(serve, crawl, collection, found):
    site = serve({"/": page("home", "/a"), "/a": page("silk <a href=/>cobweb</a>")})
    crawl(site.url)
    collection.forget(site / "a")
    site.routes["/"] = page("new home", "/a")
    collection.recrawl(all=True)
    crawl(site.url, scope="host", archive=True)
    assert len(site.requests_for("/a")) == 1
    assert "forget" in collection.why(site / "a").meaning
    crawl(site / "a")
    assert set(found("cobweb")) == {site.url, site / "a"}


def test_a_copy_takes_over_and_what_stays_is_told(serve, crawl, collection, found):
    site = serve(
        {"/": page("home", "/a", "/copy", "/moved"), "/moved": redirect("/")}
        | dict.fromkeys(("/a", "/copy"), page("silk"))
    )
    crawl(site.url, archive=True)
    result = collection.forget(site / "a", site / "moved")
    assert found("silk") == [site / "copy"] == list(result.copies)
    copy, moved = result.notes[:2]
    assert site / "copy" in copy and "Only the redirect" in moved and result.archived == 2


@pytest.mark.sqlite
def test_the_words_that_a_focused_crawl_kept_around_its_links_go_too(serve, crawl, collection):
    text = "Spiders spin zzsilk for a <a href=/b>zzweb</a> that catches flies in the garden."
    site = serve({"/": page("spiders", "/a"), "/a": page(text), "/b": page("spiders again")})
    crawl(site.url, topic="spiders")
    collection.forget(site / "a")
    assert on_disk(collection, "zzsilk") == on_disk(collection, "zzweb") == []
    assert crawl().ending == "finished"
    assert all(record.relevance for record in collection.export())


def test_the_words_that_were_kept_for_search_forms_go_too(serve, crawl, collection):
    def has_word():
        with collection._location.open() as db:
            return "zzsilk" in repr(db.rows("SELECT value FROM extension_host_state"))

    form = "<form action=/search><input name=q><button>Search</button></form>"
    site = serve({"/": page(form, "/a"), "/a": page(f"{form} Spiders spin zzsilk.")})
    crawl(site.url, forms=True, max_pages=6)
    assert has_word()
    collection.forget(site / "a")
    assert not has_word()


@pytest.mark.sqlite
def test_the_footer_of_forgotten_pages_goes_with_them(serve, crawl, collection):
    pages = {f"/old/{n}": page(f"silk {n}<p>zzfooter", title=n * 3) for n in "abcdef"}
    crawl(serve(pages | {"/": page("home", *pages)}).url)
    with closing(apsw.Connection(str(collection.path / "store.sqlite"))) as db:
        assert ("zzfooter",) in db.execute("SELECT lines FROM boilerplate")
    assert collection.forget("*/old/*").pages == 6
    assert on_disk(collection, "zzfooter") == []
    collection.forget("*")
    assert (collection.search("home").total, collection.status().states["indexed"]) == (0, 0)


def test_only_a_star_is_special_in_a_pattern(serve, crawl, collection, fate):
    paths = ["/a?x=1", "/abx=1", "/caf%C3%A9/1", "/old/1", "/old/[2]", "/older", "/s*", "/sun"]
    site = serve({"/": page("home", *paths)}, lambda r: page(r.path) if r.path in paths else None)
    crawl(site.url)
    for pattern, expected in {
        site / "a?x*": ["/a?x=1"],
        site.origin.upper() + "/old/*": ["/old/1", "/old/[2]"],
        f"127.0.0.1:{site.port}/old/[*": ["/old/[2]"],
        "'*/café/*'": ["/caf%C3%A9/1"],
        site / "s*": ["/s*"],
    }.items():
        assert collection.forget(pattern, dry_run=True).urls == tuple(site / p for p in expected)
    for pattern, hint in {
        site / "old/": r"match 'http.*/old/\*'",
        "/older": r"match '\*/older'",
        ".*/old/.*": "not a regular expression",
        "http://jo:secret@127.0.0.1/x": "^no URL matches http://127.0.0.1/x, .*forgotten$",
    }.items():
        with pytest.raises(spinrag.SpinragError, match=hint):
            collection.forget(site / "sun", pattern)
    with pytest.raises(spinrag.CollectionBusyError), collection._location.lock("crawl"):
        collection.forget(site / "sun")
    assert {fate(site / path) for path in paths} == {"indexed"}


@pytest.mark.slow
def test_the_command_can_rehearse_and_fails_without_a_match(serve, crawl, cli, found):
    site = serve({"/": page("home", "/a"), "/a": page("silk")})
    crawl(site.url)
    assert cli("forget", "--dry-run", "*/a").stdout == site / "a\n"
    assert (cli("forget", site / "b").returncode, found("silk")) == (1, [site / "a"])
    assert json.loads(cli("forget", "--json", "*/a").stdout)["pages"] == 1
    assert found("silk") == []


def test_it_names_a_page_whose_earlier_version_was_identical(serve, crawl, collection):
    site = serve({"/": page("home", "/a", "/b"), "/a": page("silk"), "/b": page("silk")})
    crawl(site.url)
    site.routes["/b"] = page("thread")
    collection.recrawl(all=True)
    assert collection.forget(site / "a").copies == (site / "b",)
