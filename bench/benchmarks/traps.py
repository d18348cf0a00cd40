"""Run spinrag, wget and Scrapy on traps, look-alikes, parser breakers and real applications.

Each runs on its default settings, spinrag without its delay, until it ends or passes a bound.
"""

import argparse
import platform
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from bench.harness import measure, report
from bench.harness.measure import BYTES_PER_MB, Limit
from bench.peers import defaults
from bench.peers.defaults import CRAWLERS, SPINRAG, Crawler, Target
from tests.support import offline, trap_sites
from tests.support.apps import APPS
from tests.support.programs import BenchError
from tests.support.trap_sites import breakers, lookalikes, traps

MAX_WASTED = 1500  # Three times what a trap should cost, and more than any look-alike needs.
MAX_WASTED_ON = {
    "everything": 8000,  # 500 for each of its traps.
    "gitweb": 4000,  # It has dozens of views of each version of each file.
}
MAX_SECONDS = 60
MAX_SECONDS_ON = {"gitweb": 240, "products": 300}  # One is slow, and the other large.
MAX_MB = 2000  # Of memory, and of files saved from the breakers.
PEER_PRODUCTS = 5000  # The whole catalogue would take the slowest peer ten minutes.
CRAWLS_AT_ONCE = 2

GENERATED = traps.SITES | lookalikes.SITES | breakers.SITES
NAMES = (*GENERATED, *APPS)
TINY = "deepening"  # It costs no crawler more than seconds.


@dataclass(frozen=True, slots=True)
class ServedSite:
    """A running site, generated or real, and how to judge a crawl of it."""

    target: Target
    pages: int
    wasted: Callable[[], int]
    found: Callable[[Path], int]  # From the folder that the crawler filled.


@dataclass(frozen=True, slots=True)
class Outcome:
    ending: str
    found: int
    pages: int
    wasted: int
    cost: measure.Measurement

    def cells(self) -> list[str]:
        return [
            self.ending,
            f"{self.found:,} of {self.pages:,}",
            f"{self.wasted:,}",
            f"{self.cost.seconds:.0f}",
            f"{self.cost.peak_mb:,.0f}",
        ]


@contextmanager
def generated(name: str, crawler: Crawler) -> Iterator[ServedSite]:
    shortened = name == "products" and crawler is not SPINRAG
    site = lookalikes.products(PEER_PRODUCTS) if shortened else GENERATED[name]()
    with trap_sites.serving(site) as server:

        def found(folder: Path) -> int:
            if crawler is SPINRAG:
                return len(site.pages - site.missing(crawler.kept(folder)))
            return len(server.log.fetched)

        proxy = f"http://127.0.0.1:{server.port}" if site.host == traps.DOMAIN else None
        target = Target(server.seed, site.options, proxy)
        yield ServedSite(target, len(site.pages), lambda: server.log.wasted, found)


@contextmanager
def real(name: str, crawler: Crawler) -> Iterator[ServedSite]:
    with APPS[name]() as app:
        pages = len(app.markers)
        yield ServedSite(
            Target(app.seed, app.options),
            pages,
            wasted=lambda: max(len(app.requests()) - pages, 0),
            found=lambda folder: pages - len(app.missing(crawler.kept(folder))),
        )


def crawl(name: str, crawler: Crawler, abandoned: threading.Event) -> Outcome:
    """Run one crawler on a fresh copy of one site."""
    max_wasted = MAX_WASTED_ON.get(name, MAX_WASTED)
    max_seconds = MAX_SECONDS_ON.get(name, MAX_SECONDS)
    with (
        tempfile.TemporaryDirectory(prefix="spinrag-bench-") as scratch,
        (real if name in APPS else generated)(name, crawler) as served,
    ):
        folder = Path(scratch, "data")

        def passed() -> Limit | None:
            if abandoned.is_set():
                return Limit.TIME
            if name in breakers.SITES and megabytes(folder) > MAX_MB:
                return Limit.DISK
            return Limit.REQUESTS if served.wasted() > max_wasted else None

        command = crawler.default_command(served.target, folder)
        output = Path(scratch, "output")
        cost = measure.run(command, output, max_seconds=max_seconds, max_mb=MAX_MB, passed=passed)
        if cost.exceeded:
            ending = f"no ({cost.exceeded})"
        elif cost.exit_code in crawler.good_exit_codes:
            ending = "yes"
        else:
            ending = f"with error {cost.exit_code}"
        outcome = Outcome(ending, served.found(folder), served.pages, served.wasted(), cost)
    print(f"{name}, {crawler.name}: {'; '.join(outcome.cells()[:3])} wasted", file=sys.stderr)
    return outcome


