"""A small site goes through random events, with recrawls in between.

Once it is calm, two `recrawl --all` leave exactly what a fresh crawl gives. To try more seeds than
the suite does, give their number: `SEEDS=500 pytest tests/crawl/recrawl/test_model.py`.
"""

import os
from dataclasses import dataclass, field
from random import Random

import pytest

import spinrag
from tests.support.servers.http import Reply, page, redirect, sitemap
from tests.support.sites.changing import article, prose, tagged

SEEDS = int(os.environ.get("SEEDS", "12"))
QUICK_SEEDS = 3
STEPS = 8

FOLDERS = ("/docs/", "/docs/old/", "/docs/nl/", "/blog/")
FRONT = "/docs/"
OUTAGES = [
    Reply(404),
    Reply(403),
    Reply(200),
    redirect(FRONT, 301),
    redirect("/maintenance"),
    page(prose("parking", 300), "/docs/buy"),
    page("Access denied", head="<meta name=robots content=noindex>"),
]
GRAVES = [Reply(404), Reply(410), Reply(403), Reply(401), Reply(451), redirect("/login?next=1")]
RULES = ["", "Disallow: /", "Disallow: /docs/old/", "Disallow: /docs/nl/\nDisallow: /blog/"]
OPTIONS = {
    "exclude": [None, "/old/", r"[12]$"],
    "include": [None, None, r"/docs/(nl/|p)"],
    "scope": ["prefix", "host"],
    "max_depth": [None, None, 2],
}


@dataclass
class Page:
    name: str
    paragraphs: list[str] = field(default_factory=list)
    links: list[str] = field(default_factory=list)
    is_noindex: bool = False
    has_etag: bool = True


class Model:
    """What the site serves. Each method whose name starts with `do_` is an event."""

    def __init__(self, random, move_clock):
        self.random, self.move_clock = random, move_clock
        self.pages = {FRONT: Page("front")}
        self.others = {}
        self.listed = []
        self.rules = ""
        self.outage = None
        self.options = {}
        self.number = 0
        for _ in range(12):
            self.do_add()

    def __call__(self, request):
        if self.outage:
            return self.outage
        if request.path == "/robots.txt":
            return f"User-agent: *\n{self.rules}"
        if request.path == "/sitemap.xml":
            urls = (f"http://{request.headers['host']}{path}" for path in self.listed)
            return tagged(sitemap(*urls))(request)
        if not (one := self.pages.get(request.path)):
            return self.others.get(request.path)
        head = "<meta name=robots content=noindex>" * one.is_noindex
        text = article(one.name, *one.paragraphs, links=one.links, head=head)
        return tagged(text)(request) if one.has_etag else text

    def happen(self):
        events = [name for name in dir(self) if name.startswith("do_")]
        getattr(self, event := self.random.choice(events))()
        return event

    def _new_path(self):
        self.number += 1
        return f"{self.random.choice(FOLDERS)}p{self.number}"

    def _any(self):
        return self.pages[self.random.choice(list(self.pages))]

    def _take(self):
        """Remove a page other than the front page, and return its path with it."""
        if len(self.pages) < 2:
            self.do_add()
        path = self.random.choice(list(self.pages)[1:])
        return path, self.pages.pop(path)

    def _relink(self, old, new):
        for links in (self.listed, *(one.links for one in self.pages.values())):
            links[:] = filter(None, (new if link == old else link for link in links))

    def do_add(self):
        path = self._new_path()
        sources = [self.listed, self._any().links, *[self.pages[FRONT].links] * 2]
        self.random.choice(sources).append(path)
        self.pages[path] = Page(path, has_etag=self.random.random() < 0.7)

    def do_edit(self):
        self._any().paragraphs[:] = [f"now only 0.{self.random.randrange(100)} a metre"]

    def do_rewrite(self):
        self._any().name = prose(self.random.random(), 2)

    def do_rebuild(self):
        stamp = f"Built at 10:{self.random.randrange(60)}"
        for one in self.pages.values():
            one.paragraphs[1:] = [stamp]

    def do_copy(self):
        self._any().links.append(path := self._new_path())
        self.pages[path] = self._any()

    def do_delete(self):
        path, _ = self._take()
        self.others[path] = self.random.choice(GRAVES)
        if self.random.random() < 0.7:
            self._relink(path, None)

    def do_restore(self):
        if self.others:
            path = self.random.choice(list(self.others))
            del self.others[path]
            self.pages[path] = Page(path)
            self._any().links.append(path)

    def do_move(self):
        (old, moved), new = self._take(), self._new_path()
        self.pages[new] = moved
        self.others[old] = self.random.choice([redirect(new, 301), redirect(new, 302), None])
        if not self.others[old] or self.random.random() < 0.5:
            self._relink(old, new)

    def do_unlink(self):
        if links := self._any().links:
            links.remove(self.random.choice(links))

    def do_noindex(self):
        one = self._any()
        one.is_noindex = not one.is_noindex and one is not self.pages[FRONT]

    def do_outage(self):
        self.outage = self.random.choice(OUTAGES)

    def do_robots(self):
        self.rules = self.random.choice(RULES)

    def do_options(self):
        name = self.random.choice(list(OPTIONS))
        self.options[name] = self.random.choice(OPTIONS[name])

    def do_clock(self):
        self.move_clock(self.random.choice([-2, -0.05, 0.5, 2, 10]))


