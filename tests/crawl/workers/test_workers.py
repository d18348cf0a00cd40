"""Several workers on one store."""

import multiprocessing
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import replace

import pytest

from spinrag.crawl.run.modes import CrawlMode
from spinrag.crawl.run.prepare import begin_run, plan_run
from spinrag.crawl.workers.config import WorkerConfig
from spinrag.crawl.workers.worker import work
from spinrag.model.options import Options
from spinrag.store.frontier import leases, queue, requeue
from spinrag.store.location import CollectionLocation
from tests.support.servers.http import PATIENCE_SECONDS, Gate, page, wait_until

pytestmark = pytest.mark.slow

OPTIONS = Options(delay=0)


def prepare(collection, seeds: list[str]) -> CollectionLocation:
    folder = collection._location
    with folder.create() as db:
        begin_run(db, plan_run(db, seeds, {}, OPTIONS, CrawlMode()))
    return folder


def be_a_worker(store: CollectionLocation, name: str) -> str:
    options = replace(OPTIONS, user_agent=name)
    with store.open() as db:
        worker = leases.register(db, time.time())
    return work(WorkerConfig(store, options, max_hosts=2), worker, threading.Event()).value


def test_two_workers_in_two_processes_lose_and_repeat_nothing(serve, collection, found):
    sites = [serve(address=f"127.0.0.{n}") for n in range(1, 7)]
    pages, names, both_at_work = 20, set(), threading.Event()

    def robots(request):
        names.add(request.headers["user-agent"])
        if len(names) == 2:
            both_at_work.set()
        both_at_work.wait(PATIENCE_SECONDS)  # or the first to start would do it all

    for number, site in enumerate(sites):
        neighbour = sites[number - 1]
        site.routes["/robots.txt"] = robots
        for n in range(pages):  # a tree, of which every branch crosses to another host
            links = [neighbour / str(child) for child in (2 * n + 1, 2 * n + 2) if child < pages]
            site.routes[f"/{n or ''}"] = page(f"silk {number} {n}", *links, sites[0].url)
    store = prepare(collection, [site.url for site in sites])

    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        endings = list(pool.map(be_a_worker, [store] * 2, ["one", "two"]))

    assert endings == ["finished"] * 2
    for site in sites:
        assert sorted(site.paths) == sorted([*site.routes, "/sitemap.xml"])
    fetched_by = {r.headers["user-agent"] for s in sites for r in s.requests if r.path == "/"}
    assert fetched_by == {"one", "two"}
    assert len(found("silk")) == len(set(found("silk"))) == len(sites) * pages


def test_a_worker_that_lost_its_lease_commits_nothing(serve, collection, crawl, fate):
    gate = Gate(page("home", "/a"))
    site = serve({"/": gate, "/a": page("a")})
    store = prepare(collection, [site.url])

    with ThreadPoolExecutor(1) as pool, store.open() as db:
        worker = pool.submit(be_a_worker, store, "silent")
        gate.wait_for_request()
        with db.transaction():
            leases.unregister_all(db, db.now())
            taken = leases.acquire(db, leases.register(db, db.now()), 1)
        gate.open()
        wait_until(worker.done)

    assert [lease.state.name for lease in taken] == ["127.0.0.1"]
    with pytest.raises(leases.LeaseLostError):
        worker.result()
    assert (fate(site.url), fate(site / "a")) == ("queued", "unknown")
    crawl()
    assert fate(site / "a") == "indexed"


def test_a_host_is_not_leased_while_its_owner_lives(collection, dead_url):
    with prepare(collection, [dead_url]).open() as db, db.transaction():
        owner, rival = leases.register(db, 0), leases.register(db, 0)
        assert len(leases.acquire(db, owner, 1)) == 1
        assert leases.acquire(db, rival, 1) == []
        leases.unregister(db, owner, 0)
        assert len(leases.acquire(db, rival, 1)) == 1


@pytest.mark.parametrize("was_read", [False, True])
def test_a_page_that_kills_its_workers_ends_the_work_of_its_host(
    serve, collection, crawl, fate, was_read
):
    site = serve({"/": page("home")})
    store = prepare(collection, [site.url])
    if was_read:
        crawl()
    with store.open() as db:
        requeue.requeue_fetched(db, [site.url])
        assert queue.has_work(db)
        set_aside = [requeue.record_crashes(db, [1], 0) for _ in range(requeue.MAX_CRASHES)]
        assert (set_aside[-2:], queue.has_work(db)) == ([0, 1], False)
    assert fate(site.url) == ("indexed" if was_read else "failed crash")
