"""Whatever has left a URL out, a later run notices when that has gone."""

import time
from email.utils import formatdate

import pytest

import spinrag
from tests.support.servers.http import Reply, page, redirect, sitemap
from tests.support.sites.changing import article, articles, paths, tagged

pytestmark = pytest.mark.slow


@pytest.fixture
def site(serve, crawl):
    site = serve({path: tagged(text) for path, text in articles(6).items()})
    crawl(site.url)
    return site


@pytest.mark.parametrize("everything", [True, False])
def test_pages_return_when_robots_txt_allows_them_again(everything, site, collection, texts):
    before = texts()
    site.routes["/robots.txt"] = "User-agent: *\nDisallow: /"
    assert "robots.txt now forbids 7 pages" in collection.recrawl(all=everything).notes[0]
    assert (collection.recrawl(all=everything).gone, texts()) == (0, {})
    del site.routes["/robots.txt"]
    assert (collection.recrawl(all=everything).added, texts()) == (7, before)


def test_pages_return_when_a_site_wide_noindex_has_gone(site, collection, texts):
    before, routes = texts(), site.routes
    tag = "<meta name=robots content=noindex>"
    site.routes = {path: tag + text for path, text in articles(6).items()}
    assert "new noindex: 7 pages" in collection.recrawl(all=True).notes[0]
    assert (collection.recrawl().added, texts()) == (0, {})
    site.routes = routes
    assert (collection.recrawl().added, texts()) == (7, before)


def test_the_pages_that_a_seed_used_to_redirect_to_leave(serve, crawl, recrawl, found):
    site = serve(articles(4, folder="/docs/v1/") | articles(4, folder="/docs/v2/"))
    site.routes["/docs/"] = redirect("/docs/v1/")
    crawl(site / "docs/")
    site.routes["/docs/"] = redirect("/docs/v2/")
    recrawl()
    recrawl()
    assert sorted(found("silk")) == sorted(site / path for path in articles(4, folder="/docs/v2/"))


def test_a_missing_sitemap_takes_its_pages_out_only_when_it_lasts(
    serve, crawl, collection, found, move_clock
):
    listed = {path: article(path) for path in paths(10, "/listed/")}
    site = serve(articles(3) | listed)
    site.routes["/sitemap.xml"] = sitemap(*(site / path for path in listed))
    crawl(site.url)
    del site.routes["/sitemap.xml"]
    collection.recrawl(all=True)
    assert (collection.recrawl(all=True).held, len(found("silk"))) == (10, 14)
    move_clock(8)
    assert (collection.recrawl(all=True).gone, len(found("silk"))) == (10, 4)


def test_a_site_that_forbade_its_first_crawl_is_read_by_a_recrawl(serve, crawl, recrawl, found):
    site = serve(articles(3) | {"/robots.txt": "User-agent: *\nDisallow: /"})
    with pytest.raises(spinrag.SpinragError):
        crawl(site.url)
    del site.routes["/robots.txt"]
    recrawl(all=False)
    assert len(found("silk")) == 4


def test_a_host_that_a_crawl_left_parked_is_read_by_a_recrawl(serve, crawl, recrawl, found):
    site = serve(articles(40) | dict.fromkeys(paths(40), Reply(403)))
    assert crawl(site.url).status.parked
    site.routes |= articles(40)
    recrawl(all=False)
    assert len(found("silk")) == 41


@pytest.mark.parametrize("everything", [True, False])
@pytest.mark.parametrize("folder", ["/", "/docs/"])
def test_a_host_that_refuses_missing_files(folder, everything, serve, crawl, collection, found):
    """As S3 and CloudFront do."""
    names = paths(60, folder)
    site = serve({name: article(name) for name in names}, fallback=Reply(403))
    site.routes["/"] = article("front", links=names)
    crawl(site.url)
    site.routes = {"/": site.routes["/"]} | {name: article(name, "thread") for name in names[25:]}
    first = collection.recrawl(all=True)
    assert (first.changed, len(found("thread")), collection.status().parked) == (35, 35, ())
    assert first.gone + collection.recrawl(all=everything).gone == 25
    assert (len(found("silk")), collection.status().parked) == (36, ())
    assert collection.recrawl(all=True).notes == ()


