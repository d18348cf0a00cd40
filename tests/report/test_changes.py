"""`spinrag changes`."""

import json
from datetime import UTC, datetime, timedelta

import pytest

import spinrag
from tests.server import Reply, page

NOSNIPPET = '<meta name="robots" content="nosnippet">'


def kinds(changes) -> dict[str, str]:
    return {change.url.rpartition("/")[2]: change.kind for change in changes.changes}


@pytest.mark.slow
def test_the_command_lists_what_was_added_changed_and_gone(serve, crawl, collection, cli):
    site = serve({"/": page("home", "/a", "/b"), "/a": page("dry silk"), "/b": page("dust")})
    crawl(site.url)
    before = cli("changes", "--json")
    assert (before.returncode, json.loads(before.stdout)["changes"]) == (0, [])
    assert "no recrawl yet" in before.stderr

    site.routes |= {"/a": page("wet \x1b[2J silk", "/c"), "/b": None, "/c": page("dew")}
    collection.recrawl(all=True)
    found = {
        c["url"]: (c["kind"], c["diff"])
        for c in json.loads(cli("changes", "--json").stdout)["changes"]
    }
    assert found == {
        site / "a": ("changed", "@@\n-dry silk\n+wet [2J silk"),
        site / "b": ("gone", "-dust"),
        site / "c": ("added", "+dew"),
    }
    shown = cli("changes").stdout
    assert f"gone    {site / 'b'}\n        not-found" in shown and "\n  -dry silk\n" in shown
    assert "\x1b" not in shown


def test_since_reaches_back_over_earlier_recrawls(serve, crawl, collection):
    site = serve({"/": page("one")})
    crawl(site.url)
    for text in ("two", "three", "three"):
        site.routes["/"] = page(text)
        collection.recrawl(all=True)

    assert collection.changes().total == 0
    for since in ("7d", "1 h ago", "2001-01-31", "2001-01-31 09:00z", datetime(2001, 1, 1)):
        assert [c.diff[-5:] for c in collection.changes(since).changes] == ["three", "\n+two"]
    second = collection.changes("7d", 1, offset=1)
    assert (second.total, [c.diff[-3:] for c in second.changes]) == (2, ["two"])
    assert collection.changes(datetime.now(UTC) + timedelta(1)).total == 0
    for since in ("", "2026", "31/01/2026", "2026-02-30", "-7d", "soon"):
        with pytest.raises(spinrag.UsageError, match="--since wants a date"):
            collection.changes(since)


@pytest.mark.parametrize("check_only", [False, True])
def test_the_public_sees_nothing_from_behind_a_login(serve, crawl, collection, check_only):
    open_site = serve({"/": page("open", "/gone"), "/gone": page("dust")})
    closed = serve({"/": page("closed", "/b"), "/b": page("secret")}, address="127.0.0.2")
    crawl(open_site.url)
    crawl(closed.url, user="jo:pw")
    open_site.routes["/gone"] = None
    closed.routes |= {"/": page("secret plan", "/c"), "/b": None, "/c": page("secret too")}
    collection.recrawl(all=True, check_only=check_only, user="jo:pw")

    assert collection.changes().total >= 3
    public = collection.changes(public=True)
    assert (kinds(public), public.total) == ({"gone": "gone"}, 1)


@pytest.mark.parametrize("check_only", [False, True])
def test_the_public_reads_no_text_that_a_page_withholds(serve, crawl, collection, check_only):
    paths = ("/plain", "/meta", "/header", "/hidden")
    limited = {"X-Robots-Tag": "max-snippet:5"}
    site = serve({"/": page("home", *paths)} | {p: page(f"old {p}", title="T") for p in paths})
    site.routes["/header"] = Reply(200, limited, page("old words"))
    crawl(site.url)
    site.routes |= {
        "/plain": page("new plain"),
        "/meta": page("new meta", head=NOSNIPPET),
        "/header": Reply(200, limited, page("new words")),
        "/hidden": page("new hidden", head='<meta name="robots" content="noindex">'),
    }
    collection.recrawl(all=True, check_only=check_only)

    assert [bool(change.diff) for change in collection.changes().changes] == [True] * 4
    public = {change.url: change for change in collection.changes(public=True).changes}
    assert [url for url, change in public.items() if change.diff] == [site / "plain"]
    assert (public[site / "hidden"].kind, public[site / "hidden"].title) == ("gone", "")
