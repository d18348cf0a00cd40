"""Here the collection is always in PostgreSQL."""

import json
from collections import Counter
from functools import partial
from itertools import pairwise

import pytest

import spinrag
from tests.support import services
from tests.support.cli import Cli
from tests.support.opensearch import MAX_REQUEST_BYTES
from tests.support.servers.http import PATIENCE_SECONDS, page, wait_until
from tests.support.stores import require_service

HOSTS = 6
PAGES = 12
DELAY = 0.4


@pytest.fixture
def database(new_schema):
    return new_schema()


@pytest.fixture
def machine(tmp_path, database):
    """`machine("b")` is the command line of one that has a folder of its own."""
    made = {}
    yield lambda name: made.setdefault(name, Cli(tmp_path, tmp_path / name, database))
    for one in made.values():
        one.close()


class Web:
    """Hosts that are each a tree of pages, whose links also cross to the next.

    All have one identical page, which they reach at about the same time.

    A corridor leads to each tree. It grows for as long as `is_held`, so that the crawl lasts
    until all who are to take part have started.
    """

    def __init__(self, serve):
        self.is_held = False
        self.sites = [serve(address=f"127.0.0.{n + 1}") for n in range(HOSTS)]
        for number, site in enumerate(self.sites):
            site.routes["/robots.txt"] = "User-agent: *\nDisallow: /closed"
            site.routes["/twin"] = page("silk that every host has")
            site.fallback = partial(self._corridor, site)
            for n in range(PAGES):
                links = [f"/{child}" for child in (2 * n + 1, 2 * n + 2) if child < PAGES]
                links += ["/closed", "/twin", self.sites[number - 1] / str(n)]
                site.routes[f"/{n}"] = page(f"silk w{number}x{n}", *links)
        self.seeds = [site.url for site in self.sites]
        self.arguments = (*self.seeds, "--delay", DELAY, "--allow-trap", "all", "--json")

    def _corridor(self, site, request):
        if request.path == "/sitemap.xml":
            return None
        onward = f"/step{len(site.routes)}" if self.is_held else "/0"
        return site.routes.setdefault(request.path, page(f"silk {site / onward}", onward))

    @property
    def urls(self):
        return {site / path for site in self.sites for path in site.routes if path != "/robots.txt"}

    @property
    def indexed(self):
        twins = sorted((site / "twin" for site in self.sites), key=lambda url: (len(url), url))
        return self.urls.difference(twins[1:])

    def wait_for_more(self, number=2):
        before = {site: len(site.pages) for site in self.sites}
        wait_until(lambda: all(len(site.pages) >= had + number for site, had in before.items()))

    def summary_of(self, process):
        self.is_held = False
        out, err = process.communicate(timeout=2 * PATIENCE_SECONDS)
        assert process.returncode == 0, err
        assert "Traceback" not in err
        return json.loads(out)

    def check(self, collection, most_requests=2):
        """It holds what one undisturbed worker finds, and no host was hurried."""
        fates = {record.url: record.state for record in collection.export(all=True)}
        assert {url for url, state in fates.items() if state == "indexed"} == self.indexed
        assert "queued" not in fates.values()
        assert collection.search("silk").total == len(self.indexed)
        with collection._location.open() as db:
            assert db.value("SELECT sum(deadlocks) FROM pg_stat_database") == 0
        for site in self.sites:
            assert "/closed" not in site.paths
            assert max(Counter(site.pages).values()) <= most_requests
            # The test's own threads note the times, and on a busy machine they are late.
            assert min(b.time - a.time for a, b in pairwise(site.requests)) > DELAY / 3


@pytest.fixture
def web(serve):
    return Web(serve)


@pytest.fixture
def start_two(web, machine, owners):
    """`start_two(*flags)` gives two commands that each have hosts."""

    def start(*flags):
        web.is_held = True
        first = machine("a").start("crawl", *web.arguments, *flags)
        web.wait_for_more(1)
        second = machine("b").start("crawl", *web.arguments, *flags)
        wait_until(lambda: len(owners()) == 2)
        web.wait_for_more(3)
        return first, second

    return start


@pytest.fixture
def owners(collection):
    """`owners()` is the ids of the workers that have a host."""

    def ids():
        with collection._location.open() as db:
            return {id for (id,) in db.rows("SELECT owner FROM hosts WHERE owner IS NOT NULL")}

    return ids


@pytest.fixture(scope="session")
def opensearch():
    """The URL of a server. The tests that use it are in the xdist group "search"."""
    require_service("opensearch")
    with services.opensearch(f"http.max_content_length={MAX_REQUEST_BYTES}b") as url:
        yield url


@pytest.fixture
def on_sqlite(tmp_path):
    return spinrag.Collection(tmp_path / "local", database="")
