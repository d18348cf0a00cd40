"""Fetching robots.txt and obeying it. The matching of its rules is tested under policy/."""

from itertools import pairwise

import pytest

from spinrag import SpinragError
from tests.support.servers.http import Gate, Reply, in_turn, page, redirect

PAGES = {"/": page("home", "/open", "/secret"), "/open": page("open"), "/secret": page("secret")}
NO_SECRET = "User-agent: *\nDisallow: /secret\n"
NOTHING = b"User-agent: *\nDisallow: /\n"


def age_robots_files(collection, hours: float) -> None:
    with collection._location.open() as db:
        db.run("UPDATE robots SET fetched_at = fetched_at - ?", hours * 3600)


def test_robots_txt_is_read_first_and_once(serve, crawl, fate):
    site = serve(PAGES | {"/robots.txt": NO_SECRET})
    crawl(site.url, per_host=8)
    assert (site.paths[0], site.paths.count("/robots.txt")) == ("/robots.txt", 1)
    assert (site.pages, fate(site / "secret")) == (["/", "/open"], "skipped robots")


def test_each_port_has_its_own_robots_txt(serve, crawl):
    strict, lenient = serve(PAGES | {"/robots.txt": NO_SECRET}), serve(PAGES)
    crawl(strict.url, lenient.url)
    assert (strict.pages, lenient.pages) == (["/", "/open"], ["/", "/open", "/secret"])


@pytest.mark.parametrize("start", [b"\xef\xbb\xbf", b"# Stra\xdfe\n"], ids=["BOM", "not UTF-8"])
def test_odd_bytes_do_not_hide_the_rules(serve, crawl, start):
    site = serve(PAGES | {"/robots.txt": Reply(body=start + NOTHING)})
    with pytest.raises(SpinragError, match=r"Disallow: /.*--ignore-robots"):
        crawl(site.url)
    assert site.paths == ["/robots.txt"]


def test_our_own_group_outranks_the_star_group(serve, crawl):
    site = serve(PAGES | {"/robots.txt": Reply(body=b"User-agent: SpinRag\nAllow: /\n" + NOTHING)})
    crawl(site.url)
    assert site.pages == sorted(PAGES)


def test_robot_name_picks_the_group_and_changing_it_judges_again(serve, crawl):
    robots = "User-agent: orb\nDisallow: /open\nUser-agent: spinrag\nDisallow: /secret"
    site = serve(PAGES | {"/robots.txt": robots})
    crawl(site.url, robot_name="orb")
    assert site.pages == ["/", "/secret"]
    crawl(robot_name=None)
    assert site.pages == sorted(PAGES)


@pytest.mark.parametrize("status", [401, 403, 404, 410])
def test_a_4xx_allows_everything_whatever_its_body_says(serve, crawl, status):
    site = serve(PAGES | {"/robots.txt": Reply(status, body=NOTHING)})
    crawl(site.url)
    assert site.pages == sorted(PAGES)


@pytest.mark.slow
def test_an_unreachable_robots_txt_allows_nothing_until_a_later_run(
    serve, crawl, fate, monkeypatch
):
    monkeypatch.setattr("spinrag.policy.politeness.backoff.MAX_BACKOFF_SECONDS", 0.1)
    mute = Gate(None)
    answers = [Reply(500), Reply(503), Reply(429), mute, b""]
    sites = [
        serve(PAGES | {"/robots.txt": answer}, address=f"127.0.0.{n}")
        for n, answer in enumerate(answers, start=1)
    ]
    with pytest.raises(SpinragError, match=r"robots\.txt could not be read"):
        crawl([site.url for site in sites], timeout=1)
    mute.open()
    for site in sites:
        assert set(site.paths) == {"/robots.txt"}
        assert 2 <= len(site.paths) <= 8
        assert fate(site.url) == "queued robots-unreachable"
        site.routes["/robots.txt"] = NO_SECRET
    crawl(timeout=None)
    assert [site.pages for site in sites] == [["/", "/open"]] * len(sites)


def test_a_robots_txt_that_fails_once_is_asked_for_again(serve, crawl):
    site = serve(PAGES | {"/robots.txt": in_turn(Reply(500), NO_SECRET)})
    crawl(site.url)
    assert site.pages == ["/", "/open"]


