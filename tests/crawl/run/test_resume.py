"""Stopping a crawl, kindly or not, and going on."""

import signal
from collections import Counter

import pytest

from tests.support.servers.http import Gate, page, sitemap, wait_until

PAGES = 400  # enough for indexing to move to a process of its own before the stop


@pytest.fixture
def stall():
    return Gate(page("silk 300", "/301"))


@pytest.fixture
def site(serve, stall):
    """A chain that stalls on the way, and pages that only the sitemap knows."""
    site = serve({f"/{n}": page(f"silk {n}", f"/{min(n + 1, 320)}") for n in range(1, PAGES)})
    site.routes |= {
        "/": page("silk home", *(f"/{n}" for n in range(1, 301))),
        "/300": stall,
        "/sitemap.xml": sitemap(*(site / str(n) for n in range(321, PAGES))),
    }
    return site


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM], ids=["Ctrl-C", "SIGTERM"])
@pytest.mark.slow
def test_an_interrupted_crawl_says_so_and_the_same_command_resumes(site, stall, cli, found, stop):
    command = ("crawl", site.url, "--delay", 0)
    process = cli.start(*command)
    stall.wait_for_request()
    process.send_signal(stop)
    _, messages = process.communicate()
    assert process.returncode == 130
    assert "Interrupted" in messages
    assert "spinrag crawl" in messages
    assert "Traceback" not in messages

    stall.open()
    assert cli(*command).returncode == 0
    assert len(found("silk")) == PAGES
    assert [path for path, times in Counter(site.paths).items() if times > 1] == ["/300"]


@pytest.mark.slow
def test_a_killed_crawl_loses_nothing_and_repeats_nothing_that_it_stored(
    site, stall, cli, collection, crawl, found
):
    process = cli.start("crawl", site.url, "--delay", 0)
    stall.wait_for_request()
    wait_until(lambda: collection.status().states["indexed"] >= 250)
    process.kill()
    process.wait()
    stored = {record.url for record in collection.export()}
    assert 250 <= len(stored) < PAGES

    stall.open()
    site.requests.clear()
    crawl()
    assert sorted(site / path for path in site.pages) == sorted(set(found("silk")) - stored)
    assert len(found("silk")) == len(set(found("silk"))) == PAGES


@pytest.mark.slow
def test_a_crawl_that_is_killed_again_and_again_at_full_speed_still_ends_whole(
    site, stall, cli, crawl, found
):
    stall.open()
    for requests in (1, 100, 350):
        process = cli.start("crawl", site.url, "--delay", 0, "--per-host", 8)
        wait_until(lambda n=requests, p=process: len(site.requests) >= n or p.poll() is not None)
        process.kill()
        process.wait()
    assert crawl().status.states["queued"] == 0
    assert len(found("silk")) == len(set(found("silk"))) == PAGES
