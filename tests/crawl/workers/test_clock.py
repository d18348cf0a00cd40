"""Crawling while the wall clock is set back or forward. The real clock is never touched."""

import json
import os
import threading
import time
from itertools import count, pairwise

import pytest

from spinrag.report import versions
from spinrag.store.archive import chronology
from spinrag.store.archive.chronology import StoredTime
from spinrag.store.archive.pages import list_archived_pages as archived_pages
from spinrag.store.frontier import leases, requeue
from spinrag.store.frontier.liveness import LivenessMonitor
from tests.support.servers.http import PATIENCE_SECONDS, Reply, in_turn, page, wait_until

pytestmark = pytest.mark.slow

HOUR = 3600
DAY = 24 * HOUR
DEFAULT_DELAY = 0.25
# The test's own threads note the times of requests, and on a busy machine they are late.
SHORTEST_GAP = DEFAULT_DELAY / 3

SITECUSTOMIZE = """
import os, time

def shifted_time(real=time.time):
    return real() + float(os.readlink({offset!r}))

time.time = shifted_time
"""

both_ways = pytest.mark.parametrize("jump", [-HOUR, HOUR], ids=["back", "forward"])


class Clock:
    """Shifts `time.time` in this process, and in every process that is started with `env`."""

    def __init__(self, folder):
        folder.mkdir()
        self._link = folder / "offset"  # a symbolic link, which is read in a single call
        (folder / "sitecustomize.py").write_text(SITECUSTOMIZE.format(offset=str(self._link)))
        paths = filter(None, [str(folder), os.environ.get("PYTHONPATH")])
        self.env = {"PYTHONPATH": os.pathsep.join(paths)}
        self.set(0)

    def set(self, offset):
        self.offset = offset
        draft = self._link.with_name("draft")
        draft.symlink_to(str(offset))
        draft.replace(self._link)

    def set_at(self, site, path, offset):
        """Set the clock when `path` is requested."""
        answer = site.routes[path]

        def route(request):
            self.set(offset)
            return answer

        site.routes[path] = route


@pytest.fixture
def clock(tmp_path, monkeypatch):
    clock, real = Clock(tmp_path / "clock"), time.time
    monkeypatch.setattr(time, "time", lambda: real() + clock.offset)
    return clock


def chain(length, name="a"):
    """Return the routes of pages that each link to the next."""
    paths = ["/", *(f"/{n}" for n in range(1, length))]
    return {path: page(f"silk {name}{n}", *paths[n + 1 : n + 2]) for n, path in enumerate(paths)}


def gaps(requests):
    return [b.time - a.time for a, b in pairwise(requests)]


@both_ways
@pytest.mark.parametrize("delay", [0, DEFAULT_DELAY])
def test_a_crawl_ends_whole_and_keeps_its_pace(serve, crawl, clock, jump, delay):
    site = serve(chain(5))
    clock.set_at(site, "/2", jump)
    summary = crawl(site.url, delay=delay, max_time=HOUR / 2)
    assert (summary.ending, summary.pages) == ("finished", 5)
    assert site.pages == sorted(site.routes)
    assert min(gaps(site.requests)) >= delay / 3


def test_max_time_ends_a_run_whose_clock_was_set_back(serve, crawl, clock):
    site = serve({"/robots.txt": "User-agent: *\nCrawl-delay: 200", **chain(2)})
    clock.set_at(site, "/robots.txt", -HOUR)
    assert crawl(site.url, max_time=1).ending == "max-time"


@both_ways
def test_a_retry_that_is_under_way_is_made(serve, crawl, clock, fate, jump):
    site = serve({"/": page("home", "/flaky", "/slow"), "/flaky": in_turn(Reply(500), page("ok"))})

    def slow(request):
        wait_until(lambda: fate(site / "flaky") in ("queued server-error", "indexed"))
        clock.set(jump)
        return page("slow")

    site.routes["/slow"] = slow
    assert crawl(site.url, max_time=PATIENCE_SECONDS / 2).ending == "finished"
    assert (fate(site / "flaky"), len(site.requests_for("/flaky"))) == ("indexed", 2)


@both_ways
def test_a_retry_after_keeps_its_length_during_a_run(serve, crawl, clock, fate, jump):
    timer = threading.Timer(0.5, clock.set, [jump])
    turns = count()

    def busy_at_first(request):
        if next(turns):
            return page("home")
        timer.start()
        return Reply(429, {"Retry-After": "2"})

    site = serve({"/": busy_at_first})
    crawl(site.url)
    timer.join()
    assert fate(site.url) == "indexed"
    assert gaps(site.requests_for("/"))[0] > 1.95


def test_a_run_follows_one_whose_clock_was_a_day_ahead(serve, crawl, clock, collection):
    site = serve(chain(4) | {"/flaky": in_turn(Reply(500), page("ok"))})
    site.routes["/"] = page("home", "/flaky", "/1")
    clock.set(DAY)
    assert crawl(site.url, delay=DEFAULT_DELAY, max_pages=2).pages == 2
    clock.set(0)
    summary = crawl(delay=DEFAULT_DELAY, max_pages=None, max_time=PATIENCE_SECONDS / 2)
    assert (summary.ending, summary.pages) == ("finished", 3)
    assert min(gaps(site.requests)) > SHORTEST_GAP
    assert len(site.requests_for("/robots.txt")) == 1
    with collection._location.open() as db:  # so it will be fetched again in 24 hours
        assert db.value("SELECT fetched_at FROM robots") <= time.time()


