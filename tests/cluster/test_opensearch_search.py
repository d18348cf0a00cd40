"""Searching a collection whose index is in OpenSearch."""

import asyncio
from dataclasses import replace
from itertools import count

import pytest
from mcp import Client as McpClient

import spinrag
from spinrag import mcp
from spinrag.model.url import site_of
from spinrag.search.opensearch import background
from spinrag.search.opensearch.bulk_writer import document_id
from spinrag.search.opensearch.connection import OpenSearchConnection
from spinrag.store import settings
from spinrag.web.access import AccessPolicy, build_access_policy
from spinrag.web.server import WebServer
from tests.support.corpus import article, link, prose
from tests.support.opensearch import ask, writes
from tests.support.servers.http import Reply, page, wait_until
from tests.web.client import NAME, Client

pytestmark = [pytest.mark.cluster, pytest.mark.timeout(400), pytest.mark.xdist_group("search")]

STORY = prose("story", 80)
TENTH_OF_JUNE = '<meta property="article:published_time" content="2024-06-10">'

_numbers = count()


@pytest.fixture
def index(opensearch):
    return f"{opensearch}/searched-{next(_numbers)}"


@pytest.fixture(scope="module")
def both(opensearch, corpus, tmp_path_factory):
    """One collection with its index in the folder, and a copy with its index in OpenSearch."""
    made = corpus(
        {
            "orb": article(
                f"The orb web is spun of silk, silk and dew {link('/sheet', 'hammock')}"
            ),
            "sheet": article("A sheet web catches what falls on its silk", "Sheet weavers"),
            "tools/find_2.html": article("Run find -name on the egg", "Tools", head=TENTH_OF_JUNE),
            "api": article("<h2 id=json.dump>json.dump(value)</h2>It writes a HashMap", "API"),
            "nl": article("De spinnen weven grote webben van silk", "Spinnen", "nl"),
            "ja": article("蜘蛛は糸で網を作ります", lang="ja"),
            "notes.txt": "Loose notes on silk",
            "story": article(f"basalt silk {STORY}", "Story"),
            "copy": article(f"basalt silk basalt {STORY}", "Story"),
            "docs/1.0/setup": article(f"amber old {prose(1)}", "Setup"),
            "docs/2.0/setup": article(f"amber new {prose(1)}", "Setup"),
            "docs/1.0/use": article(f"flint {prose(2)}", "Use"),
            "docs/2.0/use": article(f"flint silk {prose(3)}", "Use"),
        }
    )
    made.add(
        {
            "payroll": article(f"silk salaries {link(made.url('orb'), 'layoffs')}", "Takeover"),
            "draft": article(f"basalt basalt basalt {STORY}", "Story"),
        },
        user="ann:secret",
    )
    folder = tmp_path_factory.mktemp("remote") / "collection"
    made.collection.copy(folder)
    remote = spinrag.Collection(folder, database="")
    ask(f"{opensearch}/both", "PUT", {"settings": {"number_of_shards": 3}})
    remote.reindex(index_to=f"{opensearch}/both")
    return made, remote


def comparable(results):
    """Scores differ a little between the engines, and so does the order of equal counts."""
    facets = [sorted(map(repr, getattr(results.facets, n))) for n in results.facets.__slots__]
    hits = [replace(hit, score=0) for hit in results.hits]
    return replace(results, hits=sorted(hits, key=lambda hit: hit.url), facets=facets)


@pytest.mark.parametrize(
    "query",
    [
        *("silk", "weaving spun", '"orb web"', "silk -dew", "+silk dew", '"orb web" OR +sheet'),
        *("sil*", '"orb w*"', "title:sheet", "inurl:docs/2.0", "silk site:127.0.0.1", "lang:nl"),
        *("filetype:txt", "amber", "amber version:1.0", "version:current", "silk version:none"),
        *("before:2025", "silk after:2025", "name:*.txt", r"name:/^[A-F]\w+\W*[_-]\d/", "basalt"),
        *("find -name", "json.dump", "json.du", "hash map", "網を", "groot", "hammock", "slik"),
        *("weavverss", "silk:*) AND /(", "salaries OR dew", "layoffs OR dew", "silk salar"),
        "what catches the silk that falls on a web",
    ],
)
def test_a_query_gives_what_the_index_in_the_folder_gives(both, query):
    made, remote = both
    for public in (False, True):
        ours, theirs = (
            one.search(query, 50, facets=True, public=public) for one in (made.collection, remote)
        )
        assert comparable(theirs) == comparable(ours)
        assert theirs.hits[0].url == ours.hits[0].url


