"""See whether time, memory and answers stay flat as a collection grows.

One collection is crawled in stages, from a generated site. A second has a very long queue, and
then grows to the size of the first stage. Each line is printed as soon as it is known.
"""

import argparse
import http.client
import json
import re
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random
from statistics import median, quantiles
from urllib.parse import urlencode

from bench.harness import measure, report, search_api
from bench.harness.sites import PORT
from bench.peers import defaults
from bench.peers.defaults import REQUESTS_PER_HOST, SPINRAG_PROGRAM
from spinrag.model.job import DiscoveredLink, JobKind, Via
from spinrag.model.verdict import QUEUED
from spinrag.store.frontier import queue
from spinrag.store.location import CollectionLocation
from tests.support import offline, programs
from tests.support.programs import BenchError
from tests.support.servers.fast_http import FastServer, ReceivedRequest
from tests.support.sites.synthetic import PAGES, SyntheticSite

ORIGIN = f"http://127.0.0.1:{PORT}"
MAX_CRAWL_SECONDS = 6 * 3600
MAX_RESUME_SECONDS = 600
MIN_INDEXED_SHARE = 0.99  # With fewer pages than this, the site was taken for a trap.
QUERIES_OF_A_KIND = 25
QUEUED_AT_ONCE = 50_000
# The URLs that fill the queue wait behind all others, once there are enough of those to keep a
# crawl busy. So both collections fetch the same kind of page.
LAST_PRIORITY = 1e9
HEAD_START_PAGES = 1000

HEADER = (
    *("pages held", "URLs queued", "ms/page", "growth", "CPU ms/page", "resume s", "status s"),
    *("search p95 ms", "disk kB/page", "own MB of each process", "with mapped files"),
)
TARGETS = ("target", "", "", "< 30%", "", "< 2", "< 1", "< 50", "", "< 400", "")


class Server:
    """Serves the synthetic site, and keeps count of the requests."""

    def __init__(self) -> None:
        self.site = SyntheticSite()
        self.pages = 0
        self.first_request: float | None = None

    def answer(self, request: ReceivedRequest) -> bytes:
        answer = self.site.answer(request)
        self.pages += answer.startswith(b"HTTP/1.1 200")
        self.first_request = self.first_request or request.at
        return answer


@dataclass(frozen=True, slots=True)
class Stage:
    cost: measure.Measurement  # Of the crawl that led here, with its link pass.
    fetched: int  # By that crawl.
    indexed: int
    queued: int
    status_seconds: float
    search_seconds: float
    disk_bytes: int
    resume_seconds: float

    @property
    def page_seconds(self) -> float:
        return self.cost.seconds / self.fetched

    def cells(self, first: "Stage") -> list[str]:
        processes = self.cost.processes
        return [
            *(f"{self.indexed:,}", f"{self.queued:,}", f"{self.page_seconds * 1000:.2f}"),
            "" if self is first else f"{self.page_seconds / first.page_seconds - 1:+.0%}",
            f"{self.cost.cpu_seconds * 1000 / self.fetched:.2f}",
            *(f"{self.resume_seconds:.2f}", f"{self.status_seconds:.2f}"),
            *(f"{self.search_seconds * 1000:.1f}", f"{self.disk_bytes / 1000 / self.indexed:.1f}"),
            ", ".join(f"{_name(one.command)} {one.peak_anonymous_mb:.0f}" for one in processes),
            ", ".join(f"{_name(one.command)} {one.peak_mb:.0f}" for one in processes),
        ]


def _name(command: Sequence[str]) -> str:
    """Name a child process after the module that it runs."""
    modules = re.findall(r"\bspinrag(?:\.\w+)*\.(\w+)", " ".join(command))
    return modules[-1] if modules else "main"


def crawl(collection: Path, pages: int, flags: Sequence[str]) -> measure.Measurement:
    limits = ["--delay", "0", "--per-host", str(REQUESTS_PER_HOST), "--max-pages", str(pages)]
    command = [SPINRAG_PROGRAM, "crawl", f"{ORIGIN}/", "-C", collection, *limits, *flags]
    output = collection.with_suffix(".log")
    return measure.checked("spinrag", command, output, max_seconds=MAX_CRAWL_SECONDS)


def grow(server: Server, collection: Path, held: int, size: int, flags: Sequence[str]) -> Stage:
    server.pages = 0
    cost = crawl(collection, size - held, flags)
    fetched = server.pages
    status_seconds, status = timed(SPINRAG_PROGRAM, "status", "-C", collection, "--json")
    states = json.loads(status)["states"]
    if states.get("indexed", 0) < MIN_INDEXED_SHARE * size:
        raise BenchError(f"spinrag was to index {size:,} pages, but has {states}.")
    search_seconds = search_p95(collection, list(queries(server.site, size)))
    disk_bytes = measure.disk_bytes(collection)
    return Stage(
        *(cost, fetched, states["indexed"], states.get("queued", 0), status_seconds),
        *(search_seconds, disk_bytes, resume(server, collection)),
    )


def timed(*command: str | Path) -> tuple[float, str]:
    started = time.perf_counter()
    output = programs.output(command)
    return time.perf_counter() - started, output


