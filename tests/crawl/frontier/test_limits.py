"""Limits on a crawl, and what a collection remembers of its options."""

import pytest

from tests.support.servers.http import Gate, page, redirect, sitemap

CHAIN = {"/": page("0", "/1")} | {f"/{n}": page(str(n), f"/{n + 1}") for n in range(1, 5)}


def star(pages: int) -> dict[str, str]:
    leaves = {f"/{n}": page(f"leaf {n}") for n in range(1, pages)}
    return {"/": page("home", *leaves), **leaves}


@pytest.mark.parametrize("depth", [0, 2])
def test_max_depth_counts_links_from_the_seed(serve, crawl, records, fate, depth):
    site = serve(CHAIN)
    crawl(site.url, max_depth=depth)
    assert [records()[site / path].depth for path in site.pages] == list(range(depth + 1))
    assert fate(site / str(depth + 1)) == "skipped depth"


def test_a_sitemap_is_no_way_around_max_depth(serve, crawl):
    site = serve(CHAIN)
    site.routes["/sitemap.xml"] = sitemap(site / "4")
    crawl(site.url, max_depth=1)
    assert site.pages == ["/", "/1"]


def test_depth_is_exact_when_the_shorter_way_is_found_late(serve, crawl, records, fate):
    shortcut = Gate(page("shortcut", "/3"))

    def last_within_reach(request):
        shortcut.open()
        return CHAIN["/4"]

    site = serve(CHAIN | {"/": page("0", "/1", "/short"), "/short": shortcut})
    site.routes |= {"/4": last_within_reach, "/5": page("5", "/6"), "/6": page("6")}
    crawl(site.url, max_depth=4)
    assert [records()[site / path].depth for path in "345"] == [2, 3, 4]
    assert (fate(site / "5"), fate(site / "6")) == ("indexed", "skipped depth")
    assert len(site.pages) == len(set(site.pages))


def test_max_pages_is_exact_across_hosts_and_connections(serve, crawl):
    sites = [serve(star(30), address=f"127.0.0.{n}") for n in (1, 2, 3)]
    summary = crawl([site.url for site in sites], max_pages=17, per_host=8)
    assert (summary.ending, summary.pages) == ("max-pages", 17)
    assert sum(len(site.pages) for site in sites) == 17


def test_robots_txt_sitemaps_and_redirects_do_not_count_as_pages(serve, crawl, found):
    site = serve({"/robots.txt": "", "/": redirect("/home"), "/home": page("silk home")})
    site.routes |= {"/sitemap.xml": sitemap(site / "a"), "/a": page("silk a")}
    crawl(site.url, max_pages=2)
    assert len(found("silk")) == 2


def test_max_pages_counts_per_run_and_no_page_is_fetched_twice(serve, crawl):
    site = serve(star(10))
    assert [crawl(site.url, max_pages=3).pages, crawl().pages] == [3, 3]
    rest = crawl(max_pages=None)
    assert (rest.ending, rest.pages) == ("finished", 4)
    assert site.pages == sorted(star(10))


def test_max_time_ends_the_run_and_keeps_the_queue(serve, crawl, collection):
    site = serve(star(10))
    summary = crawl(site.url, delay=60, max_time=0.2)
    assert summary.ending == "max-time"
    assert summary.status.states["queued"]
    crawl(max_time=None)
    assert collection.status().states["indexed"] == 10


def test_a_finished_crawl_makes_no_more_requests(serve, crawl):
    site = serve(CHAIN)
    crawl(site.url)
    site.requests.clear()
    assert [crawl(site.url).pages, crawl().pages, site.paths] == [0, 0, []]


def test_a_bare_crawl_remembers_the_options(serve, crawl, collection):
    site = serve(star(5))
    crawl(site.url, max_pages=1, user_agent="Orb/2", exclude="/3$")
    collection.crawl(max_pages=None)
    assert site.pages == ["/", "/1", "/2", "/4"]
    assert {request.headers["user-agent"] for request in site.requests} == {"Orb/2"}


@pytest.mark.parametrize(
    ("strict", "lenient"),
    [
        ({}, {"scope": "host"}),
        ({"scope": "host", "exclude": "blog"}, {"exclude": None}),
        ({"scope": "host", "include": "docs"}, {"include": "docs|blog"}),
        ({"scope": "host", "max_depth": 0}, {"max_depth": 2}),
    ],
    ids=["scope", "exclude", "include", "depth"],
)
def test_a_changed_option_judges_refusals_again_without_refetching(serve, crawl, strict, lenient):
    site = serve({"/docs/": page("docs", "/blog/"), "/blog/": page("blog", "post")})
    crawl(site / "docs/", **strict)
    assert site.pages == ["/docs/"]
    crawl(**lenient)
    assert site.pages == ["/blog/", "/blog/post", "/docs/"]


def test_a_stricter_option_also_holds_for_what_is_already_queued(serve, crawl, fate):
    site = serve(star(4))
    crawl(site.url, max_pages=1)
    crawl(max_pages=None, exclude="/2$")
    assert (site.pages, fate(site / "2")) == (["/", "/1", "/3"], "skipped excluded")
