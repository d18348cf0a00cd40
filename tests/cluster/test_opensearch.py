"""--index-to."""

import json
import urllib.request
from itertools import count

import pytest

import spinrag
from bench import services
from tests.server import Reply, page
from tests.stores import require_service

pytestmark = [pytest.mark.cluster, pytest.mark.timeout(400), pytest.mark.xdist_group("search")]

_numbers = count()


@pytest.fixture(scope="module")
def server():
    require_service("opensearch")
    with services.opensearch() as url:
        yield url


@pytest.fixture
def index(server):
    return f"{server}/pages-{next(_numbers)}"


def hits(index, query):
    with urllib.request.urlopen(f"{index}/_search?size=50&q={query}") as answer:
        return sorted(hit["_source"]["url"] for hit in json.load(answer)["hits"]["hits"])


@pytest.fixture
def site(serve):
    pages = {f"/{name}": page(f"weaving {name}", title=name) for name in ("orb", "funnel", "sheet")}
    return serve({"/": page("home", *pages)} | pages)


def test_additions_changes_and_deletions_arrive(site, crawl, collection, index):
    crawl(site.url, index_to=index)
    assert hits(index, "title:orb") == [site / "orb"]
    assert len(hits(index, "text.english:weave")) == 3
    assert not (collection.path / "index").exists()

    site.routes |= {"/orb": page("dew"), "/funnel": Reply(404)}
    collection.recrawl(all=True)
    assert (hits(index, "dew"), hits(index, "weaving")) == ([site / "orb"], [site / "sheet"])
    collection.forget(site / "sheet")
    assert hits(index, "weaving") == []


def test_an_index_that_was_deleted_is_filled_again(site, on_sqlite, index):
    on_sqlite.crawl(site.url, delay=0)
    on_sqlite.reindex(index_to=index)
    urllib.request.urlopen(urllib.request.Request(index, method="DELETE")).close()
    on_sqlite.crawl()
    assert len(hits(index, "weaving")) == 3


def test_the_index_of_another_collection_is_refused(site, on_sqlite, crawl, index):
    on_sqlite.crawl(site.url, delay=0, index_to=index)
    with pytest.raises(spinrag.SpinragError, match="fed by another collection"):
        crawl(site.url, index_to=index)
    assert len(hits(index, "weaving")) == 3


def test_the_login_is_sent_and_neither_stored_nor_shown(serve, site, crawl, collection):
    guard = serve(fallback=Reply(401))
    with pytest.raises(spinrag.SpinragError, match="wants a login") as refusal:
        crawl(site.url, index_to=guard.url.replace("//", "//me:tr0ub4dor@") + "pages")
    assert guard.requests[0].headers["authorization"] == "Basic bWU6dHIwdWI0ZG9y"
    assert "tr0ub4dor" not in str(refusal.value)
    assert not site.requests
