"""One query has a limit of cost, and past it every front end refuses it in the same words."""

import asyncio
import string

import pytest
from mcp import Client as McpClient

from spinrag import UsageError
from spinrag.mcp import create_server
from spinrag.search import hits, search
from spinrag.search.highlight.highlighter import LONG_CHARACTERS, fold_text
from spinrag.search.query import filename_queries
from spinrag.search.query.cost import MAX_COST, cost_of
from spinrag.search.query.parser import parse
from spinrag.web.access import AccessPolicy
from spinrag.web.server import WebServer
from tests.support.corpus import article, prose
from tests.web.client import Client

MANY_PATTERNS = " ".join(f"name:/.*{n}.{{7}}/" for n in range(60))
TOO_MANY_STATES = "name:/.*7.{7}/"


@pytest.fixture(scope="module")
def find(corpus):
    long = {f"long{n}": article(f"{prose(n, LONG_CHARACTERS // 7)} funnel") for n in range(2)}
    return corpus(long | {"orb-2024-06-01.html": article("silk of the orb weaver 新幹線")})


@pytest.mark.parametrize(
    "query",
    [
        MANY_PATTERNS,
        "name:/(.?){900}/",
        'name:"/(.?){ 900 }.*/"',
        "name:/.?{9}{9}{9}/",
        "name:/(.?.?.?.?[a[b])]){40}/",
        "name:/(?x)(.?).{0000000000900}/",
        r"name:/\pL/",
        r"name:/[x\p{Letter}]/",
        "name:/a{" + "9" * 2000 + "}/",
        "name:*a" + "?" * 60,
        "name:" + "ab" * 1000,
        "-name:/(.?){900}/ silk",
        " ".join(f"{letter}*" for letter in string.ascii_lowercase),
        " OR ".join(f'"the {letter}*"' for letter in "abcd"),
        " OR ".join(f"link:example.org/{n}" for n in range(30)),
        " OR ".join(f"after:{1950 + n}" for n in range(60)),
        " ".join(f"+{'a.b.' * 11}{n}" for n in range(40)),
    ],
    ids=lambda query: query[:30],
)
def test_an_expensive_query_is_refused_before_any_work_is_done(find, monkeypatch, query):
    monkeypatch.delattr(search, "with_searcher")
    for ask in (find.collection.search, find.collection.suggest):
        with pytest.raises(UsageError, match=f"too expensive.* the limit is {MAX_COST}"):
            ask(query)


@pytest.mark.parametrize(
    "query",
    [
        "how does the orb weaver make its silk, and why is that so very strong? " * 40,
        "silk " + " ".join(f"{'a.b.' * 11}{n}" for n in range(60)),
        "新幹線 " + "東京から大阪まで行くにはどの電車に乗れば一番早く着きますか、" * 90,
        f'silk OR "{prose(9, 300)}" OR "orb weaver"',
        "si* " * 700,
        '"silk of the o*" -egg site:127.0.0.1 after:2000 weav* lang:en',
        r"name:/^orb-\d{4}-\d{2}-\d{2}\.(html|htm)$/",
        r"name:/^\D+\W\d/",
        " OR ".join(f"name:*.{ending}" for ending in "gz xz bz2 zip tar tgz 7z rar html".split()),
    ],
    ids=lambda query: query[:30],
)
def test_ordinary_and_long_queries_are_answered(find, query):
    assert find(query) == ["orb-2024-06-01.html"]


def test_the_costs_are_those_of_the_manual():
    queries = ["orb web", "max_depth", '"orb web"', "spin*", '"orb w*"', "name:*.gz"]
    assert [cost_of(parse(query)) for query in queries] == [2, 2, 5, 20, 152, 37]


def test_the_first_pattern_with_too_many_states_ends_the_query(find, monkeypatch):
    tried, patterns_in = [], filename_queries.patterns_in
    monkeypatch.setattr(
        filename_queries, "patterns_in", lambda text: tried.append(text) or patterns_in(text)
    )
    with pytest.raises(UsageError, match=r"too expensive.* 1,000 states"):
        find(f"{TOO_MANY_STATES} name:/8.{{7}}/")
    assert tried == ["/.*7.{7}/"]


@pytest.mark.slow
@pytest.mark.parametrize("query", [MANY_PATTERNS, TOO_MANY_STATES], ids=["points", "states"])
def test_every_front_end_gives_the_same_refusal(find, cli, query):
    with pytest.raises(UsageError) as refusal:
        find(query)
    message = str(refusal.value)

    done = cli("search", query, "-C", find.collection.path)
    assert (done.returncode, done.stderr) == (2, f"spinrag: {message}\n")

    with WebServer(find.collection, AccessPolicy(), port=0) as server:
        get = Client(server.url)
        for path in ("/api/search", "/api/suggest", "/opensearch/suggest"):
            answer = get(path, q=f"{query} si" if "suggest" in path else query)
            assert (answer.status, answer.json["detail"][:27]) == (400, message[:27])
        page = get("/", q=query)
        assert (page.status, "query is too expensive" in page.text) == (400, True)

    async def ask_as_a_model():
        async with McpClient(create_server(find.collection)) as client:
            return await client.call_tool("search", {"query": query})

    result = asyncio.run(ask_as_a_model())
    assert result.is_error
    assert message in result.content[0].text


def test_an_offset_is_refused_only_if_too_many_hits_would_be_ranked(find, monkeypatch):
    monkeypatch.setattr(search, "MAX_OFFSET", 1)
    assert len(find.collection.search("funnel", offset=1).hits) == 1
    assert find.collection.search("silk", offset=2).total == 1
    with pytest.raises(UsageError, match=r"too expensive.* offset"):
        find.collection.search("funnel", offset=2)


def test_long_pages_past_the_limit_get_a_snippet_from_their_start(find, monkeypatch):
    monkeypatch.setattr(hits, "LONG_PAGES_CHARACTERS", 2 * LONG_CHARACTERS)
    first, second = find.collection.search("funnel").hits
    assert ("funnel" in first.snippet, "funnel" in second.snippet) == (True, False)
    assert second.snippet


def test_a_text_with_many_rare_characters_is_folded_as_its_parts_are():
    text = "Café ÀÉÎÕÜ Привет ДОМ “∀∂∃∅∇∈” 東京"
    assert fold_text(text) == "".join(map(fold_text, text))
