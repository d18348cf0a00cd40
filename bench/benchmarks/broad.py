"""Crawl many slow hosts at the default pace, within the usual limit of open files.

The server's own log says how fast that went, and whether any request came too soon.
"""

import argparse
import os
import resource
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from ipaddress import IPv4Address
from itertools import accumulate, pairwise
from pathlib import Path
from typing import NamedTuple

from bench.harness import measure, report
from bench.harness.sites import PORT
from bench.peers import defaults
from bench.peers.defaults import SPINRAG_PROGRAM
from tests.support import offline
from tests.support.programs import BenchError
from tests.support.servers.fast_http import FastServer, ReceivedRequest
from tests.support.sites.synthetic import SyntheticSite

FIRST_ADDRESS = IPv4Address("127.1.0.1")
OPEN_FILES = 1024
DELAY_SECONDS, PER_HOST = 0.25, 2  # What spinrag promises by default.
CLOCK_SLACK_SECONDS = 0.001
BUSY_SHARE = 0.8  # Of one core for a process, or of all for the machine: then CPU is what binds.
MAX_CRAWL_SECONDS = 3600


class Served(NamedTuple):
    asked_at: float
    answered_at: float
    is_page: bool


class Web:
    """Each address has an edition of its own of one small site."""

    def __init__(self, hosts: int, pages: int) -> None:
        self.editions = {str(FIRST_ADDRESS + number): number for number in range(hosts)}
        self.log: defaultdict[str, list[Served]] = defaultdict(list)
        self.site = SyntheticSite(pages)

    def answer(self, request: ReceivedRequest) -> bytes:
        answer = self.site.answer(request, self.editions[request.address])
        is_page = answer.startswith(b"HTTP/1.1 200")
        self.log[request.address].append(Served(request.at, time.time(), is_page))
        return answer

    @property
    def seeds(self) -> list[str]:
        return [f"http://{address}:{PORT}/" for address in self.editions]

    @property
    def served(self) -> list[Served]:
        return [one for host in self.log.values() for one in host]

    @property
    def pages(self) -> int:
        return sum(one.is_page for one in self.served)

    @property
    def fetching_seconds(self) -> float:
        """Return the time from the first request to the last response."""
        served = self.served
        return max(one.answered_at for one in served) - min(one.asked_at for one in served)

    @property
    def gaps(self) -> list[float]:
        """Return the times between the starts of consecutive requests to one host."""
        starts = (sorted(one.asked_at for one in host) for host in self.log.values())
        return [later - earlier for times in starts for earlier, later in pairwise(times)]


def raise_file_limit() -> None:
    """Raise the limit of open files, so that the server is not the bottleneck."""
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))


def most_at_once(log: Sequence[Served]) -> int:
    steps = sorted([*((one.asked_at, 1) for one in log), *((one.answered_at, -1) for one in log)])
    return max(accumulate(step for _, step in steps))


def crawl(web: Web, folder: Path, flags: Sequence[str]) -> measure.Measurement:
    seeds = folder / "seeds.txt"
    seeds.write_text("".join(f"{seed}\n" for seed in web.seeds))
    limited = ["sh", "-c", f'ulimit -n {OPEN_FILES} && exec "$@"', "sh"]
    command = [*limited, SPINRAG_PROGRAM, "crawl", "--seeds", seeds, "-C", folder / "data", *flags]
    return measure.checked("spinrag", command, folder / "output", max_seconds=MAX_CRAWL_SECONDS)


def figures(
    web: Web, cost: measure.Measurement, server_cores: float
) -> Iterator[tuple[str, str, str]]:
    """Yield each figure's name and value, and the verdict if it has a target."""

    def verdict(is_met: bool, target: str) -> str:
        return f"{target}: {'met' if is_met else 'missed'}"

    log, pages, fetching = web.served, web.pages, web.fetching_seconds
    yield "hosts", f"{len(web.log):,}", ""
    yield "pages", f"{pages:,}", ""
    yield "requests", f"{len(log):,}", ""
    yield "seconds", f"{cost.seconds:.1f}", ""
    yield "seconds from first request to last", f"{fetching:.1f}", ""
    yield "seconds that the pace alone takes", f"{paced_seconds(web):.1f}", ""
    yield "pages a second", f"{pages / cost.seconds:,.0f}", ""
    yield "CPU ms a page", f"{cost.cpu_seconds * 1000 / pages:.2f}", ""
    cores = cost.cpu_seconds / cost.seconds
    busiest = max(process.cpu_seconds for process in cost.processes) / cost.seconds
    is_bound = max(busiest, (cores + server_cores) / len(os.sched_getaffinity(0))) >= BUSY_SHARE
    yield "cores in use", f"{cores:.2f}", verdict(is_bound, "bound by CPU")
    yield "cores in use, busiest process", f"{busiest:.2f}", ""
    yield "cores in use, server", f"{server_cores:.2f}", ""
    yield "peak MB, largest process", f"{cost.largest_mb:.0f}", ""
    files = max(process.peak_open_files for process in cost.processes)
    yield "peak open files of a process", str(files), verdict(files < OPEN_FILES, f"< {OPEN_FILES}")
    yield "most requests at once, in all", f"{most_at_once(log):,}", ""
    at_once = max(map(most_at_once, web.log.values()))
    yield "most at once to a host", str(at_once), verdict(at_once <= PER_HOST, f"<= {PER_HOST}")
    between = web.gaps
    hurried = sum(gap < DELAY_SECONDS - CLOCK_SLACK_SECONDS for gap in between)
    least = f"{min(between):.3f}"
    yield "least seconds between starts", least, verdict(not hurried, f">= {DELAY_SECONDS}")
    yield "requests that came too soon", f"{hurried:,}", ""


def paced_seconds(web: Web) -> float:
    return (max(map(len, web.log.values())) - 1) * DELAY_SECONDS


def check_whole(web: Web, pages: int, indexed: int) -> None:
    expected = len(web.editions) * pages
    fetched = web.pages
    if not expected == fetched == indexed:
        raise BenchError(f"Of {expected:,} pages, {fetched:,} were sent and {indexed:,} indexed.")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench broad", description=__doc__)
    parser.add_argument("--hosts", type=int, default=2000, metavar="N", help="default: 2000")
    parser.add_argument("--pages", type=int, default=20, metavar="N", help="of each; default: 20")
    parser.add_argument(
        "--latency", type=float, default=0.1, metavar="SECONDS", help="default: 0.1"
    )
    parser.add_argument("--tiny", action="store_true", help="see that all this works")
    defaults.add_flags_option(parser)
    arguments = parser.parse_args()
    if arguments.tiny:
        arguments.hosts, arguments.pages = 20, 3
    if not 1 <= arguments.hosts <= 1_000_000 or arguments.pages < 1:
        parser.error("--hosts must be from 1 to 1000000, and --pages at least 1")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    offline.enter()
    raise_file_limit()
    web = Web(arguments.hosts, arguments.pages)
    http_server = FastServer(web.answer, arguments.latency)
    with tempfile.TemporaryDirectory(prefix="spinrag-bench-") as scratch:
        with http_server.serving():
            cost = crawl(web, Path(scratch), arguments.flags)
        indexed = defaults.count_indexed(Path(scratch, "data"))
    rows = list(figures(web, cost, http_server.cpu_seconds / cost.seconds))
    print(report.table(["figure", "measured", "target"], rows))
    print(f"\n- Each answer took {arguments.latency:g} s. Open files are sampled.")
    print(f"- {report.machine()}.")
    check_whole(web, arguments.pages, indexed)
