"""Time searches of the 10,000 pages of the Java documentation: through the API, and from cold.

The queries are the judged ones, the titles of pages picked at random, and some that match nearly
everything. Each is asked once, as it would be.
"""

import argparse
import http.client
import json
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from statistics import median, quantiles
from urllib.parse import urlencode

import spinrag
from bench.benchmarks.ranking import crawled
from bench.harness import judgements, report, sites
from bench.harness.sites import SITES
from tests.support import offline, programs
from tests.support.programs import BenchError

PORT = 7746
TITLES = 100
COLD_STARTS = 15
BROAD = (
    *("java", "class", "string", "method returns", "the", "get*", "list interface", "exception"),
    *('"returns the value"', "thread -swing", "title:stream", "+map OR +set", "iteratr"),
)

_SPINRAG = Path(sys.executable).with_name("spinrag")


def queries_for(collection: spinrag.Collection) -> dict[str, list[str]]:
    titles = sorted({page.title.partition(" (")[0] for page in collection.export()})
    judged = judgements.known_pages(judgements.JAVA_PAGES)
    return {
        "judged": [one.query for one in judged],
        "titles": random.Random(0).sample(titles, TITLES),
        "broad": list(BROAD),
    }


@contextmanager
def api(collection: spinrag.Collection) -> Iterator[http.client.HTTPConnection]:
    command = [_SPINRAG, "serve", "-C", collection.path, "--port", str(PORT)]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as server:
        try:
            if not programs.starts_listening(server, "127.0.0.1", PORT):
                raise BenchError("spinrag serve did not start.")
            with closing(http.client.HTTPConnection("127.0.0.1", PORT)) as connection:
                ask(connection, "java.util")
                yield connection
        finally:
            server.terminate()


def ask(connection: http.client.HTTPConnection, query: str) -> float:
    started = time.perf_counter()
    connection.request("GET", "/api/search?" + urlencode({"q": query}))
    body = connection.getresponse().read()
    seconds = time.perf_counter() - started
    found = json.loads(body)
    if not (any(hit["snippet"] for hit in found["hits"]) or found["correction"]):
        raise BenchError(f"{query!r} gave no snippets.")
    return seconds


def from_cold(*command: str | Path) -> float:
    started = time.perf_counter()
    programs.output(command)
    return time.perf_counter() - started


def row(name: str, seconds: list[float]) -> list[str]:
    p95 = quantiles(seconds, n=20, method="inclusive")[-1]
    figures = (median(seconds), p95, max(seconds))
    return [name, str(len(seconds)), *(f"{figure * 1000:.1f}" for figure in figures)]


def main() -> None:
    argparse.ArgumentParser(prog="python -m bench latency", description=__doc__).parse_args()
    sites.download([SITES["javadoc"]])
    offline.enter()
    with tempfile.TemporaryDirectory(prefix="spinrag-bench-") as scratch:
        collection = crawled([SITES["javadoc"]], Path(scratch))
        queries = queries_for(collection)
        with api(collection) as connection:
            times = {kind: [ask(connection, q) for q in some] for kind, some in queries.items()}
        search = (_SPINRAG, "search", "-C", collection.path)
        cold = [from_cold(*search, query) for query in queries["judged"][:COLD_STARTS]]
        bare = [from_cold(sys.executable, "-c", "pass") for _ in range(COLD_STARTS)]
        pages = collection.status().states["indexed"]
    rows = [
        *(row(f"API, {kind}", seconds) for kind, seconds in times.items()),
        row("API, all", [one for seconds in times.values() for one in seconds]),
        row("spinrag search, from cold", cold),
        row("Python doing nothing", bare),
    ]
    print(report.table(["milliseconds", "queries", "median", "p95", "most"], rows))
    print(f"\n- {pages:,} pages. {report.machine()}.")
