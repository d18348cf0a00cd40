"""The list of URLs, in Python and in the terminal."""

import csv
import json
from dataclasses import asdict

import pytest

from spinrag import UsageError
from spinrag.store.read import url_groups
from tests.support.servers.http import page, redirect

ESCAPE_AND_FORMULA = "\x1b[2J;=cmd|'/c calc'!A1"


@pytest.fixture
def site(serve, crawl):
    links = ["/Caf%C3%A9", "/a_b", "/axb", "/old", "/secret", "http://www.other.example/"]
    site = serve(
        {
            "/robots.txt": f"User-agent: *\nDisallow: /secret # {ESCAPE_AND_FORMULA}",
            "/": page("home", *links, *(f"/lost{number}" for number in range(5))),
            "/old": redirect("/"),
            "/Caf%C3%A9": page("coffee"),
        }
    )
    crawl(site.url)
    return site


def test_the_list_has_every_url_once_however_it_is_filtered_and_paged(
    site, collection, records, monkeypatch
):
    def listed(text="", **filters):
        found = collection.urls(text, **filters)
        assert found.total == len(found.urls)
        return [one.url for one in found.urls]

    monkeypatch.setattr(url_groups, "BATCH_ROWS", 2)
    whole = listed()
    assert sorted(whole) == sorted(records())
    parts = [collection.urls(limit=3, offset=offset) for offset in range(0, len(whole) + 3, 3)]
    assert [one.url for part in parts for one in part.urls] == whole
    assert {part.total for part in parts} == {len(whole)}
    assert collection.urls("lost", offset=3, limit=1).urls[0].url == site / "lost3"

    assert listed("LOST", state="failed") == [site / f"lost{number}" for number in range(5)]
    assert listed("café") == [site / "Caf%C3%A9"]
    assert listed("a_b") == [site / "a_b"]
    assert listed("' OR 1=1 --") == listed("a\0b") == listed(host="'") == []
    assert listed(host="https://WWW.other.example:8080") == ["http://www.other.example/"]
    [lost] = collection.urls("lost0", reason="not-found").urls
    assert (lost.status, lost.found_on, "link" in lost.remedy) == (404, site.url, True)
    with pytest.raises(UsageError, match="try not-found"):
        collection.urls(reason="notfound")


def test_the_terminal_json_and_csv_give_the_same_records_as_text(site, collection, cli):
    expected = collection.urls(reason="robots")
    printed = json.loads(cli("urls", "--reason", "robots", "--json").stdout)
    assert printed["urls"] == [asdict(one) for one in expected.urls]

    [row] = csv.DictReader(cli("urls", "--reason", "robots", "--csv").stdout[1:].splitlines())
    assert (list(row), row["url"]) == (list(printed["urls"][0]), site / "secret")
    assert ";'=cmd" in row["detail"]

    shown = cli("urls", "--state", "skipped", "--limit", "2")
    assert f"found on {site.url}" in shown.stdout
    assert ("=cmd" in shown.stdout, "\x1b" in shown.stdout) == (True, False)
    assert "1 to 2 of 3 URLs; --offset 2" in shown.stderr


def test_each_duplicate_is_listed_with_its_own_original(serve, crawl, collection):
    texts = {"/a.txt": "silk", "/a-copy.txt": "silk", "/b.txt": "web", "/b-copy.txt": "web"}
    site = serve({"/": page("home", *texts), **texts})
    crawl(site.url)
    pairs = [{one.url, one.detail} for one in collection.urls(state="duplicate").urls]
    assert sorted(pairs, key=min) == [{site / f"{x}.txt", site / f"{x}-copy.txt"} for x in "ab"]


@pytest.mark.sqlite
def test_a_page_of_the_list_reads_no_other_urls(site, collection, monkeypatch):
    with collection._location.open() as db:
        plans, rows = [], db.rows

        def explained(sql, *parameters):
            plans.extend(step[-1] for step in rows(f"EXPLAIN QUERY PLAN {sql}", *parameters))
            return rows(sql, *parameters)

        monkeypatch.setattr(db, "rows", explained)
        selection = url_groups.UrlSelection(host="127.0.0.1")
        groups = url_groups.matching_groups(db, selection)
        assert len(*url_groups.matching_records(db, selection, groups, 4, 2)) == 2
    assert any("urls_by_outcome" in step for step in plans)
    assert [step for step in plans if "SCAN urls" in step or "TEMP B-TREE" in step] == []
