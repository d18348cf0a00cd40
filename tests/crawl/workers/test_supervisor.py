"""--workers: processes that share the hosts of one crawl."""

import json
import os
import signal
import threading
from collections import Counter
from itertools import pairwise

import psutil
import pytest

from spinrag import UsageError
from spinrag.store.frontier.leases import LEASE_SECONDS
from tests.support.servers.http import PATIENCE_SECONDS, Reply, page, wait_until

pytestmark = pytest.mark.slow

PAGES = 30


@pytest.fixture
def sites(serve):
    """Four hosts, each a tree of pages whose links also cross to the next."""
    sites = [serve(address=f"127.0.0.{n}") for n in range(1, 5)]
    for number, site in enumerate(sites):
        for n in range(PAGES):
            children = [f"/{child}" for child in (2 * n + 1, 2 * n + 2) if child < PAGES]
            words = f"silk w{number}x{n}"
            site.routes[f"/{n or ''}"] = page(words, *children, sites[number - 1] / str(n or ""))
    return sites


def workers_of(process):
    found = []
    for child in psutil.Process(process.pid).children():
        try:
            found += [child] * ("spinrag.crawl.workers.handles" in child.cmdline())
        except psutil.Error:
            continue
    return found


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def start(cli, sites, *flags):
    process = cli.start("crawl", *(s.url for s in sites), "--workers", 2, "--json", *flags)
    wait_until(lambda: all(len(site.pages) > 2 for site in sites))
    return process


def test_workers_share_the_hosts_and_ask_for_nothing_twice(sites, crawl, found):
    summary = crawl([site.url for site in sites], workers=3)
    assert (summary.ending, summary.pages) == ("finished", len(sites) * PAGES)
    assert [sorted(site.pages) for site in sites] == [sorted(site.routes) for site in sites]
    assert len(found("silk")) == len(sites) * PAGES


@pytest.mark.parametrize("limit", [1, 7, 50])
def test_max_pages_is_exact_among_workers(sites, crawl, limit):
    summary = crawl([site.url for site in sites], workers=3, max_pages=limit)
    assert (summary.ending, summary.pages) == ("max-pages", limit)
    assert sum(len(site.pages) for site in sites) == limit
    assert crawl(max_pages=None).pages == len(sites) * PAGES - limit


def test_a_killed_worker_is_replaced_and_loses_nothing_and_hurries_no_host(sites, cli, collection):
    delay = 0.2
    process = start(cli, sites, "--delay", delay, "--archive")
    before = workers_of(process)
    assert len(before) == 2
    assert all(worker.net_connections() for worker in before)  # each has hosts
    before[0].kill()
    wait_until(lambda: set(workers_of(process)) - set(before))
    out, _ = process.communicate(timeout=PATIENCE_SECONDS)

    assert json.loads(out)["pages"] == len(sites) * PAGES
    assert collection.search("silk").total == len(sites) * PAGES
    for site in sites:
        assert max(Counter(site.pages).values()) <= 2
        gaps = sorted(b.time - a.time for a, b in pairwise(site.requests))
        assert gaps[0] > delay / 4
    assert collection.mirror(collection.path.with_name("copy")).files >= len(sites) * PAGES


def test_no_worker_outlives_a_killed_crawl(sites, cli, crawl, found):
    process = start(cli, sites)
    workers = workers_of(process)
    process.kill()
    wait_until(lambda: all(map(is_gone, workers)))
    assert len(workers) == 2
    assert sum(len(site.pages) for site in sites) < len(sites) * PAGES
    crawl()
    assert len(found("silk")) == len(sites) * PAGES


def test_ctrl_c_has_every_worker_commit(sites, cli, crawl):
    process = start(cli, sites)
    os.kill(process.pid, signal.SIGINT)
    process.communicate(timeout=PATIENCE_SECONDS)
    assert process.returncode == 130
    crawl()
    assert [sorted(site.pages) for site in sites] == [sorted(site.routes) for site in sites]


def test_a_small_crawl_starts_no_process(sites, crawl):
    children, seen = set(), threading.Event()
    before = set(psutil.Process().children())

    def last(request):
        children.update(psutil.Process().children())
        seen.set()
        return page("the end")

    sites[0].routes[f"/{PAGES - 1}"] = last
    crawl([site.url for site in sites])
    assert seen.is_set()
    assert children <= before


@pytest.mark.parametrize("workers", [0, 1000, "many"])
def test_a_wrong_number_of_workers_is_refused(crawl, dead_url, workers):
    with pytest.raises(UsageError, match="--workers wants a whole number"):
        crawl(dead_url, workers=workers)


def test_a_frozen_worker_is_killed_and_replaced(sites, cli, collection):
    process = start(cli, sites)
    frozen = workers_of(process)[0]
    frozen.suspend()
    out, _ = process.communicate(timeout=LEASE_SECONDS + PATIENCE_SECONDS)
    assert is_gone(frozen)
    assert json.loads(out)["pages"] == collection.search("silk").total == len(sites) * PAGES


def test_a_resting_host_keeps_no_pages_of_the_limit_from_the_others(sites, crawl):
    sites[0].routes["/"] = Reply(429, {"Retry-After": "100"})
    summary = crawl([site.url for site in sites[:2]], workers=2, max_pages=10, max_time=20)
    assert (summary.ending, summary.pages) == ("max-pages", 10)
