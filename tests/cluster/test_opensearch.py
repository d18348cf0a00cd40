"""Feeding an index in OpenSearch, with --index-to."""

import json
import random
import shutil
import urllib.request
from contextlib import closing
from itertools import count
from pathlib import Path

import pytest

import spinrag
from spinrag.model.options import Options
from spinrag.search.opensearch import indexer
from spinrag.search.opensearch.bulk_writer import document_id
from tests.support.opensearch import ask, writes
from tests.support.servers.http import Reply, page
from tests.support.servers.proxy import Proxy

pytestmark = [pytest.mark.cluster, pytest.mark.timeout(400), pytest.mark.xdist_group("search")]

_numbers = count()


@pytest.fixture(scope="module")
def fed_early(opensearch, corpus):
    """A collection, its index and a pattern for its secret page.

    `forget` waits until OpenSearch lets go of recent writes. The other tests pass that time.
    """
    pages = {f"{n}": page(f"weaving w{n}") for n in range(30)} | {"secret": page("zqxjkvbw")}
    made = corpus(pages, index_to=f"{opensearch}/early")
    return made.collection, f"{opensearch}/early", "*/secret"


@pytest.fixture
def index(opensearch, fed_early):
    return f"{opensearch}/pages-{next(_numbers)}"


@pytest.fixture
def no_expunging_wait(monkeypatch):
    """`forget` would wait up to half a minute for OpenSearch to let go of pages just written."""
    monkeypatch.setattr("spinrag.search.opensearch.client.RETENTION_SECONDS", 0)


def hits(index, query):
    with urllib.request.urlopen(f"{index}/_search?size=50&q={query}") as answer:
        return sorted(hit["_source"]["url"] for hit in json.load(answer)["hits"]["hits"])


@pytest.fixture
def site(serve):
    pages = {f"/{name}": page(f"weaving {name}", title=name) for name in ("orb", "funnel", "sheet")}
    return serve({"/": page("home", *pages)} | pages)


def test_additions_changes_and_deletions_arrive(site, crawl, collection, index, no_expunging_wait):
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
    with pytest.raises(spinrag.SpinragError, match="used by another collection"):
        crawl(site.url, index_to=index)
    assert len(hits(index, "weaving")) == 3


def test_the_login_is_sent_and_neither_stored_nor_shown(serve, site, crawl, collection):
    guard = serve(fallback=Reply(401))
    with pytest.raises(spinrag.SpinragError, match="wants a login") as refusal:
        crawl(site.url, index_to=guard.url.replace("//", "//me:tr0ub4dor@") + "pages")
    assert guard.requests[0].headers["authorization"] == "Basic bWU6dHIwdWI0ZG9y"
    assert "tr0ub4dor" not in str(refusal.value)
    assert not site.requests


@pytest.fixture
def restored(site, on_sqlite, index, tmp_path, no_expunging_wait):
    """A collection that was put back from a backup, after its index had got three more changes."""
    on_sqlite.crawl(site.url, delay=0, index_to=index)
    shutil.copytree(on_sqlite.path, tmp_path / "backup")
    site.routes |= {"/orb": page("weaving later", "/new"), "/new": page("weaving anew")}
    on_sqlite.recrawl(all=True)
    on_sqlite.forget(site / "funnel")
    assert hits(index, "weaving") == [site / "new", site / "orb", site / "sheet"]
    shutil.rmtree(on_sqlite.path)
    shutil.copytree(tmp_path / "backup", on_sqlite.path)
    return on_sqlite


def test_a_search_after_a_restore_is_refused_until_the_index_is_filled_again(restored, index):
    with pytest.raises(spinrag.SpinragError, match="does not match the store"):
        restored.search("weaving")
    assert len(hits(index, "later")) == 1
    restored.reindex()
    assert (restored.search("weaving").total, restored.search("later").total) == (3, 0)


def test_forget_after_a_restore_removes_the_page_and_what_the_store_lacks(site, restored, index):
    restored.forget(site / "orb")
    assert hits(index, "weaving") == [site / "funnel", site / "sheet"]


def test_a_run_without_changes_notices_a_restore_and_spares_other_documents(site, restored, index):
    ask(f"{index}/_doc/theirs", "PUT", {"url": "https://example.org/", "text": "handmade"})
    restored.crawl()
    assert hits(index, "weaving") == [site / "funnel", site / "orb", site / "sheet"]
    assert (hits(index, "later"), hits(index, "handmade")) == ([], ["https://example.org/"])


def test_a_run_sends_only_what_has_changed(site, crawl, collection, index):
    crawl(site.url, index_to=index)
    before = writes(index)
    site.routes["/orb"] = page("weaving orb again", title="orb")
    collection.recrawl(all=True)
    collection.crawl()
    assert writes(index) == before + 1