def test_a_wall_still_parks_a_recrawl(serve, crawl, collection):
    site = serve(articles(60))
    crawl(site.url)
    site.routes, site.fallback = {}, Reply(403)
    site.requests.clear()
    assert collection.recrawl(all=True).held_sites
    assert collection.status().parked
    assert len(site.pages) < 25


@pytest.mark.parametrize(
    ("narrow", "wide", "left"),
    [
        ({"exclude": "/old/"}, {"exclude": None}, "skipped excluded"),
        ({"include": "/docs/"}, {"include": None}, "skipped not-included"),
        ({"scope": "prefix"}, {"scope": "host"}, "skipped scope"),
        ({"max_depth": 1}, {"max_depth": None}, "skipped depth"),
    ],
)
def test_options_apply_to_what_is_stored(narrow, wide, left, serve, crawl, collection, texts, fate):
    site = serve({"/docs/": article("docs", links=["/docs/a"]), "/": article("front")})
    site.routes |= {"/docs/a": article("a", links=["/old/b"]), "/old/b": tagged(article("b"))}
    crawl(site / "docs/", scope="host")
    before, cursor = texts(), next(collection.export()).cursor
    crawl(**narrow)
    assert (fate(site / "old/b"), site / "old/b" in texts()) == (left, False)
    assert site / "old/b" not in [hit.url for hit in collection.search("silk").hits]
    assert site / "old/b" in [record.url for record in collection.export(since=cursor)]
    collection.recrawl(all=True)
    assert len(site.requests_for("/old/b")) == 1

    site.routes["/old/b"] = article("b", "thread")
    crawl(**wide)
    assert texts().keys() == before.keys()
    assert [hit.url for hit in collection.search("thread").hits] == [site / "old/b"]


def test_a_wider_option_brings_a_page_back_while_its_server_is_away(site, crawl, texts):
    before = texts()
    crawl(exclude="p[12]")
    site.close()
    crawl(exclude=None)
    assert texts() == before


def test_a_copy_takes_the_place_of_an_excluded_page(serve, crawl, found):
    site = serve({"/": page("home", "/a", "/bb"), "/a": page("silk"), "/bb": page("silk")})
    crawl(site.url)
    crawl(exclude="/a$")
    assert found("silk") == [site / "bb"]
    crawl(exclude=None)
    assert found("silk") == [site / "a"]


def test_an_excluded_page_is_in_no_mirror(serve, crawl, collection, tmp_path):
    site = serve(articles(2))
    crawl(site.url, archive=True)
    crawl(exclude="p0")
    collection.mirror(tmp_path / "mirror")
    assert [file.name for file in tmp_path.glob("mirror/*/p*")] == ["p1.html"]


def test_robots_rules_apply_to_what_was_stored_without_them(serve, crawl, found):
    site = serve(articles(4) | {"/robots.txt": "User-agent: *\nDisallow: /p0"})
    site.routes["/p1"] = tagged(article("/p1", head="<meta name=robots content=noindex>"))
    site.routes["/p2"] = tagged(article("/p2"), **{"X-Robots-Tag": "noindex"})
    crawl(site.url, ignore_robots=True)
    assert len(found("silk")) == 5
    crawl(ignore_robots=None)
    assert sorted(found("silk")) == [site.url, site / "p3"]


def test_a_page_that_nothing_links_to_leaves_and_returns(site, recrawl, fate):
    front = site.routes["/"]
    site.routes["/"] = article("front /", links=paths(6)[1:])
    assert recrawl() == {}
    assert (recrawl(all=False), fate(site / "p0")) == ({}, "indexed")
    assert (recrawl(), fate(site / "p0")) == ({site / "p0": "gone"}, "skipped unlinked")
    site.routes["/"] = front
    assert recrawl() == {site / "p0": "added"}


