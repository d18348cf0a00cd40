"""What recrawls found: the page, the API and the feed."""

import time
from datetime import UTC, datetime, timedelta
from re import findall
from xml.etree import ElementTree

from tests.support.servers.http import page
from tests.support.sites.changing import articles
from tests.web.archived import ADDED_PAGES
from tests.web.client import TOKEN
from tests.web.conftest import MARKUP
from tests.web.test_cached_pages import addresses, serving

ATOM = "{http://www.w3.org/2005/Atom}"


def entries(answer) -> dict[str, str]:
    found = ElementTree.fromstring(answer.body).findall(f"{ATOM}entry")
    return {entry.findtext(f"{ATOM}id"): entry.findtext(f"{ATOM}title") for entry in found}


def test_the_page_lists_every_change_once_and_marks_the_changed_words(shelf):
    total = shelf("/api/changes", limit=0).json["total"]
    html = shelf("/changes").text + shelf("/changes", page=2).text
    assert len(set(findall(r'class="url">([^<]+)', html))) == total > ADDED_PAGES
    assert "of <del>spring</del> is" in html
    assert "of <ins>autumn</ins> is" in html
    assert MARKUP not in html
    assert shelf("/changes", since="7d", page=9).headers["location"] == "/changes?since=7d&page=2"


def test_an_empty_page_says_why_and_a_bad_time_says_what_is_wanted(get, shelf):
    assert "No recrawl yet" in get("/changes").text
    assert entries(get("/changes.atom")) == {}
    assert "Nothing has changed" in shelf("/changes", since="2999-01-01").text
    for path in ("/changes", "/api/changes"):
        answer = shelf(path, since="soon")
        assert (answer.status, "such as 12h" in answer.text) == (400, True)


def test_the_page_says_how_much_a_recrawl_has_seen(serve, crawl, collection):
    site = serve(articles(4))
    crawl(site.url)
    with serving(collection) as get:
        collection.recrawl()
        assert "1 checked, 5 not due, 0 unanswered, 0 held back" in get("/changes").text
        assert "Nothing has changed" not in get("/changes").text
        collection.recrawl(all=True)
        assert "Nothing has changed" in get("/changes").text
        site.routes.clear()
        collection.recrawl(all=True)
        assert "<h2>5 pages held back</h2>" in get("/changes").text
        for path in ("/changes", "/dashboard"):
            assert f"5 of the 5 pages of {site.origin} are missing" in get(path).text
        site.close()
        collection.recrawl(all=True)
        assert "<h2>6 URLs gave no answer</h2>" in get("/changes").text


def test_the_page_reads_a_time_as_it_prints_it(shelf, monkeypatch):
    printed = findall(r"<time>([^<]+ UTC)</time>", shelf("/changes").text)[0]
    try:
        for zone in ("WEST+9", "EAST-9"):
            monkeypatch.setenv("TZ", zone)
            time.tzset()
            for since in (printed, printed.removesuffix(" UTC")):
                assert 'class="card change"' in shelf("/changes", since=since).text
            later = datetime.now(UTC) + timedelta(hours=1)
            assert 'class="card change"' not in shelf("/changes", since=f"{later:%F %R}").text
    finally:
        monkeypatch.undo()
        time.tzset()


def test_the_api_gives_the_json_of_the_command(shelf, cli, archived):
    printed = cli("changes", "--json", "-C", archived.collection.path).stdout
    answer = shelf("/api/changes")
    assert answer.text == printed.strip()
    assert shelf("/api/changes", limit=1, offset=2).json["changes"] == answer.json["changes"][2:3]


def test_the_feed_is_atom_whatever_the_pages_say(shelf):
    answer = shelf("/changes.atom")
    assert answer.headers.get_content_type() == "application/atom+xml"
    feed = ElementTree.fromstring(answer.body)
    assert feed.findtext(f"{ATOM}author/{ATOM}name")
    for one in [feed, *feed.findall(f"{ATOM}entry")]:
        [id], [title], [updated] = (one.findall(ATOM + tag) for tag in ("id", "title", "updated"))
        assert id.text.startswith("urn:uuid:")
        assert title.text
        assert datetime.fromisoformat(updated.text).tzinfo
        assert one.find(f"{ATOM}link[@rel='alternate']").get("href").startswith("http://")
    assert any(MARKUP in title for title in entries(answer).values())
    assert feed.find(".//{*}script") is None


def test_a_feed_reader_keeps_its_entries_across_recrawls_and_restarts(serve, crawl, collection):
    site, seen = serve({"/": page("one")}), []
    crawl(site.url)
    for words in ("two", "three"):
        site.routes["/"] = page(words)
        collection.recrawl(all=True)
        with serving(collection) as get:
            seen.append(list(entries(get("/changes.atom"))))
    assert len(seen[1]) == 2
    assert seen[1][1:] == seen[0]


def test_behind_a_token_the_feed_has_a_key_that_opens_nothing_else(locked):
    bearer = {"Authorization": f"Bearer {TOKEN}"}
    [feed] = {
        a
        for path in ("/", "/changes")
        for a in addresses(locked(path, bearer).text, "/changes.atom")
    }
    key = feed.partition("key=")[2]
    assert TOKEN not in feed
    assert locked(feed).status == locked("/changes.atom", token=TOKEN).status == 200
    assert locked(feed[:-1]).status == 401
    assert {locked("/changes", key=key).status, locked("/", token=key).status} == {401}
    assert not any(key in locked(path).text for path in ("/", "/changes", "/static/no", "/raw/no"))