def test_five_redirects_are_followed_and_the_rules_bind_the_first_host(serve, crawl):
    hops = {f"/{n}": redirect(f"/{n + 1}") for n in range(1, 5)}
    other = serve(hops | {"/5": NO_SECRET}, address="127.0.0.2")
    site = serve(PAGES | {"/robots.txt": redirect(other / "1", 301)})
    crawl(site.url, allow_network="127.0.0.2")
    assert site.pages == ["/", "/open"]


def test_a_robots_txt_that_redirects_for_ever_counts_as_absent(serve, crawl):
    site = serve(PAGES | {"/robots.txt": redirect("/robots.txt")})
    crawl(site.url)
    assert site.pages == sorted(PAGES)


def test_the_first_500_kib_of_a_huge_robots_txt_are_obeyed(serve, crawl):
    comment = "#" * 1023 + "\n"
    site = serve(PAGES | {"/robots.txt": comment * 499 + NO_SECRET + comment * 3000})
    crawl(site.url, max_size="10kB")
    assert site.pages == ["/", "/open"]


@pytest.mark.parametrize(("hours", "fetched"), [(23, "/open"), (25, "/secret")])
def test_a_copy_of_robots_txt_serves_for_a_day(serve, crawl, collection, hours, fetched):
    site = serve(PAGES | {"/robots.txt": in_turn(NO_SECRET, "User-agent: *\nDisallow: /open")})
    site.routes["/"] = page("home", "/more", "/open", "/secret")
    crawl(site.url, max_pages=1)
    age_robots_files(collection, hours)
    crawl(max_pages=None)
    assert site.pages == ["/", "/more", fetched]


def test_a_forbidden_seed_is_tried_again_when_its_owner_has_opened_the_door(serve, crawl):
    site = serve(PAGES | {"/robots.txt": in_turn(Reply(body=NOTHING), NO_SECRET)})
    with pytest.raises(SpinragError):
        crawl(site.url)
    crawl(site.url)
    assert site.pages == ["/", "/open"]


def test_crawl_delay_spaces_the_requests(serve, crawl):
    site = serve(PAGES | {"/robots.txt": "User-agent: *\nCrawl-delay: 0.3"})
    crawl(site.url, per_host=8)
    gaps = [b.time - a.time for a, b in pairwise(site.requests)]
    assert len(gaps) == 4
    assert min(gaps) > 0.2


def test_a_crawl_delay_above_five_minutes_parks_the_host_and_says_so(serve, crawl):
    site = serve(PAGES | {"/robots.txt": "User-agent: *\nCrawl-delay: 3600"})
    summary = crawl(site.url)
    assert site.paths == ["/robots.txt", "/"]
    assert any("suspended" in note and "Crawl-delay" in note for note in summary.notes)
    assert crawl().status.states["queued"] >= 2
    assert site.paths == ["/robots.txt", "/"]


def test_ignore_robots_covers_the_hosts_of_the_seeds_alone(serve, crawl):
    other = serve(PAGES | {"/robots.txt": NO_SECRET}, address="127.0.0.2")
    own = serve(PAGES | {"/robots.txt": NO_SECRET + "Crawl-delay: 3600"})
    own.routes["/secret"] = page("secret", other.url)
    crawl(own.url, ignore_robots=True, scope="any", allow_network="127.0.0.2")
    assert (own.pages, other.pages) == (sorted(PAGES), ["/", "/open"])


def test_ignore_robots_does_not_pass_to_a_later_seed(serve, crawl):
    own, other = (serve(PAGES | {"/robots.txt": NO_SECRET}, address=f"127.0.0.{n}") for n in (1, 2))
    crawl(own.url, ignore_robots=True)
    crawl(other.url)
    assert (own.pages, other.pages) == (sorted(PAGES), ["/", "/open"])


def test_ignore_robots_on_a_later_run_fetches_what_was_refused(serve, crawl, fate):
    site = serve(PAGES | {"/robots.txt": NO_SECRET})
    site.routes["/open"] = page("open", "/deep", head='<meta name=robots content="none">')
    crawl(site.url)
    crawl(ignore_robots=True)
    assert (fate(site / "secret"), fate(site / "open")) == ("indexed", "indexed")
    assert "/deep" in site.pages


def test_ignore_robots_needs_no_working_robots_txt(serve, crawl):
    site = serve(PAGES | {"/robots.txt": Reply(500)})
    crawl(site.url, ignore_robots=True)
    assert site.pages == sorted(PAGES)
