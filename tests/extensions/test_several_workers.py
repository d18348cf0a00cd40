"""The extensions give the same crawl with several workers, on hosts that link to each other."""

import time
from collections import Counter
from functools import partial

import pytest

import spinrag
from spinrag.crawl.extension import load_extensions
from spinrag.crawl.workers.config import WorkerConfig
from spinrag.crawl.workers.supervisor import worker_count
from spinrag.extensions.forms.state import DigestSet, JournalLimits
from spinrag.extensions.registry import EXTENSIONS
from spinrag.extensions.render.queries import HostPace, exchange_leases
from spinrag.extensions.survey.priority import EXTRA_PAGES
from spinrag.model.host import HostState
from spinrag.model.options import Options
from spinrag.store.frontier import leases
from tests.extensions.ascend.test_ascend import apache
from tests.extensions.backlinks.test_backlinks import combined
from tests.extensions.focus.test_focus import TOPIC, hub, link, off, on
from tests.extensions.forms.library import FORM, Library, submissions
from tests.support.servers.http import Reply, page, redirect, wait_until

pytestmark = pytest.mark.slow

ANYWHERE = {"scope": "any", "allow_network": "127.0.0.0/8"}


@pytest.fixture
def hosts(serve):
    return lambda number: [serve(address=f"127.0.0.{n + 1}") for n in range(number)]


def indexed(collection):
    return {record.url for record in collection.export()}


def search_on_another_host(front, engine, is_redirected=False):
    """Give `front` a form and records, and let `engine` list them. Return the records' URLs."""
    library = Library(form=FORM if is_redirected else FORM.replace("/search", engine / "search"))
    library.show = lambda values, found: library.listing(values, found).replace(
        'href="/', f'href="{front.url}'
    )

    def answer(request):
        is_search = request.path.startswith("/search")
        return redirect(engine / request.path, 301) if is_search else library(request)

    front.fallback = answer
    engine.fallback = lambda request: library(request) if "?" in request.path else None
    return library.urls(front)


@pytest.mark.parametrize("is_redirected", [False, True])
def test_a_form_moves_to_the_host_that_answers_it(
    hosts, crawl, collection, monkeypatch, is_redirected
):
    monkeypatch.setattr("spinrag.crawl.frontier.frontier.IDLE_SECONDS", -1)  # hosts come and go
    front, engine = hosts(2)
    records = search_on_another_host(front, engine, is_redirected)
    [form] = crawl(front.url, forms=True, **ANYWHERE).status.forms
    assert indexed(collection) == {front.url, *records}
    assert (form.state, form.submissions) == ("done", len(submissions(engine)))
    assert form.records == len(records)
    assert max(Counter(engine.pages).values()) == 1


def test_forms_ascend_and_backlinks_find_with_two_workers_what_they_find_with_one(
    hosts, tmp_path, new_database
):
    front, engine, files, blog = hosts(4)
    records = search_on_another_host(front, engine)
    files.routes |= {"/a/": apache("/a/", "orphan.txt"), "/a/orphan.txt": "silk"}
    files.fallback = lambda request: page("any folder") if request.path.endswith("/") else None
    blog.routes |= {"/shy": page("shy"), "/linked": page("linked"), "/": Reply(404)}
    blog.routes["/fan"] = page("fan", front.url, files / "a/b/c.zip", files / "links")
    files.routes["/links"] = page("links", blog / "linked")
    log = tmp_path / "access.log"
    log.write_text("".join(combined(blog / name, "/") + "\n" for name in ("fan", "shy", "linked")))

    def pages_with(workers):
        collection = spinrag.Collection(tmp_path / str(workers), database=new_database())
        options = {"forms": True, "ascend": True, "backlinks": [log], **ANYWHERE}
        collection.crawl(front.url, workers=workers, delay=0, **options)
        return indexed(collection)

    pages = pages_with(2)
    assert pages >= {*records, files / "a/orphan.txt", blog / "fan", blog / "linked"}
    assert not pages & {blog / "shy", files / "a/b/"}
    assert pages == pages_with(1)


