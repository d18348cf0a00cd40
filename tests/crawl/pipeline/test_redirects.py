"""Redirects are followed hop by hop."""

from tests.support.servers.http import Reply, page, redirect


def test_every_kind_of_redirect_is_followed_and_recorded(serve, crawl, records, found):
    statuses = (301, 302, 303, 307, 308)
    hops = {f"/{n}": redirect(str(n + 1), status) for n, status in enumerate(statuses)}
    site = serve({"/": page("home", "/0"), **hops, "/5": page("silk")})
    crawl(site.url, max_depth=1)
    assert found("silk") == [site / "5"]
    stored = [records()[site / path] for path in hops]
    assert [(r.state, r.status) for r in stored] == [("redirect", status) for status in statuses]


def test_a_redirect_does_not_leak_the_scope(serve, crawl, fate):
    other = serve({"/": page("rich", "/1", "/2")}, address="127.0.0.2")
    site = serve({"/": page("home", "/out?id=1"), "/out?id=1": redirect(other.url)})
    crawl(site.url, allow_network="127.0.0.0/8")
    assert (other.paths, fate(other.url)) == ([], "skipped scope")


def test_robots_and_exclude_are_checked_on_every_hop(serve, crawl, fate):
    site = serve(
        {
            "/robots.txt": "User-agent: *\nDisallow: /secret",
            "/": page("home", "/a", "/b"),
            "/a": redirect("/a2"),
            "/a2": redirect("/secret"),
            "/b": redirect("/print"),
        }
    )
    crawl(site.url, exclude="print")
    assert site.pages == ["/", "/a", "/a2", "/b"]
    assert (fate(site / "secret"), fate(site / "print")) == ("skipped robots", "skipped excluded")


def test_a_redirect_to_another_host_obeys_the_robots_txt_of_that_host(serve, crawl, fate):
    other = serve({"/robots.txt": "User-agent: *\nDisallow: /"}, address="127.0.0.2")
    site = serve({"/": page("home", "/out"), "/out": redirect(other / "a")})
    crawl(site.url, scope="any", allow_network="127.0.0.2")
    assert (other.paths, fate(other / "a")) == (["/robots.txt"], "skipped robots")


def test_a_page_that_many_redirects_reach_is_fetched_once(serve, crawl):
    site = serve(
        {"/": page("home", "/a", "/b", "/new"), "/new": page("new")}
        | dict.fromkeys(("/a", "/b"), redirect("/new", 301))
    )
    crawl(site.url)
    assert site.pages == ["/", "/a", "/b", "/new"]


def test_a_redirect_to_itself_that_sets_a_cookie_gives_the_page(serve, crawl, found):
    def guarded(request):
        if "cookie" in request.headers:
            return page("silk")
        return Reply(302, {"Location": "/p", "Set-Cookie": "s=1"})

    site = serve({"/": page("home", "/p"), "/p": guarded})
    crawl(site.url)
    assert found("silk") == [site / "p"]


def test_a_detour_that_sets_a_cookie_gives_the_page(serve, crawl, found):
    site = serve(
        {
            "/": lambda r: page("silk") if "cookie" in r.headers else redirect("/consent"),
            "/consent": Reply(302, {"Location": "/", "Set-Cookie": "s=1"}),
        }
    )
    crawl(site.url)
    assert found("silk") == [site.url]


def test_true_loops_end_and_are_named(serve, crawl, fate):
    site = serve(
        {
            "/": page("home", "/self", "/ping"),
            "/self": redirect("/self"),
            "/ping": redirect("/pong"),
            "/pong": redirect("/ping"),
        }
    )
    crawl(site.url)
    assert fate(site / "self") == "failed redirect-loop"
    assert "failed redirect-loop" in (fate(site / "ping"), fate(site / "pong"))
    assert len(site.pages) < 10


def test_an_endless_chain_of_redirects_ends(serve, crawl, records):
    site = serve(
        {"/": page("home", "/a"), "/robots.txt": None, "/sitemap.xml": None},
        lambda request: redirect(request.path + "a"),
    )
    crawl(site.url)
    assert "redirect-loop" in {record.reason for record in records().values()}
    assert len(site.pages) < 25


def test_a_redirect_to_nowhere_fails_that_url_alone(serve, crawl, fate):
    site = serve({"/": page("home", "/a", "/b"), "/a": Reply(302), "/b": redirect("http://[oops")})
    crawl(site.url)
    assert [fate(site / "a"), fate(site / "b")] == ["failed bad-redirect"] * 2


def test_a_redirect_to_a_file_is_not_followed(serve, crawl, fate, found, tmp_path):
    file = tmp_path / "secret.html"
    file.write_text(page("silk"))
    site = serve({"/": page("home", "/a"), "/a": redirect(file.as_uri())})
    crawl(site.url, scope="any")
    assert (fate(file.as_uri()), found("silk")) == ("skipped protocol", [])
