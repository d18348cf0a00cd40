"""Time spinrag and other crawlers on the same pages, and compare the ratios with their targets.

The crawlers take turns, so that a busy moment on the machine does not affect one of them alone.
What each crawler fetched is taken from nginx's log.
"""

import argparse
import json
import platform
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from statistics import median

from bench.harness import nginx, report, sites, timed_crawl, tls
from bench.harness.sites import Site
from bench.harness.timed_crawl import TimedCrawl
from bench.peers import defaults
from bench.peers.tuned import FLOOR, JOBS, Job, TunedCrawler
from tests.support import offline

Results = Mapping[Job, Mapping[TunedCrawler, Sequence[TimedCrawl]]]


@dataclass(frozen=True, slots=True)
class Column:
    key: str
    title: str
    decimals: int
    figure: Callable[[TimedCrawl], float]

    def median(self, runs: Sequence[TimedCrawl]) -> float:
        return median(map(self.figure, runs))

    def cell(self, runs: Sequence[TimedCrawl]) -> str:
        return f"{self.median(runs):,.{self.decimals}f}"


SECONDS = Column("seconds", "seconds", 2, lambda crawl: crawl.cost.seconds)
CPU = Column("cpu_ms", "CPU ms/page", 2, lambda crawl: crawl.cpu_seconds * 1000 / len(crawl.pages))
COLUMNS = (
    Column("pages", "pages", 0, lambda crawl: len(crawl.pages)),
    Column("files", "files", 0, lambda crawl: len(crawl.files)),
    Column("repeats", "asked twice", 0, lambda crawl: crawl.repeats),
    SECONDS,
    Column("pages_per_second", "pages/s", 0, lambda crawl: len(crawl.pages) / crawl.cost.seconds),
    CPU,
    Column("largest_mb", "MB, largest", 0, lambda crawl: crawl.cost.largest_mb),
    Column("sum_mb", "MB, all", 0, lambda crawl: crawl.cost.peak_mb),
    Column("disk_kb", "disk kB/page", 1, lambda crawl: crawl.disk_bytes / 1000 / len(crawl.pages)),
)


@dataclass(frozen=True, slots=True)
class Ratio:
    job: str
    against: str
    of: str
    target: float
    measured: float
    met: bool

    def cells(self) -> list[str]:
        bound = "at most" if self.of == "CPU" else "at least"
        target = f"{bound} {self.target:g} times the {self.of}"
        verdict = "met" if self.met else "missed"
        return [self.job, self.against, target, f"{self.measured:.2f}", verdict]


def time_crawlers(
    served: Sequence[Site], tls_files: tls.Tls | None, arguments: argparse.Namespace
) -> Results:
    for site in served:
        warm_up(site)
    results: dict[Job, dict[TunedCrawler, list[TimedCrawl]]] = {}
    for number in range(1, arguments.rounds + 1):
        for job, crawler in arguments.selected:
            crawl = timed_crawl.run(job, crawler, served, tls_files, arguments.flags)
            results.setdefault(job, {}).setdefault(crawler, []).append(crawl)
            turn = f"Round {number} of {arguments.rounds}, {job.name}, {crawler.name}"
            print(
                f"{turn}: {len(crawl.pages):,} pages in {crawl.cost.seconds:.2f} s", file=sys.stderr
            )
    return results


def warm_up(site: Site) -> None:
    """Read the files into the kernel's cache, or the first crawler alone would wait for disk."""
    for file in site.folder.rglob("*"):
        if file.is_file():
            file.read_bytes()


def each_crawler(results: Results) -> Iterator[tuple[Job, TunedCrawler, Sequence[TimedCrawl]]]:
    for job, by_crawler in results.items():
        yield from ((job, crawler, runs) for crawler, runs in by_crawler.items())


def ratios(results: Results) -> Iterator[Ratio]:
    for job, by_crawler in results.items():
        for target in job.targets:
            if job.spinrag not in by_crawler or target.peer not in by_crawler:
                continue
            ours, theirs = by_crawler[job.spinrag], by_crawler[target.peer]
            if target.of_cpu:
                of, ratio = "CPU", CPU.median(ours) / CPU.median(theirs)
            else:
                of, ratio = "speed", SECONDS.median(theirs) / SECONDS.median(ours)
            met = ratio <= target.ratio if target.of_cpu else ratio >= target.ratio
            yield Ratio(job.title, target.peer.name, of, target.ratio, ratio, met)


def protocols_used(runs: Sequence[TimedCrawl]) -> str:
    return ", ".join(sorted({protocol for crawl in runs for protocol in crawl.protocols}))


