"""Time spinrag building a whole search engine, beside wget and Scrapy fetching the same pages.

The crawlers take turns, so that a busy moment on the machine does not fall on one of them alone.
nginx's log, not a crawler's own word, says what work was done.
"""

import argparse
import os
import platform
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import bench
from bench import BenchError, crawlers, measure, nginx, offline, report, sites
from bench.crawlers import CRAWLERS, SPINRAG, Crawler
from bench.sites import SITES, Site

MAX_CRAWL_SECONDS = 1800  # Ample for the slowest crawler on all the sites together.
MAX_WORK_DIFFERENCE = 0.01  # Parsers disagree about a few malformed links.
SHOWN_OUTPUT_CHARACTERS = 2000  # Enough for the end of a traceback.


@dataclass(frozen=True, slots=True)
class Run:
    """One crawl by one crawler."""

    cost: measure.Measurement
    pages: frozenset[str]  # The URLs that were answered with 200 and HTML.
    repeats: int  # The number of URLs that were requested more than once.
    indexed: int | None  # Only spinrag has an index.


Results = Mapping[Crawler, Sequence[Run]]


@dataclass(frozen=True, slots=True)
class Column:
    title: str
    decimals: int
    figure: Callable[[Run], float]
    compared: bool = False

    def median(self, runs: Sequence[Run]) -> float:
        return median(map(self.figure, runs))


COLUMNS = (
    Column("HTML pages", 0, lambda run: len(run.pages)),
    Column("requested twice", 0, lambda run: run.repeats),
    Column("seconds", 2, lambda run: run.cost.seconds, compared=True),
    Column("pages/s", 0, lambda run: len(run.pages) / run.cost.seconds),
    Column(
        "CPU ms/page", 2, lambda run: run.cost.cpu_seconds * 1000 / len(run.pages), compared=True
    ),
    Column("peak MB", 0, lambda run: run.cost.peak_mb, compared=True),
)


def crawl(crawler: Crawler, served: Sequence[Site]) -> Run:
    """Let one crawler loose on the sites, with a fresh server and an empty folder."""
    with tempfile.TemporaryDirectory(prefix="spinrag-bench-") as scratch:
        folder, log, output = (Path(scratch, name) for name in ("data", "access.log", "output"))
        command = crawler.command([site.seed for site in served], folder)
        os.sync()  # This crawler must not wait for the last one's writes.
        with nginx.serving(served, log):
            cost = measure.run(command, output, max_seconds=MAX_CRAWL_SECONDS)
        requests = nginx.read_log(log)
        pages = frozenset(request.url for request in requests if request.is_page)
        if cost.exceeded:
            raise BenchError(f"{crawler.name} was stopped at the {cost.exceeded} limit.")
        if cost.exit_code not in crawler.good_exit_codes or not pages:
            raise BenchError(
                f"{crawler.name} exited with {cost.exit_code} after {len(pages):,} pages:\n"
                + output.read_text(errors="replace")[-SHOWN_OUTPUT_CHARACTERS:]
            )
        repeats = sum(count > 1 for count in Counter(r.url for r in requests).values())
        indexed = check_index(folder, served) if crawler is SPINRAG else None
        return Run(cost, pages, repeats, indexed)


def check_index(collection: Path, served: Sequence[Site]) -> int:
    """Make sure that the crawl left a working search engine, and return its size in pages."""
    for site in served:
        if not crawlers.count_matches(collection, site.word):
            raise BenchError(f"spinrag does not find {site.word!r}, which is in {site.name}.")
    return crawlers.count_indexed(collection)


def race(entrants: Sequence[Crawler], served: Sequence[Site], rounds: int) -> Results:
    for site in served:
        warm_up(site)
    results: dict[Crawler, list[Run]] = {crawler: [] for crawler in entrants}
    for number in range(1, rounds + 1):
        for crawler, runs in results.items():
            run = crawl(crawler, served)
            runs.append(run)
            outcome = f"{len(run.pages):,} pages in {run.cost.seconds:.2f} s"
            print(f"Round {number} of {rounds}, {crawler.name}: {outcome}", file=sys.stderr)
    return results


def warm_up(site: Site) -> None:
    """Read the pages into the kernel's cache, or the first crawler alone would wait for disk."""
    for page in site.folder.rglob("*.html"):
        if page.is_file():
            page.read_bytes()


def figures(results: Results) -> Iterator[list[str]]:
    """Yield a row of medians for each crawler, with its costs also as multiples of spinrag's."""
    for crawler, runs in results.items():
        row = [crawler.name]
        for column in COLUMNS:
            value = column.median(runs)
            cell = f"{value:,.{column.decimals}f}"
            if column.compared and crawler is not SPINRAG and SPINRAG in results:
                cell += f" ({value / column.median(results[SPINRAG]):.2f}x)"
            row.append(cell)
        yield row


def notes(results: Results, served: Sequence[Site]) -> Iterator[str]:
    rounds = len(next(iter(results.values())))
    yield f"Sites: {', '.join(site.name for site in served)}."
    yield f"Medians of {rounds} interleaved rounds." if rounds > 1 else "One round."
    for crawler in results:
        yield f"{crawler.name} {crawler.version()} {crawler.job}."
    if SPINRAG in results:
        indexed = median(run.indexed or 0 for run in results[SPINRAG])
        yield f"spinrag indexed {indexed:,.0f} distinct pages, and searching them works."
        if len(results) > 1:
            yield "In brackets: the cost as a multiple of spinrag's."
    yield f"{report.machine()}, Python {platform.python_version()}, nginx {nginx.version()}."


def check_same_work(results: Results) -> None:
    """Times can only be compared if every run fetched the same pages, give or take a few."""
    first = next(iter(results))
    expected = results[first][0].pages
    for crawler, runs in results.items():
        for run in runs:
            missing, extra = sorted(expected - run.pages), sorted(run.pages - expected)
            if len(missing) + len(extra) > MAX_WORK_DIFFERENCE * len(expected):
                raise BenchError(
                    f"The work differs by more than {MAX_WORK_DIFFERENCE:.0%}. Against the first "
                    f"run of {first.name}, {crawler.name} lacks {len(missing):,} pages and adds "
                    f"{len(extra):,}, such as:\n"
                    + "\n".join([*(f"- {u}" for u in missing[:5]), *(f"+ {u}" for u in extra[:5])])
                )


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench.speed", description=__doc__)
    sites.add_workload_options(parser)
    crawlers.add_only_option(parser)
    parser.add_argument("--rounds", type=int, metavar="N", help="default: 3, or 1 with --tiny")
    arguments = parser.parse_args()
    if arguments.rounds is None:
        arguments.rounds = 1 if arguments.tiny else 3
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    entrants = [crawler for name, crawler in CRAWLERS.items() if name in arguments.only]
    real = [] if arguments.tiny else [SITES[name] for name in SITES if name in arguments.sites]
    sites.download(real)
    offline.enter()
    with tempfile.TemporaryDirectory(prefix="spinrag-bench-") as scratch:
        served = real or [sites.generate(Path(scratch, "tiny"))]
        results = race(entrants, served, arguments.rounds)
    header = ["crawler", *(column.title for column in COLUMNS)]
    print(report.table(header, list(figures(results))), end="\n\n")
    for note in notes(results, served):
        print(f"- {note}")
    check_same_work(results)


if __name__ == "__main__":
    bench.run(main)
