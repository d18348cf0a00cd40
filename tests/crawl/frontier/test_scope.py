"""How far a crawl goes from its seeds."""

import pytest

from spinrag import SpinragError
from tests.support.servers.http import Reply, page, redirect

LOOPBACK = "127.0.0.0/8"
NAMED_LOOPBACK = [LOOPBACK, "::1"]


def any_page(request):
    return None if request.path in ("/robots.txt", "/sitemap.xml") else page(request.path)


@pytest.mark.parametrize(
    ("scope", "reached"), [("prefix", 1), ("host", 3), ("domain", 4), ("any", 5)]
)
def test_each_scope_takes_in_one_more_ring(serve, crawl, fate, scope, reached):
    site = serve(fallback=any_page, name="docs.localhost")
    other_port = serve(fallback=any_page, name="docs.localhost")
    sibling = serve(fallback=any_page, name="blog.localhost")
    stranger = serve(fallback=any_page, address="127.0.0.2")
    rings = [site / "docs/a", site / "docs-old", other_port / "b", sibling / "c", stranger / "d"]
    site.routes["/docs/"] = page("docs", *rings)
    crawl(site / "docs/", scope=scope, allow_network=NAMED_LOOPBACK)
    assert list(map(fate, rings)) == ["indexed"] * reached + ["skipped scope"] * (5 - reached)


def test_the_www_twin_is_the_same_site(serve, crawl, fate):
    site = serve(fallback=any_page, name="site.localhost")
    twin = f"http://www.site.localhost:{site.port}"
    site.routes["/docs/"] = page("docs", f"{twin}/docs/a", f"{twin}/blog")
    crawl(site / "docs/")
    assert (fate(f"{twin}/docs/a"), fate(f"{twin}/blog")) == ("indexed", "skipped scope")


def test_a_seed_that_moves_to_www_is_crawled_there(serve, crawl, found):
    site = serve(name="site.localhost")
    twin = f"http://www.site.localhost:{site.port}"
    site.fallback = lambda request: (
        {"/": page("silk home", f"{twin}/a"), "/a": page("silk a")}.get(request.path)
        if request.headers["host"].startswith("www.")
        else redirect(twin + request.path, 301)
    )
    crawl(site.url)
    assert sorted(found("silk")) == [f"{twin}/", f"{twin}/a"]


def test_a_seed_that_moves_to_https_is_crawled_there(serve, crawl, fate, ca_cert):
    secure = serve({"/": page("home", "/a"), "/a": page("a")}, tls=True)
    plain = serve(fallback=lambda request: redirect(secure / request.path, 301))
    crawl(plain.url, ca_cert=ca_cert)
    assert fate(secure / "a") == "indexed"


@pytest.mark.parametrize(
    "answer",
    [page("docs", "/docs/a", "/blog/"), redirect("/docs/", 301), Reply(404)],
    ids=["a page", "a redirect", "not found"],
)
def test_a_seed_without_its_slash_means_the_folder(serve, crawl, fate, answer):
    site = serve({"/docs": answer, "/docs/": page("index", "a", "/blog/"), "/docs/a": page("a")})
    crawl(site / "docs")
    assert (fate(site / "docs/a"), fate(site / "blog/")) == ("indexed", "skipped scope")


@pytest.mark.parametrize("seed", ["/docs/intro", "/docs/intro.html"])
def test_a_seed_with_nothing_beneath_it_climbs_to_its_folder(serve, crawl, seed):
    site = serve({seed: page("intro", "install", "/blog/")}, any_page)
    crawl(site / seed)
    assert site.pages == sorted([seed, "/docs/install"])


def test_a_seed_with_pages_beneath_it_does_not_climb(serve, crawl):
    site = serve({"/docs/intro": page("intro", "/docs/intro/1", "/docs/install")}, any_page)
    crawl(site / "docs/intro")
    assert site.pages == ["/docs/intro", "/docs/intro/1"]


def test_the_redirect_of_a_seed_never_narrows_its_scope(serve, crawl, fate):
    site = serve({"/": redirect("/en/"), "/en/": page("english", "/nl/")}, any_page)
    crawl(site.url)
    assert fate(site / "nl/") == "indexed"


@pytest.mark.parametrize("by_refresh", [False, True], ids=["status", "meta refresh"])
def test_the_redirect_of_a_seed_adds_its_target_to_the_scope(serve, crawl, by_refresh):
    new = serve({"/v2/": page("moved", "a", "/blog/")}, any_page, address="127.0.0.2")
    refresh = page("", head=f'<meta http-equiv=refresh content="0; url={new / "v2/"}">')
    old = serve({"/docs/": refresh if by_refresh else redirect(new / "v2/", 301)})
    crawl(old / "docs/")
    assert new.pages == ["/v2/", "/v2/a"]