def crawl_as_far_as_possible(collection, *seeds, **options):
    """A crawl raises when its seed gives no page, and has applied its options by then."""
    try:
        collection.crawl(*seeds, delay=0, **options)
    except spinrag.SpinragError as error:
        assert "cannot crawl" in str(error)


def searchable(collection):
    """For each page and each copy of one: its state, its text, and whether search finds it.

    Search shows only one of several pages that are nearly the same, which have one title here.
    """
    titles = {hit.title for hit in collection.search("silk", 1000).hits}
    records = [r for r in collection.export(all=True) if r.state in ("indexed", "duplicate")]
    assert titles <= {record.title for record in records}
    return {record.url: (record.state, record.text, record.title in titles) for record in records}


def story(collection, url):
    why = collection.why(url)
    steps = (f"{step.via} /{step.url.split('/', 3)[3]}" for step in why.chain)
    return f"{why.state} {why.reason}: {', '.join(steps)}"


@pytest.mark.parametrize(
    "seed",
    [pytest.param(n, marks=[pytest.mark.slow] * (n >= QUICK_SEEDS)) for n in range(SEEDS)],
)
def test_two_recrawls_of_a_calm_site_give_what_a_fresh_crawl_does(
    seed, serve, collection, move_clock, monkeypatch, tmp_path
):
    monkeypatch.setattr("spinrag.crawl.review.reporting.SECOND_REQUEST_SECONDS", 0)
    random = Random(seed)
    model = Model(random, move_clock)
    url = serve(fallback=model) / FRONT
    collection.crawl(url, delay=0)
    latest = None
    for _ in range(STEPS):
        options = dict(model.options)
        print([model.happen() for _ in range(random.randint(1, 4))], model.options)
        if model.options != options:
            crawl_as_far_as_possible(collection, **model.options)
        kinds = [{}, {"all": True}, {"all": True}, {"all": True, "check_only": True}]
        kind = random.choice([*kinds, {"all": True, "max_pages": 4}, None])
        if kind is not None:
            print(kind, latest := collection.recrawl(**kind))
        if random.random() < 0.6:
            model.outage = None

    if latest and latest.ending != "finished":  # the first of the two would only finish it
        collection.recrawl(all=True)
    model.outage = None
    for _ in range(2):
        print(collection.recrawl(all=True))
    fresh = spinrag.Collection(tmp_path / "fresh", database="")
    crawl_as_far_as_possible(fresh, url, **model.options)
    ours, theirs = searchable(collection), searchable(fresh)
    differing = {url for url, _ in ours.items() ^ theirs.items()}
    for url in differing:
        print("ours:", ours.get(url), story(collection, url))
        print("fresh:", theirs.get(url), story(fresh, url))
    assert not differing