def megabytes(folder: Path) -> float:
    try:
        return sum(path.stat().st_size for path in folder.rglob("*")) / BYTES_PER_MB
    except FileNotFoundError:  # The crawler removed a file meanwhile. The next look will do.
        return 0


def compare(
    names: Sequence[str], crawlers: Sequence[Crawler]
) -> dict[tuple[str, Crawler], Outcome]:
    abandoned = threading.Event()
    pairs = [(name, crawler) for name in names for crawler in crawlers]
    with ThreadPoolExecutor(CRAWLS_AT_ONCE) as pool:
        try:
            # The slow sites are listed last, and starting with them keeps both threads busy.
            runs = {pair: pool.submit(crawl, *pair, abandoned) for pair in reversed(pairs)}
            return {pair: runs[pair].result() for pair in pairs}
        finally:
            abandoned.set()
            pool.shutdown(cancel_futures=True)


def notes(names: Sequence[str], crawlers: Sequence[Crawler]) -> Iterator[str]:
    more = ", ".join(f"{count:,} on {name}" for name, count in MAX_WASTED_ON.items())
    longer = ", ".join(f"{seconds} s on {name}" for name, seconds in MAX_SECONDS_ON.items())
    yield (
        f"A crawler is stopped after {MAX_WASTED:,} wasted requests ({more}), "
        f"{MAX_SECONDS} s ({longer}) or "
        f"{MAX_MB:,} MB of memory or disk. {CRAWLS_AT_ONCE} crawls run at a time."
    )
    yield (
        "Wasted: all requests but the first for each real page, robots.txt and sitemap.xml. "
        "On look-alikes that includes empty pages which lead to real ones."
    )
    yield "Real pages: for spinrag those in its export, for the others those fetched."
    if "products" in names:
        yield f"wget and Scrapy get a catalogue of only {PEER_PRODUCTS:,} products."
    if APPS.keys() & names:
        yield (
            "In applications, pages are wiki pages, commit messages and versions of files, and "
            "one request for each is not wasted. On gitweb, all ignore its `nofollow`."
        )
    versions = ", ".join(f"{crawler.name} {crawler.version()}" for crawler in crawlers)
    yield f"{versions}. {report.machine()}, Python {platform.python_version()}."


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench traps", description=__doc__)
    workload = parser.add_mutually_exclusive_group()
    workload.add_argument(
        "--sites",
        nargs="+",
        choices=NAMES,
        default=NAMES,
        metavar="NAME",
        help=f"any of {', '.join(NAMES)} (default: all)",
    )
    workload.add_argument(
        "--tiny", action="store_true", help="crawl one small trap, to see that all this works"
    )
    defaults.add_only_option(parser)
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    crawlers = [crawler for name, crawler in CRAWLERS.items() if name in arguments.only]
    names = [TINY] if arguments.tiny else [name for name in NAMES if name in arguments.sites]
    offline.enter()
    outcomes = compare(names, crawlers)
    header = ["site", "crawler", "ended by itself", "real pages", "wasted", "seconds", "peak MB"]
    rows = [
        [name if crawler is crawlers[0] else "", crawler.name, *outcome.cells()]
        for (name, crawler), outcome in outcomes.items()
    ]
    print(report.table(header, rows), end="\n\n")
    for note in notes(names, crawlers):
        print(f"- {note}")
    if arguments.tiny and any(outcome.found < outcome.pages for outcome in outcomes.values()):
        raise BenchError("Every crawler should have found all the pages of this site.")
