"""How hard a host is asked, and what happens when it falters.

The server stamps a request when its thread gets to read it, so bounds on gaps leave some slack.
"""

import threading
import time
from itertools import pairwise

import pytest

from tests.support.servers.http import PATIENCE_SECONDS, Gate, Reply, in_turn, page

LEAVES = {f"/{n}": page(f"leaf {n}") for n in range(8)}
STAR = {"/": page("home", *LEAVES), **LEAVES}


def test_requests_to_a_host_are_a_quarter_second_apart_by_default(serve, collection):
    site = serve({"/": page("home", "/a", "/b", "/c")})
    collection.crawl(site.url)
    assert len(site.requests) == 6
    assert site.requests[-1].time - site.requests[0].time > 4.5 * 0.25


def test_the_ports_of_a_host_share_its_delay(serve, crawl):
    sites = [serve({"/": page("home")}) for _ in range(2)]
    crawl([site.url for site in sites], delay=0.2)
    times = [request.time for site in sites for request in site.requests]
    assert len(times) == 6
    assert max(times) - min(times) > 4.5 * 0.2


@pytest.mark.parametrize(("options", "limit"), [({}, 2), ({"per_host": 4}, 4)])
def test_a_host_gets_as_many_requests_at_once_as_allowed(serve, crawl, options, limit):
    under_way, counts, full = set(), [], threading.Event()

    def leaf(request):
        under_way.add(request.path)
        counts.append(len(under_way))
        if len(under_way) >= limit:
            full.set()
        full.wait(PATIENCE_SECONDS)
        time.sleep(0.05)  # room for one too many to arrive
        under_way.remove(request.path)
        return page(request.path)

    crawl(serve(STAR | dict.fromkeys(LEAVES, leaf)).url, **options)
    assert max(counts) == limit


def test_a_slow_host_holds_up_nobody(serve, crawl, collection):
    stuck, indexed_meanwhile = Gate(page("slow")), []
    slow = serve(STAR | dict.fromkeys(LEAVES, stuck))
    own_lines = {path: f"{body} quick {path}" for path, body in STAR.items()}  # no boilerplate
    quick = serve(own_lines, address="127.0.0.2")

    def watch(progress):
        if collection.search("quick").total == len(STAR) and not indexed_meanwhile:
            indexed_meanwhile.append(collection.search("slow").total)
            stuck.open()

    crawl(slow.url, quick.url, on_progress=watch)
    assert indexed_meanwhile == [0]
    assert slow.pages == sorted(STAR)


@pytest.mark.parametrize("status", [429, 503])
@pytest.mark.slow
def test_retry_after_rests_the_whole_host_and_the_page_comes_later(serve, crawl, fate, status):
    site = serve(STAR | {"/0": in_turn(Reply(status, {"Retry-After": "2"}), page("late"))})
    crawl(site.url, per_host=1)
    refused = site.paths.index("/0")
    assert site.requests[refused + 1].time - site.requests[refused].time > 1.95
    assert {fate(site / path) for path in STAR} == {"indexed"}


def test_other_hosts_go_on_while_one_rests(serve, crawl, collection):
    refused = Gate(page("other home", *LEAVES))

    def refuse(request):
        refused.open()
        return Reply(429, {"Retry-After": "200"})

    resting = serve({"/": refuse})
    other = serve(STAR | {"/": refused}, address="127.0.0.2")
    notes = []

    def stop_when_only_resting(progress):
        if progress.note:
            notes.append(progress.note)
            if len(other.pages) == len(STAR):
                raise KeyboardInterrupt

    summary = crawl(resting.url, other.url, on_progress=stop_when_only_resting)
    assert (resting.pages, summary.status.states["indexed"]) == (["/"], len(STAR))
    assert "127.0.0.1 answered HTTP 429" in notes[-1]


def test_a_long_retry_after_parks_the_host_also_for_the_next_run(serve, crawl, collection, fate):
    site = serve(STAR | {"/0": Reply(429, {"Retry-After": "3600"})})
    summary = crawl(site.url, per_host=1)
    assert site.paths[-1] == "/0"
    assert any("suspended" in note and "Retry-After" in note for note in summary.notes)
    assert fate(site / "7").startswith("queued")
    assert collection.why(site / "7").reason == "rate-limited"
    site.requests.clear()
    assert [host.host for host in crawl().status.parked] == ["127.0.0.1"]
    assert site.paths == []


@pytest.mark.slow
def test_a_passing_error_is_retried_with_growing_pauses(serve, crawl, fate):
    site = serve({"/": page("home", "/a"), "/a": in_turn(Reply(500), Reply(502), page("a"))})
    crawl(site.url)
    first, second = (b.time - a.time for a, b in pairwise(site.requests_for("/a")))
    assert first > 0.9
    assert second > 1.9
    assert fate(site / "a") == "indexed"


def test_a_lasting_error_is_given_up_until_the_next_run(serve, crawl, fate, monkeypatch):
    monkeypatch.setattr("spinrag.policy.politeness.retries.FIRST_BACKOFF_SECONDS", 0)
    site = serve({"/": page("home", "/a"), "/a": Reply(500)})
    crawl(site.url)
    assert (fate(site / "a"), len(site.requests_for("/a"))) == ("failed server-error", 4)
    site.routes["/a"] = page("mended")
    crawl()
    assert fate(site / "a") == "indexed"


def test_a_refusal_is_not_retried_and_its_body_is_not_read(serve, crawl, fate, found):
    reasons = {400: "http-error", 401: "login", 403: "blocked", 404: "not-found", 410: "not-found"}
    routes = {f"/{status}": Reply(status, body=page("sorry", "/help")) for status in reasons}
    site = serve({"/": page("home", *routes), **routes})
    crawl(site.url)
    assert (site.pages, found("sorry")) == (["/", *routes], [])
    assert [fate(site / path) for path in routes] == [f"failed {r}" for r in reasons.values()]


def test_a_dead_seed_does_not_stop_the_others(serve, crawl, fate, dead_url):
    site = serve(STAR)
    summary = crawl(dead_url, site.url)
    assert (fate(dead_url), site.pages) == ("failed unreachable", sorted(STAR))
    assert dead_url in summary.notes[0]
