"""What is kept of a page, and of pages that are identical."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.support.servers.http import Reply, page, sitemap

ARTICLE = """<!doctype html><html lang="nl-BE"><title> De  kruisspin </title>
<meta name="Description" content="Over het wielweb"><meta name="author" content="Anna">
<style>p { color: red }</style><nav><a href="/menu">navigatie</a></nav>
<main><h1>Kruisspin</h1><p>Zij weeft een web &amp; wacht.<h2 id="zijde">Zijde</h2>
<table><tr><td>sterk<td>dun</table><script>verborgen()</script></main>"""


def test_a_page_is_stored_with_all_that_is_known_of_it(serve, crawl, records):
    headers = {"ETag": 'W/"v1"', "Last-Modified": "Wed, 15 Nov 2023 12:00:00 GMT"}
    site = serve({"/": page("home", "/spin"), "/spin": Reply(200, headers, ARTICLE)})
    crawl(site.url)
    record = records()[site / "spin"]

    assert (record.state, record.status, record.depth) == ("indexed", 200, 1)
    assert (record.content_type, record.size) == ("text/html", len(ARTICLE))
    assert (record.etag, record.last_modified) == tuple(headers.values())
    assert (record.title, record.description) == ("De kruisspin", "Over het wielweb")
    assert (record.language, record.meta["author"]) == ("nl", "Anna")
    assert record.headings == ((1, "Kruisspin", "", 0), (2, "Zijde", "zijde", 37))
    assert " ".join(record.text.split()) == "Kruisspin Zij weeft een web & wacht. Zijde sterk dun"
    assert record.digest not in (None, records()[site.url].digest)
    assert abs(datetime.now(UTC) - datetime.fromisoformat(record.fetched_at)) < timedelta(hours=1)
    assert site / "menu" in records()


def test_the_language_is_detected_when_a_page_does_not_name_it(serve, crawl, records):
    text = "De kruisspin weeft elke nacht een nieuw web en wacht dan in het midden op haar prooi."
    site = serve({"/": page(text)})
    crawl(site.url)
    assert records()[site.url].language == "nl"


@pytest.mark.parametrize("paths", [("/a", "/a-copy"), ("/a-copy", "/a")])
def test_identical_pages_are_indexed_once_under_the_shortest_url(
    serve, crawl, collection, found, fate, paths
):
    site = serve(dict.fromkeys(paths, page("silk")))
    for path in paths:
        crawl(site / path)
    assert (found("silk"), collection.search("silk").total) == ([site / "a"], 1)
    assert fate(site / "a-copy") == "duplicate identical"
    assert collection.why(site / "a-copy").detail == site / "a"


@pytest.mark.parametrize(("canonical", "shown"), [("/docs/long", "/docs/long"), ("/", "/docs/a")])
def test_a_canonical_url_in_scope_represents_its_copies(serve, crawl, found, canonical, shown):
    copy = page("silk", head=f"<link rel=canonical href={canonical}>")
    site = serve({"/docs/": page("docs", "a")} | dict.fromkeys(("/docs/a", canonical), copy))
    crawl(site / "docs/")
    assert found("silk") == [site / shown]


def test_the_links_of_a_duplicate_are_resolved_against_its_own_url(serve, crawl):
    site = serve({"/": page("home", "/v1/", "/v2/")})
    site.routes |= dict.fromkeys(("/v1/", "/v2/"), page("version", "notes"))
    crawl(site.url)
    assert site.pages == ["/", "/v1/", "/v1/notes", "/v2/", "/v2/notes"]


def test_a_copy_that_may_not_be_indexed_does_not_hide_one_that_may(serve, crawl, found):
    hidden = Reply(200, {"X-Robots-Tag": "noindex"}, page("silk"))
    site = serve({"/": page("home", "/a", "/a-copy"), "/a": hidden, "/a-copy": page("silk")})
    crawl(site.url)
    assert found("silk") == [site / "a-copy"]


@pytest.mark.parametrize(
    ("lastmod", "year"),
    [("0001-01-01T00:00:00+01:00", "0001"), ("9999-12-31T23:59:59-05:00", "9999")],
)
def test_a_sitemap_date_at_the_end_of_the_calendar_is_exported(
    serve, crawl, records, lastmod, year
):
    site = serve({"/": page("home"), "/a": page("silk")})
    dated = f"</loc><lastmod>{lastmod}</lastmod>"
    site.routes["/sitemap.xml"] = sitemap(site / "a").replace("</loc>", dated)
    crawl(site.url)
    assert f" {year} " in records()[site / "a"].last_modified