def test_scores_have_the_scale_of_the_folder(both):
    made, remote = both
    assert remote.search("dew").hits[0].score == pytest.approx(made.hit("dew").score, rel=0.25)


def test_suggestions_similar_pages_and_reports_are_those_of_the_folder(both):
    made, remote = both
    for use in (
        lambda one: one.suggest("orb we"),
        lambda one: one.search(f"link:{made.url('sheet')}").total,
        lambda one: one.search("sheet wea", typing=True).hits[0].url,
        lambda one: {hit.url for hit in one.similar(made.url("orb")).hits},
        lambda one: one.words("silk"),
        lambda one: one.show(made.url("sheet")).words,
    ):
        assert use(remote) == use(made.collection)
        assert use(remote)
    ranks = [one.show(made.url("sheet")).pagerank for one in (remote, made.collection)]
    assert ranks[0] == ranks[1] > 1
    assert not (remote.path / "index").exists()


def test_what_only_logged_in_pages_say_leaves_no_trace_in_public(both):
    _, remote = both
    for query in ("salaries", "salarys", "takeovvver", "sala", "layoffs", "site:127.0.0.2"):
        assert remote.search(query).total
        results = remote.search(query, public=True, facets=True)
        assert (results.total, results.correction, results.facets.sites) == (0, None, ())
    assert (remote.suggest("sala"), remote.suggest("sala", public=True)) == (["salaries"], [])


def test_paging_shows_each_hit_once(both, monkeypatch):
    _, remote = both
    whole = [hit.url for hit in remote.search("silk", 50).hits]
    monkeypatch.setattr("spinrag.search.opensearch.searcher.HITS_PER_REQUEST", 3)
    assert [hit.url for n in range(0, 9, 3) for hit in remote.search("silk", 3, n).hits] == whole


def test_a_query_with_too_many_clauses_loses_its_last_words_and_says_so(both, opensearch):
    made, remote = both
    limit, cluster = "indices.query.bool.max_clause_count", f"{opensearch}/_cluster/settings"
    ask(cluster, "PUT", {"transient": {limit: 100}})
    try:
        results = remote.search(f"dew {STORY} amber", correct=False)
        with pytest.raises(spinrag.UsageError, match="more parts than OpenSearch takes"):
            remote.search(" ".join(f"+{word}" for word in STORY.split()))
    finally:
        ask(cluster, "PUT", {"transient": {limit: None}})
    assert "last words were left out" in results.notice
    assert made.url("orb") in [hit.page for hit in results.hits]


def test_the_server_and_mcp_search_it(both):
    made, remote = both
    with WebServer(remote, AccessPolicy(), port=0) as server:
        get = Client(server.url)
        assert "<mark>dew</mark>" in get("/", q="dew").text
        filters = get("/api/dialog", url=made.url("docs/1.0/use")).json["filters"]
        assert [one["name"] for one in filters] == ["Site", "Version", "Language"]

    async def search():
        async with McpClient(mcp.create_server(remote)) as client:
            return (await client.call_tool("search", {"query": "dew"})).structured_content

    assert [hit["url"] for hit in asyncio.run(search())["hits"]] == [made.url("orb")]


@pytest.fixture
def site(serve):
    pages = {"/a": page(f"silk {link('/b', 'hammock')}"), "/b": page("dew"), "/c": page("moss")}
    return serve({"/": page("home", *pages)} | pages)


def found(collection, query, **options):
    results = collection.search(query, correct=False, **options)
    assert results.total == len(results.hits)
    return sorted(hit.page.rpartition("/")[2] for hit in results.hits)


def test_anchor_text_follows_a_recrawl_that_sends_only_the_pages_concerned(
    site, crawl, collection, index
):
    crawl(site.url, index_to=index)
    site.routes["/b"] = page("dew drops")
    collection.recrawl(all=True)
    assert found(collection, "hammock") == ["a", "b"]
    before = writes(index)
    site.routes["/a"] = page(f"silk {link('/b', 'ladder')}")
    collection.recrawl(all=True)
    assert (found(collection, "hammock"), found(collection, "ladder")) == ([], ["a", "b"])
    assert writes(index) == before + 2


def test_a_forgotten_page_is_gone_at_once_even_if_opensearch_keeps_it(
    site, crawl, collection, index
):
    crawl(site.url, index_to=index)
    ask(f"{index}/_settings", "PUT", {"index.blocks.write": True})
    with pytest.raises(spinrag.SpinragError, match="may still have them"):
        collection.forget(site / "a")
    assert found(collection, "silk") == found(collection, "hammock") == []
    assert (collection.suggest("sil"), collection.search("slik").correction) == ([], None)
    assert found(collection, "dew") == ["b"]


