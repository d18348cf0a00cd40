"""`spinrag changes`."""

import json
from datetime import UTC, datetime, timedelta

import pytest

import spinrag
from tests.support.servers.http import page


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
