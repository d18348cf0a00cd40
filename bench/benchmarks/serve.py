"""Measure the memory and the threads of `spinrag serve`, alone and beside a running crawl.

The server answers a steady stream of queries, first on a finished collection and then while
another process crawls into it. The benchmark fails if the peak of its resident memory grows by
more than half, if its threads pile up, or if any query fails.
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
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from urllib.parse import urlencode

import psutil

from bench.harness import report, sites
from bench.harness.measure import BYTES_PER_MB
from tests.support import offline, programs
from tests.support.programs import BenchError
from tests.support.servers.fast_http import FastServer, ReceivedRequest, reply

ADDRESS = "127.0.0.1"
PORT = 7746
MAX_MEMORY_RATIO = 1.5
MAX_EXTRA_THREADS = 6  # Each open tantivy index has one, which ends half a second after it.
QUERIES_PER_SECOND = 20
PAGES_PER_SECOND = 20
FIRST_PAGES = 300
MAX_PAGES = 1_000_000
PAGE_WORDS = 300
SECONDS_ALONE = 30

_SPINRAG = (sys.executable, "-m", "spinrag")
_WORDS = ["".join(random.Random(n).choices("aeioubdfgklmnprst", k=7)) for n in range(20_000)]
_ZIPF = list(accumulate(1 / rank for rank in range(1, len(_WORDS) + 1)))


@dataclass(frozen=True, slots=True)
class Phase:
    """What the server used while it answered queries for a while."""

    queries: int
    peak_mb: float
    peak_threads: int
    pages: int
    """The number of pages that a search found at the end."""


def words(chance: random.Random, count: int) -> str:
    return " ".join(chance.choices(_WORDS, cum_weights=_ZIPF, k=count))


def answer(request: ReceivedRequest) -> bytes:
    """Make up a page of an endless site, whose pages link to each other as a binary tree."""
    name = request.path.removeprefix("/") or "0"
    if not name.isdecimal():
        return reply(404)
    number, chance = int(name), random.Random(name)
    links = "".join(f'<a href="/{2 * number + n}">{words(chance, 2)}</a> ' for n in (1, 2))
    text = f"<title>{words(chance, 4)}</title><p>silk {words(chance, PAGE_WORDS)}<p>{links}"
    return reply(200, f'<!doctype html><html lang="en">{text}')


@contextmanager
def running(*command: str | Path) -> Iterator[subprocess.Popen[bytes]]:
    quiet = subprocess.DEVNULL
    with subprocess.Popen(command, stdout=quiet, stderr=quiet) as process:
        try:
            yield process
        finally:
            process.terminate()


def search(connection: http.client.HTTPConnection, query: str) -> int:
    """Return the number of pages that the server finds."""
    connection.request("GET", "/api/search?" + urlencode({"q": query}))
    response = connection.getresponse()
    body = response.read()
    if response.status != 200:
        raise BenchError(f"The query {query!r} got status {response.status}: {body.decode()}")
    return json.loads(body)["total"]


def under_load(server: psutil.Process, seconds: float) -> Phase:
    chance, started = random.Random(0), time.monotonic()
    queries = resident = threads = 0
    with closing(http.client.HTTPConnection(ADDRESS, PORT)) as connection:
        while time.monotonic() < started + seconds:
            search(connection, words(chance, chance.randint(1, 4)))
            queries += 1
            resident = max(resident, server.memory_info().rss)
            threads = max(threads, server.num_threads())
            time.sleep(max(0, started + queries / QUERIES_PER_SECOND - time.monotonic()))
        return Phase(queries, resident / BYTES_PER_MB, threads, search(connection, "silk"))


def measure(folder: Path, seconds: float) -> tuple[Phase, Phase]:
    """Return what the server used alone, and what it used beside a crawl of `seconds`."""
    crawl = (*_SPINRAG, "crawl", "-C", folder, f"http://{ADDRESS}:{sites.PORT}/")
    programs.output(
        [*crawl, "--delay", "0", "--max-pages", str(FIRST_PAGES), "--allow-trap", "all"]
    )
    with running(*_SPINRAG, "serve", "-C", folder, "--port", str(PORT)) as server:
        if not programs.starts_listening(server, ADDRESS, PORT):
            raise BenchError("spinrag serve did not start.")
        process = psutil.Process(server.pid)
        alone = under_load(process, min(seconds / 3, SECONDS_ALONE))
        throttle_flags = ("--delay", str(1 / PAGES_PER_SECOND), "--max-pages", str(MAX_PAGES))
        with running(*crawl, *throttle_flags) as crawler:
            beside = under_load(process, seconds)
            if crawler.poll() is not None:
                raise BenchError(f"The crawl ended early, with exit code {crawler.returncode}.")
    return alone, beside


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench serve", description=__doc__)
    length = parser.add_mutually_exclusive_group()
    length.add_argument("--seconds", type=float, default=600, help="of crawling (default: 600)")
    length.add_argument("--tiny", action="store_true", help="crawl for five seconds only")
    arguments = parser.parse_args()
    offline.enter()
    with (
        tempfile.TemporaryDirectory(prefix="spinrag-bench-") as scratch,
        FastServer(answer).serving(ADDRESS),
    ):
        alone, beside = measure(Path(scratch), 5 if arguments.tiny else arguments.seconds)
    rows = [
        [name, f"{one.queries:,}", f"{one.pages:,}", f"{one.peak_mb:.0f}", str(one.peak_threads)]
        for name, one in (("alone", alone), ("beside a crawl", beside))
    ]
    ratio = beside.peak_mb / alone.peak_mb
    print(report.table(["spinrag serve", "queries", "pages", "peak MB", "peak threads"], rows))
    print(f"\n- Beside the crawl it took {ratio:.2f} times its memory alone. {report.machine()}.")
    if beside.pages <= alone.pages:
        raise BenchError("The server did not find the pages of the running crawl.")
    if ratio > MAX_MEMORY_RATIO:
        raise BenchError(f"The memory grew to more than {MAX_MEMORY_RATIO} times its size.")
    if beside.peak_threads > alone.peak_threads + MAX_EXTRA_THREADS:
        raise BenchError(f"The server gained more than {MAX_EXTRA_THREADS} threads.")