@pytest.mark.sqlite  # the rest is stored by the database server's clock, which stays as it is
def test_a_long_retry_after_from_a_clock_that_was_ahead_keeps_its_length(serve, crawl, clock, fate):
    busy = in_turn(Reply(429, {"Retry-After": str(HOUR)}), page("silk"))
    site = serve({"/": page("home", "/busy"), "/busy": busy})
    clock.set(DAY)
    crawl(site.url)
    for offset in (0, HOUR / 2):
        clock.set(offset)
        crawl()
        assert site.pages == ["/", "/busy"]
    clock.set(HOUR + 60)
    crawl()
    assert fate(site / "busy") == "indexed"


def test_what_a_killed_run_left_in_the_future_holds_up_nothing(serve, crawl, collection):
    site = serve(chain(3))
    crawl(site.url, max_pages=1)
    with collection._location.open() as db:
        ahead = db.now() + DAY
        owner = leases.register(db, ahead)
        db.run(
            "UPDATE hosts SET (owner, last_start, rest_until) = (?, ?, ?)", owner, ahead, ahead + 1
        )
    started, before = time.monotonic(), len(site.requests)
    assert crawl(max_pages=None).pages == 2
    assert site.requests[before].time - started > 0.95


@pytest.mark.parametrize("offset", [-DAY, DAY])
def test_a_worker_is_silent_after_one_lease_whatever_its_clock_said(collection, offset):
    seconds = 0
    monitor = LivenessMonitor(lambda: seconds)
    with collection._location.create() as db:
        dead, alive = (leases.register(db, db.now() + offset) for _ in range(2))
        assert monitor.living_workers(db) == {dead, alive}
        seconds = leases.LEASE_SECONDS - 1
        assert monitor.silent_workers(db) == set()
        leases.renew(db, alive, db.now() - offset)
        seconds = leases.LEASE_SECONDS + 1
        assert monitor.silent_workers(db) == {dead}


@both_ways
@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize("flags", [(), ("--delay", 0)], ids=["default-delay", "no-delay"])
def test_a_command_keeps_its_workers_and_its_pace(
    serve, cli, collection, clock, jump, workers, flags
):
    sites = [serve(chain(8, name), address=f"127.0.0.{n}") for n, name in enumerate("ab", 1)]
    sites[1].routes["/2"] = in_turn(Reply(500), sites[1].routes["/2"])
    clock.set_at(sites[0], "/3", jump)
    options = ("--workers", workers, "--max-time", "30m", "--json", *flags)
    done = cli("crawl", *(site.url for site in sites), *options, env=clock.env)

    assert done.returncode == 0, done.stderr
    summary = json.loads(done.stdout)
    assert (summary["ending"], summary["pages"]) == ("finished", 16)
    assert sites[0].pages == sorted(sites[0].routes)
    assert sites[1].pages == sorted([*sites[1].routes, "/2"])
    if not flags:
        assert min(gap for site in sites for gap in gaps(site.requests)) > SHORTEST_GAP
    with collection._location.open() as db:
        assert leases.register(db, db.now()) == workers + 1  # no worker was replaced
        last_visit = db.value(
            "SELECT at FROM visits JOIN urls ON visit = visits.id WHERE urls.url = ?",
            sites[0] / "7",
        )
    assert abs(last_visit - time.time()) < HOUR / 2  # the workers did see the jump


@pytest.mark.parametrize("archive", [True, False])
@pytest.mark.parametrize("offsets", [(DAY, 0), (-HOUR, DAY)], ids=["old-ahead", "new-ahead"])
def test_the_copy_that_was_really_made_last_is_the_newest(
    serve, crawl, collection, clock, tmp_path, archive, offsets
):
    site, new = serve({"/": page("old")}), page("new and longer")
    clock.set(offsets[0])
    crawl(site.url, archive=archive)
    site.routes["/"] = new
    clock.set(offsets[1])
    with collection._location.open() as db:
        requeue.requeue_fetched(db, [site.url])
    crawl()

    with collection._location.open() as db:
        assert [v.size for v in versions.versions_of(db, site.url)] == [len(new), len(page("old"))]
        for offset in (0, 2 * DAY):
            clock.set(offset)
            assert versions.find_nearest_copy(db, site.url, time.time()).size == len(new)
        if archive:
            newest = db.value("SELECT record FROM captures WHERE size = ?", len(new))
            assert [page.record for page in archived_pages(db, 1000)] == [newest]
    if archive:
        collection.mirror(tmp_path / "mirror")
        assert any("longer" in file.read_text() for file in (tmp_path / "mirror").rglob("*.html"))


def test_an_import_of_an_old_copy_corrects_no_time():
    ahead, crawled, imported = StoredTime(1, 900), StoredTime(2, 500), StoredTime(3, 100, True)
    times = chronology.corrected_times([ahead, crawled, imported])
    assert times == {1: 500 - chronology.STEP_SECONDS, 2: 500, 3: 100}