def test_the_redirect_of_a_seed_never_adds_a_login_host(serve, crawl):
    login = serve(fallback=any_page, address="127.0.0.2")
    site = serve({"/": redirect(login / "login?next=/")})
    with pytest.raises(SpinragError, match="login"):
        crawl(site.url)
    assert login.paths == []


def test_a_link_to_a_private_address_waits_for_allow_network(serve, crawl, fate):
    inner = serve({"/": page("inner")}, address="127.0.0.2")
    site = serve({"/": page("home", inner.url)})
    summary = crawl(site.url, scope="any")
    assert (inner.paths, fate(inner.url)) == ([], "skipped private-address")
    assert "--allow-network" in " ".join(summary.notes)
    crawl(allow_network="127.0.0.2/32")
    assert fate(inner.url) == "indexed"


def test_include_narrows_and_exclude_outranks_it_but_neither_stops_the_seed(serve, crawl, fate):
    site = serve({"/": page("home", "/api/a", "/guide", "/api/old", "/blog")}, any_page)
    crawl(site.url, include=["/api/", "guide"], exclude=["old$", "/$"])
    assert site.pages == ["/", "/api/a", "/guide"]
    assert fate(site / "api/old") == "skipped excluded"
    assert fate(site / "blog") == "skipped not-included"


def test_include_does_not_widen_the_scope(serve, crawl, fate):
    site = serve({"/docs/": page("docs", "/blog/")}, any_page)
    crawl(site / "docs/", include="blog")
    assert fate(site / "blog/") == "skipped scope"


def test_a_scope_belongs_to_the_seed_that_it_came_with(serve, crawl):
    routes = {"/docs/": page("docs", "/blog/")}
    narrow, wide = (serve(routes, any_page, address=f"127.0.0.{n}") for n in (1, 2))
    crawl(narrow / "docs/")
    crawl(wide / "docs/", scope="host")
    assert (narrow.pages, wide.pages) == (["/docs/"], ["/blog/", "/docs/"])


def test_a_later_seed_does_not_inherit_the_scope_of_an_earlier_one(serve, crawl):
    routes = {"/docs/": page("docs", "/blog/")}
    narrow, wide = (serve(routes, any_page, address=f"127.0.0.{n}") for n in (1, 2))
    crawl(wide / "docs/", scope="host")
    crawl(narrow / "docs/")
    assert (narrow.pages, wide.pages) == (["/docs/"], ["/blog/", "/docs/"])


def test_a_link_into_the_scope_of_another_seed_is_followed(serve, crawl, fate):
    site = serve({"/docs/": page("docs", "/blog/hidden")}, any_page)
    crawl(site / "docs/", site / "blog/")
    assert fate(site / "blog/hidden") == "indexed"


def test_a_url_that_was_out_of_scope_can_become_a_seed(serve, crawl):
    site = serve({"/docs/": page("docs", "/blog/", "/blog/known")}, any_page)
    crawl(site / "docs/")
    crawl(site / "blog/")
    assert site.pages == ["/blog/", "/blog/known", "/docs/"]


def test_a_seed_still_climbs_when_the_server_adds_its_slash(serve, crawl, fate):
    intro = page("intro", "../install/", "/blog/")
    site = serve({"/docs/intro": redirect("/docs/intro/", 301), "/docs/intro/": intro}, any_page)
    crawl(site / "docs/intro")
    assert (fate(site / "docs/install/"), fate(site / "blog/")) == ("indexed", "skipped scope")


def test_a_private_seed_may_move_with_its_robots_txt(serve, crawl, fate):
    new = serve({"/": page("home", "/a"), "/a": page("a")}, address="127.0.0.2")
    old = serve(fallback=lambda request: redirect(new / request.path, 301))
    crawl(old.url)
    assert fate(new / "a") == "indexed"


def test_a_known_redirect_that_becomes_a_seed_adds_its_target(serve, crawl, fate):
    site = serve({"/docs/": page("docs", "news"), "/docs/news": redirect("/blog/", 301)}, any_page)
    crawl(site / "docs/")
    crawl(site / "docs/news")
    assert fate(site / "blog/") == "indexed"


def test_a_known_page_that_becomes_a_seed_is_judged_by_its_own_options(serve, crawl, fate):
    site = serve({"/": page("home", "/blog/"), "/blog/": page("blog", "post")}, any_page)
    crawl(site.url, exclude="post")
    crawl(site / "blog/")
    assert fate(site / "blog/post") == "indexed"