def resume(server: Server, collection: Path) -> float:
    """Return the seconds from resuming a crawl to its first request, at which it is killed."""
    server.first_request, output = None, collection.with_name("resume.log")
    started = time.time()
    measure.run(
        [SPINRAG_PROGRAM, "crawl", "-C", collection],
        output,
        max_seconds=MAX_RESUME_SECONDS,
        passed=lambda: measure.Limit.REQUESTS if server.first_request else None,
    )
    if server.first_request is None:
        raise BenchError(f"The crawl did not resume:\n{measure.output_tail(output)}")
    return server.first_request - started


def queries(site: SyntheticSite, pages: int) -> Iterator[str]:
    """Yield titles, phrases, and words from common to rare, alone and in pairs."""
    random = Random(pages)

    def word() -> str:
        return site.words[int(10_000 ** random.random())]

    for _ in range(min(QUERIES_OF_A_KIND, pages // 20)):
        yield site.title(random.randrange(pages // 2))
        yield f'"{site.title(random.randrange(pages // 2))}"'
        yield word()
        yield f"{word()} {word()}"


def search_p95(collection: Path, texts: Sequence[str]) -> float:
    """Return the 95th percentile of search times, through the API of a warmed-up server."""
    with search_api.connected(collection) as connection:
        answers = [search(connection, query) for query in ("see also", *texts)][1:]
    if sum(found for _, found in answers) < len(answers) / 2:
        raise BenchError("Most searches found nothing.")
    return quantiles((seconds for seconds, _ in answers), n=20, method="inclusive")[-1]


def search(connection: http.client.HTTPConnection, query: str) -> tuple[float, bool]:
    started = time.perf_counter()
    connection.request("GET", "/api/search?" + urlencode({"q": query}))
    body = connection.getresponse().read()
    return time.perf_counter() - started, bool(json.loads(body)["hits"])


def fill_queue(site: SyntheticSite, collection: Path, urls: int) -> None:
    """Queue the site's last pages, as if a sitemap had listed them."""
    way = (JobKind.PAGE, Via.SITEMAP, 1, 1, None, QUEUED)  # At depth 1, from the only seed.
    with CollectionLocation(collection).open() as db:
        db.run("PRAGMA cache_size = -1000000")  # A gigabyte: filling is not what is measured.
        for start in range(PAGES - urls, PAGES, QUEUED_AT_ONCE):
            numbers = range(start, min(start + QUEUED_AT_ONCE, PAGES))
            some = (ORIGIN + site.path(number) for number in numbers)
            found = [DiscoveredLink(url, *way, priority=LAST_PRIORITY) for url in some]
            with db.transaction():
                queue.add(db, found)


def stages(server: Server, folder: Path, arguments: argparse.Namespace) -> Iterator[Stage]:
    held = 0
    for size in arguments.pages:
        yield (stage := grow(server, folder / "pages", held, size, arguments.flags))
        held = stage.indexed
    if arguments.queued:
        held = min(HEAD_START_PAGES, arguments.pages[0] // 2)
        crawl(folder / "queue", held, arguments.flags)
        fill_queue(server.site, folder / "queue", arguments.queued)
        yield grow(server, folder / "queue", held, arguments.pages[0], arguments.flags)


def show(cells: Sequence[str]) -> None:
    print(f"| {' | '.join(map(str.rjust, cells, map(len, HEADER)))} |", flush=True)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench scale", description=__doc__)
    parser.add_argument(
        "--pages",
        nargs="+",
        type=int,
        default=[100_000, 1_000_000],
        metavar="N",
        help="the size after each stage (default: 100000 1000000)",
    )
    parser.add_argument(
        "--queued", type=int, default=10_000_000, metavar="N", help="default: 10000000; 0 skips it"
    )
    parser.add_argument("--keep", type=Path, metavar="DIR", help="leave the collections here")
    parser.add_argument("--tiny", action="store_true", help="see that all this works")
    defaults.add_flags_option(parser)
    arguments = parser.parse_args()
    if arguments.tiny:
        arguments.pages, arguments.queued = [100], 1000
    if arguments.pages != sorted(set(arguments.pages)) or arguments.pages[0] < 100:
        parser.error("--pages must rise, from 100 or more")
    if not 0 <= arguments.queued <= PAGES // 2:
        parser.error(f"--queued must be from 0 to {PAGES // 2}")
    if arguments.keep and any((arguments.keep / name).exists() for name in ("pages", "queue")):
        parser.error(f"--keep: {arguments.keep} has the collections of an earlier run")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    offline.enter()
    helps = [timed(SPINRAG_PROGRAM, "--help")[0] for _ in range(1 if arguments.tiny else 9)]
    print(f"`spinrag --help` takes {median(helps):.3f} s (target: 0.15).\n")
    for cells in (HEADER, [":".rjust(len(title), "-") for title in HEADER], TARGETS):
        show(cells)
    server = Server()
    http_server = FastServer(server.answer)
    with tempfile.TemporaryDirectory(prefix="spinrag-bench-") as scratch, http_server.serving():
        folder = arguments.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        done: list[Stage] = []
        for stage in stages(server, folder, arguments):
            done.append(stage)
            show(stage.cells(done[0]))
    served = http_server.cpu_seconds * 1000 / sum(stage.fetched for stage in done)
    print("\n- Time and memory are those of the crawl since the line above, link pass included.")
    print("- A process's own memory is the peak of its anonymous memory, sampled every 0.1 s.")
    print("- Growth is that of the time per page, over the first line.")
    print(f"- The server took {served:.2f} ms of CPU a page. {report.machine()}.")
