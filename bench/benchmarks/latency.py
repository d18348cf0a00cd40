"""Time searches of the 10,000 pages of the Java documentation, beside bm25s and Pagefind.

The queries are the judged ones, the titles of pages picked at random, some that match nearly
everything, the judged ones with a typo, and each keystroke of a few. Each is asked once. spinrag
answers through its API, with snippets. bm25s is called as a library and makes no snippets, and
Pagefind runs in Chromium.
"""

import argparse
import http.client
import json
import random
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median, quantiles
from urllib.parse import urlencode

import spinrag
from bench.harness import judgements, report, search_api, searching
from bench.harness.sites import SITES
from bench.peers.defaults import SPINRAG_PROGRAM
from bench.peers.search_engines import Engine
from tests.support import programs
from tests.support.programs import BenchError

TITLES = 100
TYPED_QUERIES = 5
COLD_STARTS = 15
WARM_UP = "java.util"
TYPING = "while typing"
BROAD = (
    *("java", "class", "string", "method returns", "the", "get*", "list interface", "exception"),
    *('"returns the value"', "thread -swing", "title:stream", "+map OR +set", "iteratr"),
)


ByKind = dict[str, list[str]]
Times = dict[str, list[float]]


def queries_for(collection: spinrag.Collection) -> ByKind:
    titles = sorted({page.title.partition(" (")[0] for page in collection.export()})
    judged = [one.query for one in judgements.known_pages(judgements.JAVA_PAGES)]
    typed = random.Random(0).sample(judged, TYPED_QUERIES)
    return {
        "judged": judged,
        "titles": random.Random(0).sample(titles, TITLES),
        "broad": list(BROAD),
        "with a typo": list(map(with_typo, judged)),
        TYPING: [query[:end] for query in typed for end in range(2, len(query))],
    }


def with_typo(query: str) -> str:
    """Swap two letters in the middle of the longest word."""
    word = max(query.split(), key=len)
    at = query.index(word) + len(word) // 2
    return query[:at] + query[at + 1] + query[at] + query[at + 2 :]


def ask(connection: http.client.HTTPConnection, query: str, kind: str) -> None:
    connection.request("GET", "/api/search?" + urlencode({"q": query, "typing": kind == TYPING}))
    response = connection.getresponse()
    found = json.load(response)
    if response.status != http.client.OK:
        raise BenchError(f"{query!r} was refused: {found}")
    if kind == "judged" and not any(hit["snippet"] for hit in found["hits"]):
        raise BenchError(f"{query!r} gave no snippets.")


def seconds(task: Callable[[], object]) -> float:
    started = time.perf_counter()
    task()
    return time.perf_counter() - started


def time_queries(search: Callable[[str, str], object], queries: ByKind) -> Times:
    """Time `search`, which takes a query and its kind."""
    search(WARM_UP, "")
    times = {
        kind: [seconds(partial(search, query, kind)) for query in some]
        for kind, some in queries.items()
    }
    return {**times, "all": [one for some in times.values() for one in some]}


def time_spinrag(collection: spinrag.Collection, queries: ByKind) -> Times:
    with search_api.connected(collection.path) as connection:
        times = time_queries(partial(ask, connection), queries)
    command = (SPINRAG_PROGRAM, "search", "-C", collection.path)
    runs = (partial(programs.output, [*command, q]) for q in queries["judged"][:COLD_STARTS])
    return {**times, "spinrag search, from cold": list(map(seconds, runs))}


def time_peer(engine: Engine, queries: ByKind) -> Times:
    return time_queries(lambda query, _: engine(query, "en"), queries)


def cell(times: list[float] | None) -> str:
    if not times:
        return ""
    p95 = quantiles(times, n=20, method="inclusive")[-1]
    return f"{median(times) * 1000:.1f} / {p95 * 1000:.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench latency", description=__doc__)
    searching.add_options(parser)
    arguments, served = parser.parse_args(), [SITES["javadoc"]]
    searching.go_offline(served, arguments)
    with tempfile.TemporaryDirectory(prefix="spinrag-bench-") as name:
        crawl = searching.Crawl(served, Path(name), arguments)
        queries = queries_for(crawl.collection)
        columns = {title: time_spinrag(one, queries) for title, one in crawl.collections()}
        columns |= {title: time_peer(engine, queries) for title, engine in crawl.peers()}
        pages = crawl.collection.status().states["indexed"]
    rows = [
        [kind, str(len(times)), *(cell(column.get(kind)) for column in columns.values())]
        for kind, times in next(iter(columns.values())).items()
    ]
    print(report.table(["milliseconds, median / p95", "queries", *columns], rows))
    print(f"\n- {pages:,} pages. {report.machine()}.", *crawl.notes, sep="\n")