def test_a_feeder_that_is_overtaken_does_not_start_over(
    site, on_sqlite, index, monkeypatch, no_expunging_wait
):
    on_sqlite.crawl(site.url, delay=0)
    with on_sqlite._location.open() as db:
        slow = indexer.OpenSearchIndexer(db, Options(index_to=index))
        bulk = slow._index.bulk

        def overtaken(operations):
            site.routes["/orb"] = page("weaving orb later", title="orb")
            on_sqlite.recrawl(all=True, index_to=index)
            return bulk(operations)

        monkeypatch.setattr(slow._index, "bulk", overtaken)
        slow.catch_up()
        assert slow._state().generation == 1
    assert hits(index, "later") == [site / "orb"]


def test_forget_fails_while_opensearch_keeps_the_page(site, on_sqlite, index, no_expunging_wait):
    on_sqlite.crawl(site.url, delay=0, index_to=index)
    ask(f"{index}/_settings", "PUT", {"index.blocks.write": True})
    with pytest.raises(spinrag.SpinragError, match=r"OpenSearch may still have them.*403"):
        on_sqlite.forget(site / "orb")
    ask(f"{index}/_settings", "PUT", {"index.blocks.write": False})
    on_sqlite.forget(site / "orb")
    assert hits(index, "title:orb") == []

    document = f"{index}/_doc/{document_id(site / 'sheet')}"
    ask(f"{document}?version={2**62}&version_type=external", "PUT", {"url": site / "sheet"})
    with pytest.raises(spinrag.SpinragError, match=r"OpenSearch may still have them.*409"):
        on_sqlite.forget(site / "sheet")


def cyrillic(seed, words):
    letters = random.Random(seed).choices("абвгдежзиклмнопрстуф", k=6 * words)
    return " ".join("".join(letters[n : n + 6]) for n in range(0, len(letters), 6))


def test_a_bulk_that_is_too_large_is_split_and_a_page_that_is_too_large_is_cut(
    serve, on_sqlite, index, caplog
):
    pages = {f"/{n}": page(f"weaving {cyrillic(n, 5_000)} ending") for n in range(8)}
    pages["/huge"] = page(f"weaving {cyrillic(9, 25_000)} ending")
    site = serve({"/": page("home", *pages)} | pages)
    on_sqlite.crawl(site.url, delay=0, index_to=index)
    assert (len(hits(index, "weaving")), len(hits(index, "ending"))) == (9, 8)
    assert f"{site / 'huge'} is too large for one request" in caplog.text


def test_a_page_that_is_refused_is_reported_and_leaves_no_stale_version(
    site, on_sqlite, index, caplog
):
    ask(index, "PUT", {"mappings": {"properties": {"description": {"type": "long"}}}})
    on_sqlite.crawl(site.url, delay=0, index_to=index)
    assert hits(index, "title:orb") == [site / "orb"]
    site.routes["/orb"] = page("weaving orb", head='<meta name="description" content="words">')
    site.routes["/sheet"] = page("weaving sheet later", title="sheet")
    on_sqlite.recrawl(all=True)
    assert hits(index, "text:weaving") == [site / "funnel", site / "sheet"]
    assert hits(index, "text:later") == [site / "sheet"]
    assert f"OpenSearch refused {site / 'orb'}" in caplog.text


def test_the_authority_and_the_proxy_are_used_and_no_redirect_is_followed(
    serve, site, on_sqlite, ca_cert
):
    plain = serve()
    secure = serve(fallback=Reply(307, {"Location": plain / "pages"}), tls=True)
    url = secure.url.replace("//", "//me:tr0ub4dor@") + "pages"
    on_sqlite.crawl(site.url, delay=0)
    with pytest.raises(spinrag.SpinragError, match="--ca-cert"):
        on_sqlite.reindex(index_to=url)
    assert not secure.requests
    with closing(Proxy(login="you:pass")) as proxy:
        way = {"ca_cert": ca_cert, "proxy": f"http://you:pass@{proxy.address}"}
        for command in (on_sqlite.reindex, on_sqlite.crawl):
            with pytest.raises(spinrag.SpinragError, match="answered 307"):
                command(index_to=url, **way)
    assert [head.split()[0] for head in proxy.heads] == ["CONNECT"] * 2
    assert "bWU6dHIwdWI0ZG9y" not in "".join(proxy.heads)
    assert secure.requests[0].headers["authorization"] == "Basic bWU6dHIwdWI0ZG9y"
    assert not plain.requests


def test_forget_removes_the_text_from_the_files_of_opensearch(opensearch, fed_early):
    collection, index, secret = fed_early
    [node] = ask(f"{opensearch}/_nodes/stats/fs")["nodes"].values()
    [uuid] = (one["settings"]["index"]["uuid"] for one in ask(index).values())
    folder = Path(node["fs"]["data"][0]["path"], "indices", uuid)

    def files_with_secret():
        files = (file for file in folder.rglob("*") if file.is_file())
        return [file.name for file in files if b"qxjkvbw" in file.read_bytes()]

    assert files_with_secret()
    assert collection.forget(secret).notes == ()
    assert files_with_secret() == []
    assert len(hits(index, "weaving")) == 30