def test_a_page_that_has_come_to_need_a_login_is_hidden_before_opensearch_knows(
    site, crawl, collection, index
):
    crawl(site.url, index_to=index)
    ask(f"{index}/_settings", "PUT", {"index.blocks.write": True})
    site.routes["/c"] = page("moss for members")
    crawl(site.url, user="ann:secret")
    with pytest.raises(spinrag.SpinragError, match="403"):
        collection.recrawl(all=True, user="ann:secret")
    assert (found(collection, "moss"), found(collection, "moss", public=True)) == (["c"], [])


def test_a_public_server_hides_a_private_site_that_is_added_later(
    serve, site, crawl, collection, index
):
    crawl(site.url, index_to=index)
    access = build_access_policy("127.0.0.1", [NAME], None, True, [site_of(site.url)])
    with WebServer(collection, access, port=0) as server:
        get = Client(server.url)
        crawl(serve({"/": page(f"confidential dew {link(site / 'c', 'takeover')}")}).url)
        assert collection.search("takeover").total == 2
        for query in ("confidential", "confidentail", "takeover"):
            answer = get("/api/search", q=query).json
            assert (answer["total"], answer["correction"]) == (0, None)
        assert get("/api/suggest", q="confi").json == []
        sites = get("/api/search", q="dew", facets=True).json["facets"]["sites"]
        assert sites == [{"value": site_of(site.url), "count": 1}]


def test_a_search_uses_the_login_that_the_crawl_of_the_same_process_was_given(
    site, crawl, collection, index, monkeypatch
):
    crawl(site.url, index_to=index.replace("//", "//me:tr0ub4dor@"))
    send, last_headers = OpenSearchConnection._send, set()

    def noting_the_login(self, *request):
        last_headers.add(self._headers[-1])
        return send(self, *request)

    monkeypatch.setattr(OpenSearchConnection, "_send", noting_the_login)
    assert found(collection, "dew") == ["b"]
    assert last_headers == {"Authorization: Basic bWU6dHIwdWI0ZG9y"}


def test_a_crawl_that_is_not_small_is_fed_by_a_child_process(
    site, crawl, collection, index, monkeypatch
):
    def held(request):
        wait_until(lambda: ask(f"{index}/_count")["count"])
        return page("moss")

    monkeypatch.setattr(background, "SMALL_CRAWL_PAGES", -1)  # even no change is too much
    monkeypatch.setattr(background, "POLL_SECONDS", 0.05)
    monkeypatch.delattr(background.OpenSearchIndexer, "_operations")  # only the child can send
    site.routes["/c"] = held
    crawl(site.url, index_to=index)
    assert found(collection, "hammock OR moss") == ["a", "b", "c"]


def use_index(collection, url):
    """Name an index in the collection's options, and send it nothing."""
    with collection._location.open() as db, db.transaction():
        settings.save_options(db, replace(settings.load_options(db), index_to=url))
        settings.put(db, "feeds_as", "us")


def test_an_index_of_the_first_release_is_brought_up_to_date_by_a_search(site, on_sqlite, index):
    on_sqlite.crawl(site.url, delay=0)
    use_index(on_sqlite, index)
    fields = {"url": {"type": "keyword"}, "text": {"type": "text"}}
    ask(
        index,
        "PUT",
        {"mappings": {"dynamic": False, "_meta": {"spinrag": "us"}, "properties": fields}},
    )
    for name in ("a", "gone"):
        document = f"{index}/_doc/{document_id(site / name)}?version=3&version_type=external"
        ask(document, "PUT", {"url": site / name, "text": "silk"})
    assert (found(on_sqlite, "silk"), found(on_sqlite, "hammock")) == (["a"], ["a", "b"])
    assert ask(f"{index}/_count")["count"] == 4


def test_an_index_that_cannot_be_used_gives_an_error_without_the_password(
    serve, site, on_sqlite, index, dead_url, monkeypatch
):
    on_sqlite.crawl(site.url, delay=0)
    monkeypatch.setenv("SPINRAG_INDEX_LOGIN", "me:tr0ub4dor")
    causes = {
        f"{dead_url}pages": "cannot reach",
        serve(fallback=Reply(401)) / "pages": "refuses the one that was given",
        serve(fallback=page("welcome")) / "pages": "does not answer as an OpenSearch index",
        index: "does not exist",
    }
    with WebServer(on_sqlite, AccessPolicy(), port=0) as server:
        get = Client(server.url)
        for url, cause in causes.items():
            use_index(on_sqlite, url)
            for answer in (get("/api/search", q="silk"), get("/api/similar", url=site / "a")):
                assert answer.status == 503
                assert cause in answer.json["detail"]
                assert "tr0ub4dor" not in answer.text