def test_a_link_that_another_worker_finds_confirms_a_guess_under_way(
    hosts, crawl, fate, collection
):
    site, other = hosts(2)
    site.routes["/a/b/page"] = page("start")

    def forbidden_after_the_link(request):
        wait_until(lambda: collection.why(site / "a/").chain[-1].via == "link")
        return Reply(403)

    def link_during_the_guess(request):
        wait_until(lambda: site.requests_for("/a/"))
        return page("other", site / "a/")

    site.routes["/a/"], other.routes["/"] = forbidden_after_the_link, link_during_the_guess
    crawl(site / "a/b/page", other.url, ascend=True, workers=2, **ANYWHERE)
    assert (fate(site / "a/"), fate(site / "a/b/")) == ("failed blocked", "skipped no-listing")


def test_a_survey_by_two_workers_takes_the_same_few_pages_of_each_host(hosts, crawl):
    sites, inner = hosts(6), [f"/{n}" for n in range(9)]
    for number, site in enumerate(sites):
        others = sites[number - 1].url, sites[number - 2] / "5"
        site.fallback = partial(lambda others, _: page(str(others), *inner, *others), others)
    summary = crawl(sites[0].url, sites[3].url, survey=True, max_pages=99, workers=2, **ANYWHERE)
    assert (summary.ending, summary.survey.answering) == ("finished", len(sites))
    assert [len(site.pages) for site in sites] == [1 + EXTRA_PAGES] * len(sites)


def test_two_workers_learn_from_one_example_and_leave_the_worse_host_waiting(hosts, crawl, records):
    examples, good, poor, poorer = sites = hosts(4)
    examples.routes["/"] = on("example")
    for site, make, words in [(good, on, TOPIC), (poor, off, "go"), (poorer, off, "go")]:
        site.routes["/"] = hub(*(link(f"/{n}", f"{words} {n}") for n in range(40)))
        site.routes |= {f"/{n}": make(site / str(n)) for n in range(40)}
    seeds = [site.url for site in sites[1:]]
    summary = crawl(seeds, like=[examples.url], max_pages=34, workers=2, **ANYWHERE)
    assert summary.harvest.pages == sum(len(site.pages) for site in sites) == 34
    assert len(good.pages) > 2 * len(poor.pages + poorer.pages)
    assert summary.harvest.relevant >= len(good.pages) - 1


@pytest.mark.parametrize(
    ("option", "most"), [({"forms": True}, 7), ({"render": True}, 1), ({"topic": "silk"}, 1)]
)
def test_browsers_and_focused_crawls_get_more_workers_only_on_request(
    collection, monkeypatch, option, most
):
    monkeypatch.setattr("spinrag.crawl.workers.supervisor.count_cores", lambda: 8)

    def count(db, **given):
        options = Options(**option, **given)
        extensions = load_extensions(EXTENSIONS, options)
        return worker_count(db, WorkerConfig(collection._location, options, extensions=extensions))

    with collection._location.create() as db:
        assert (count(db), count(db, workers=2)) == ((1, most), (2, 2))


def test_the_hosts_of_a_worker_share_the_memory_for_links():
    limits = JournalLimits()
    large, small = (DigestSet("met", {}, 3_000, limits) for _ in range(2))
    for links, number in [(large, 3_000), (small, 1_100)]:
        for n in range(number):
            links.add(str(n))
    assert large.size + small.size <= 3_000 + DigestSet.chunk_size
    assert ("0" in large, "2999" in large, "0" in small) == (False, True, True)
    assert "2999" in DigestSet("met", large.checkpoint(), 3_000, JournalLimits())


def test_a_request_lease_goes_to_its_waiter_with_the_pace_or_when_its_holder_dies(collection):
    with collection._location.create() as db:
        first, second = (leases.register(db, db.now()) for _ in range(2))

        def take(worker, *released):
            return exchange_leases(db, worker, released, ["a.org"])

        assert (len(take(first)), take(second)) == (1, [])
        paused = HostState("a.org", time.monotonic() - 60, time.monotonic() + 90)
        assert take(first, HostPace(paused, 7)) == []
        [pace] = take(second)
        assert (pace.state.rest_until, pace.crawl_delay) == (
            pytest.approx(paused.rest_until, abs=5),
            7,
        )
        leases.unregister(db, second, db.now())
        [pace] = take(first)
        assert pace.state.last_start > paused.last_start + 50  # It may just have sent a request.