def test_a_sitemap_or_a_feed_keeps_a_page_that_nothing_links_to(serve, crawl, recrawl, found):
    def feed(path):
        return f"<rss><channel><item><link>{site / path}</link></item></channel></rss>"

    site = serve(articles(3) | {path: article(path) for path in ("/listed", "/old", "/new")})
    site.routes |= {"/sitemap.xml": tagged(sitemap(site / "listed")), "/feed.xml": feed("old")}
    site.routes["/p0"] = article("/p0", links=["/feed.xml"])
    crawl(site.url)
    site.routes["/feed.xml"] = feed("new")
    assert (recrawl(), recrawl(), recrawl()) == ({site / "new": "added"}, {}, {})
    assert len(found("silk")) == 7


def test_a_front_page_without_links_does_not_empty_its_site(site, recrawl, found):
    site.routes["/"] = page("<div id=app>An application that needs scripts</div>")
    for _ in range(3):
        assert "gone" not in recrawl().values()
    assert len(found("silk")) == 6


def test_a_known_page_under_a_new_query_is_read_once_it_differs(site, recrawl, found):
    site.routes |= {"/p1": article("/p1", links=["/p0?page=2"]), "/p0?page=2": article("/p0")}
    assert recrawl() == {}
    site.routes["/p0?page=2"] = article("/p0", "thread")
    assert (recrawl(), found("thread")) == ({site / "p0?page=2": "added"}, [site / "p0?page=2"])


@pytest.mark.parametrize("header", ["nosnippet", "max-snippet: 0", "spinrag: nofollow, nosnippet"])
def test_a_header_on_an_unmodified_page_takes_effect_and_is_lifted(header, site, collection):
    def snippet():
        [hit] = [hit for hit in collection.search("silk").hits if hit.url == site / "p0"]
        return hit.snippet

    plain = site.routes["/p0"]
    site.routes["/p0"] = tagged(article("/p0"), **{"X-Robots-Tag": header})
    for _ in range(2):
        assert (collection.recrawl(all=True).changed, snippet()) == (0, "")
    assert "if-none-match" in site.requests_for("/p0")[-1].headers
    site.routes["/p0"] = plain
    collection.recrawl(all=True)
    assert "silk" in snippet()


@pytest.mark.parametrize("is_in_header", [True, False])
@pytest.mark.parametrize("answers", [True, False])
def test_a_stored_date_of_expiry_takes_effect(
    is_in_header, answers, serve, crawl, recrawl, move_clock, fate
):
    rule = f"unavailable_after: {formatdate(time.time() + 3600, usegmt=True)}"
    site = serve(articles(3))
    site.routes["/p0"] = (
        tagged(article("/p0"), **{"X-Robots-Tag": rule})
        if is_in_header
        else tagged(article("/p0", head=f'<meta name=robots content="{rule}">'))
    )
    crawl(site.url)
    assert recrawl() == {}
    move_clock(0.1)
    site.routes |= {} if answers else {"/p0": Reply(403)}
    assert (recrawl(all=False), fate(site / "p0")) == ({site / "p0": "gone"}, "fetched noindex")


@pytest.mark.parametrize("everything", [True, False])
def test_a_run_with_the_clock_ahead_does_not_stop_the_next(everything, site, recrawl, move_clock):
    move_clock(400)
    recrawl()
    move_clock(-400)
    site.routes["/p0"] = article("/p0", "thread")
    assert recrawl(all=everything) == {site / "p0": "changed"}


def test_a_date_from_a_server_whose_clock_was_ahead_hides_no_edit(serve, crawl, recrawl):
    def dated(request):
        if "if-modified-since" in request.headers:  # the file is older than that date
            return Reply(304)
        return Reply(200, {"Last-Modified": formatdate(time.time() + 86400, usegmt=True)}, text[0])

    site, text = serve({"/": dated}), [page("silk")]
    crawl(site.url)
    text[0] = page("thread")
    assert recrawl() == {site.url: "changed"}
