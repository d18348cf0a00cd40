"""A crawl that is after servers, not pages. All links lead to servers of the test's own."""

from functools import partial

import pytest

from spinrag import UsageError
from spinrag.extensions.survey import priority as rules
from tests.support.servers.http import Gate, Reply, page, redirect, sitemap, wait_until

pytestmark = pytest.mark.slow

LOOPBACK = "127.0.0.0/8"
INNER = [f"/{n}" for n in range(20)]
FEW = 1 + rules.EXTRA_PAGES


@pytest.fixture
def survey(crawl):
    return partial(crawl, survey=True, max_pages=200, allow_network=LOOPBACK)


@pytest.fixture
def hosts(serve):
    """`hosts(n)` are sites with twenty inner pages, of which each links to the next."""

    def start(number):
        inner = {path: page(f"inner {path}", *INNER) for path in INNER}
        sites = [serve(inner, address=f"127.0.1.{n + 1}") for n in range(number)]
        for site, following in zip(sites, sites[1:] + sites[:1], strict=True):
            site.routes["/"] = page(f"home {site.url}", *INNER, following.url)
        return sites

    return start


def test_a_survey_needs_a_limit_now_and_later(hosts, survey, crawl, cli, collection):
    [site] = hosts(1)
    refused = cli("crawl", site.url, "--survey")
    assert refused.returncode == 2
    assert "--max-pages or --max-time" in refused.stderr
    assert not collection.path.exists()
    survey(site.url)
    with pytest.raises(UsageError, match="--reset survey"):
        crawl(max_pages=None)


def test_it_takes_a_few_pages_of_each_host_until_it_is_reset(hosts, survey, crawl, fate):
    sites = hosts(3)
    sites[0].routes["/robots.txt"] = "Sitemap: /map.xml"
    sites[0].routes["/map.xml"] = sitemap(sites[0] / "listed")
    summary = survey(sites[0].url)
    assert (summary.ending, summary.survey.answering) == ("finished", 3)
    assert [len(site.paths) for site in sites] == [1 + FEW] * 3
    assert fate(sites[1] / "19") == "skipped surveyed"
    assert survey(sites[0].url).pages == 0

    crawl(survey=None, max_pages=None)
    assert [set(INNER) <= set(site.pages) for site in sites] == [True] * 3
    assert "/listed" in sites[0].pages


def test_new_hosts_go_before_second_pages(hosts, survey, monkeypatch):
    monkeypatch.setattr("spinrag.extensions.survey.scheduler.GRACE_SECONDS", 60)
    sites = hosts(8)
    survey(sites[0].url, max_pages=8)
    assert [site.pages for site in sites] == [["/"]] * 8


def test_a_host_that_stalls_holds_up_no_other(hosts, survey, monkeypatch):
    monkeypatch.setattr("spinrag.extensions.survey.scheduler.GRACE_SECONDS", 0)
    first, slow = hosts(2)

    def late(request):
        wait_until(lambda: len(first.pages) == FEW)

    slow.routes["/robots.txt"] = late
    assert survey(first.url).pages == 2 * FEW


def test_spare_pages_are_those_likely_to_name_other_servers(hosts, serve, survey):
    [site], far = hosts(1), serve({"/": page("far")}, address="127.0.2.1")
    site.routes["/"] = page("<a href=/a/b/c>Our friends</a>", "/login", *INNER, "/x/links.html")
    site.routes["/a/b/c"] = page("friends", far.url)
    survey(site.url)
    assert site.pages == ["/", "/0", "/a/b/c", "/x/links.html"]
    assert far.pages == ["/"]


def test_every_server_of_a_host_is_asked_and_redirects_are_followed(serve, survey):
    moves = {"/": redirect("/a"), "/a": redirect("/b"), "/b": page("moved")}
    ports = [serve(moves, address="127.0.0.2") for _ in range(2 * FEW)]
    survey(serve({"/": page("home", *(site.url for site in ports))}).url)
    assert [site.pages for site in ports] == [["/", "/a", "/b"]] * len(ports)


def test_a_failing_server_is_asked_once_and_a_dead_one_spoils_no_neighbour(serve, survey, dead_url):
    failing = serve({"/robots.txt": ""}, Reply(500), address="127.0.0.2")
    neighbour = serve({"/": page("alive")}, address="127.0.0.9")
    links = [failing / "a", failing / "b", dead_url, dead_url + "a", neighbour.url]
    summary = survey(serve({"/": page("home", *links)}).url)
    assert (failing.pages, neighbour.pages) == (["/a"], ["/"])
    assert (summary.survey.answering, summary.survey.dead) == (3, 1)


def test_endless_subdomains_wait_behind_other_hosts(hosts, serve, survey, monkeypatch):
    monkeypatch.setattr("spinrag.extensions.survey.queries.SERVERS_PER_DOMAIN", 2)
    monkeypatch.setattr("spinrag.extensions.survey.scheduler.GRACE_SECONDS", 60)
    sites, maze = hosts(5), serve(name="maze.localhost")
    names = [f"http://n{n}.localhost:{maze.port}/" for n in range(30)]
    maze.routes["/"] = page("maze", *names)
    survey(sites[0].url, maze.url, max_pages=8, allow_network=[LOOPBACK, "::1"])
    assert ([site.pages for site in sites], len(maze.pages)) == ([["/"]] * 5, 3)
    assert survey().survey.answering == 5 + 1 + 30


def test_it_keeps_its_manners(hosts, survey):
    first, second = hosts(2)
    second.routes["/robots.txt"] = "User-agent: *\nDisallow: /0\nCrawl-delay: 0.2"
    survey(first.url)
    assert "/0" not in second.pages
    assert second.requests[-1].time - second.requests[0].time >= 0.2 * len(second.pages) - 0.01


def test_a_scope_that_is_given_still_holds(hosts, survey):
    first, second = hosts(2)
    assert survey(first.url, scope="host").survey.linked == 1
    assert second.paths == []


def test_a_killed_survey_goes_on_and_counts_each_server_once(hosts, cli, collection):
    sites = hosts(5)
    stall = sites[3].routes["/"] = Gate(sites[3].routes["/"])
    process = cli.start(
        *("crawl", sites[0].url, "--survey", "--max-time", "10m"),
        *("--delay", 0, "--allow-network", LOOPBACK),
    )
    stall.wait_for_request()
    wait_until(lambda: collection.census().total.answering == 4)
    process.kill()
    process.wait()
    stall.open()
    messages = cli("crawl").stderr
    assert "5 servers: 5 answering" in messages
    assert "spinrag census" in messages
    counted = sorted((server.origin, server.pages) for server in collection.census().servers)
    assert counted == [(site.origin, FEW) for site in sites]
    assert [len(set(site.pages)) for site in sites] == [FEW] * 5
