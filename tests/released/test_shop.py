"""Every later release keeps what format 2 added to the store, and goes on from it."""

import json

import pytest

from tests.released import shop
from tests.released.shop import BRANCH, SHOP, Brand
from tests.released.stores import SHOP_FORMATS, load
from tests.support.servers.http import Reply


@pytest.fixture(params=SHOP_FORMATS)
def store(request, either_database, tmp_path):
    return load(request.param, tmp_path, either_database(), "shop")


@pytest.fixture
def sites(sample_port):
    with shop.sites() as (main, branch):
        shop.change_the_rope(main)
        yield main, branch


def urls(records):
    return sorted(record.url for record in records)


def test_it_gives_the_answers_that_it_gave_when_it_was_made(store):
    pages = store.expected["export"]
    assert all(
        map(pages[SHOP + "rope"].get, ("author", "published", "comments", "structured_data"))
    )
    assert pages[SHOP + "care-print"]["state"] == "duplicate"
    store.assert_whole()


def test_cursors_options_and_edits_go_on_without_a_request(store, sites):
    collection, news = store.collection, [SHOP + "ladder", SHOP + "rope"]
    cursor = (store.path / shop.CURSOR_FILE).read_text()
    assert urls(collection.export(since=cursor)) == news
    assert urls(collection.stream(extensions=[Brand()])) == news
    assert [site.pages for site in sites] == [[], []]

    collection.reindex(drop_selector=".sidebar")  # this has every page read again
    pages = {page.url: page for page in collection.export()}
    assert pages[SHOP + "net"].title == "Herring net"
    assert pages[SHOP + "rope"].fields == {"price": ["4 euro"]}
    assert SHOP + "basket" not in pages
    assert SHOP + "attic" not in pages
    assert collection.search("herring OR wool").hits[0].page == SHOP + "scarf"
    assert urls(collection.search("type:listing").hits) == [SHOP + "tag/silk"]
    [hit] = collection.search("heddle").hits
    assert (hit.version, urls(hit.variants)) == ("2.0", [SHOP + "manual/1.0/loom"])

    collection.crawl(exclude=None, extensions=[Brand()])
    assert urls(collection.search("spindle").hits) == [SHOP + "attic"]
    assert collection.verify().ok


def test_waiting_changes_are_delivered_and_the_held_site_can_be_given_up(
    store, sites, tmp_path, monkeypatch
):
    collection, (main, branch) = store.collection, sites
    waiting = {id for (id,) in store.sql("SELECT delivery FROM outbox")}
    assert [site.origin + "/" for site in collection.status().held_sites] == [BRANCH]
    assert urls(collection.search("arachne").hits) == [BRANCH + "staff"]

    main.routes["/hook"] = Reply(200)
    monkeypatch.setenv("INBOX", str(tmp_path))
    branch.routes.clear()
    collection.recrawl(accept=True, extensions=[Brand()], **shop.DESTINATIONS)

    posted = main.requests_for("/hook")[0].headers["idempotency-key"]
    assert posted in waiting
    [piped] = waiting - {posted}
    changes = {c["url"]: c for c in json.loads((tmp_path / piped).read_text())["changes"]}
    assert changes.keys() == {SHOP + "ladder", SHOP + "rope"}
    assert changes[SHOP + "rope"]["fields"] == {"price": {"old": ["3 euro"], "new": ["4 euro"]}}
    assert not collection.status().held_sites
    assert not collection.search("arachne").hits