def native_calls(results: Results) -> dict[str, float]:
    """Return the floor's CPU milliseconds a page for each kind of call, the largest first."""
    runs = [crawl for by_crawler in results.values() for crawl in by_crawler.get(FLOOR, ())]
    kinds = runs[0].calls if runs else ()
    costs = {k: median(crawl.calls[k] * 1000 / len(crawl.pages) for crawl in runs) for k in kinds}
    return dict(sorted(costs.items(), key=lambda item: -item[1]))


def tables(results: Results) -> Iterator[str]:
    if rows := [ratio.cells() for ratio in ratios(results)]:
        yield report.table(["job", "against", "target", "measured", "result"], rows)
    yield report.table(
        ["job", "crawler", "spoke", *(column.title for column in COLUMNS)],
        [
            [
                job.title,
                crawler.name,
                protocols_used(runs),
                *(column.cell(runs) for column in COLUMNS),
            ]
            for job, crawler, runs in each_crawler(results)
        ],
    )
    if calls := native_calls(results):
        rows = [[k, f"{ms:.3f}", f"{ms / sum(calls.values()):.0%}"] for k, ms in calls.items()]
        yield report.table(["native call", "CPU ms/page", "share"], rows)


def notes(results: Results, served: Sequence[Site], arguments: argparse.Namespace) -> Iterator[str]:
    over = ", over TLS with HTTP/2 and gzip on offer" if arguments.tls else ""
    yield f"Sites: {', '.join(site.name for site in served)}{over}."
    rounds = arguments.rounds
    yield f"Medians of {rounds} interleaved rounds." if rounds > 1 else "One round."
    for job, crawler, runs in each_crawler(results):
        indexed = median(crawl.indexed or 0 for crawl in runs)
        found = f": {indexed:,.0f} distinct pages, and searching them works" if indexed else ""
        yield f"{job.name}: {crawler.name} {crawler.version()} {crawler.does}{found}."
    if native_calls(results):
        yield "The floor's CPU is that of its native calls. Its seconds include other work."
    if arguments.flags:
        yield f"spinrag also had `{' '.join(arguments.flags)}`."
    yield "Memory is the peak of the largest process, and that of all processes together."
    yield f"{report.machine()}, Python {platform.python_version()}, nginx {nginx.version()}."


def as_json(results: Results, served: Sequence[Site], arguments: argparse.Namespace) -> str:
    figures = {
        "sites": [site.name for site in served],
        "tls": arguments.tls,
        "ratios": list(map(asdict, ratios(results))),
        "crawlers": [
            {"job": job.title, "name": crawler.name, "spoke": protocols_used(runs)}
            | {column.key: column.median(runs) for column in COLUMNS}
            | {"rounds": list(map(SECONDS.figure, runs))}
            for job, crawler, runs in each_crawler(results)
        ],
        "native_calls_cpu_ms": native_calls(results),
        "notes": list(notes(results, served, arguments)),
    }
    return json.dumps(figures, indent=2) + "\n"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench speed", description=__doc__)
    sites.add_workload_options(parser)
    jobs = [job.name for job in JOBS]
    names = list(dict.fromkeys(crawler.name for job in JOBS for crawler in job.crawlers))
    for option, metavar, choices in (("--jobs", "JOB", jobs), ("--only", "CRAWLER", names)):
        help = f"any of {', '.join(choices)} (default: all)"
        parser.add_argument(
            option, nargs="+", choices=choices, default=choices, metavar=metavar, help=help
        )
    parser.add_argument("--rounds", type=int, metavar="N", help="default: 3, or 1 with --tiny")
    parser.add_argument("--tls", action="store_true", help="serve TLS, HTTP/2 and gzip")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the figures here")
    defaults.add_flags_option(parser)
    arguments = parser.parse_args()
    if arguments.rounds is None:
        arguments.rounds = 1 if arguments.tiny else 3
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    if arguments.json and not arguments.json.parent.is_dir():
        parser.error(f"--json: there is no folder {arguments.json.parent}")
    arguments.selected = [
        (job, crawler)
        for job in JOBS
        for crawler in job.crawlers
        if job.name in arguments.jobs and crawler.name in arguments.only
    ]
    if not arguments.selected:
        parser.error("none of those crawlers takes part in those jobs")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    real = sites.download_chosen(arguments)
    offline.enter()
    with tempfile.TemporaryDirectory(prefix="spinrag-bench-") as scratch:
        served, tls_files = real or [sites.generate(Path(scratch, "tiny"))], None
        if arguments.tls:
            served = [replace(site, scheme="https") for site in served]
            tls_files = tls.prepare(served, Path(scratch, "tls"))
        results = time_crawlers(served, tls_files, arguments)
    print(*tables(results), sep="\n\n", end="\n\n")
    for note in notes(results, served, arguments):
        print(f"- {note}")
    if arguments.json:
        arguments.json.write_text(as_json(results, served, arguments))
    for job, by_crawler in results.items():
        timed_crawl.check_same_work(job, by_crawler)
