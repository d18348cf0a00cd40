"""Measure what more workers gain on PostgreSQL, and what the database costs."""

import argparse
import os
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from random import Random
from statistics import mean, median

import psutil
import psycopg

from bench.benchmarks import broad
from bench.harness import report, sites, timed_crawl
from bench.harness.relay import Relay
from bench.harness.sites import Site
from bench.peers.tuned import JOBS
from spinrag.model.text import count
from tests.support import offline, services
from tests.support.programs import BenchError
from tests.support.servers.fast_http import FastServer, ReceivedRequest, reply
from tests.support.services import PostgreSQL

PARTS = ("distance", "workers", "costs")
DISTANT_WORKERS, MANY_WORKERS = 4, 8
MOST_WAITING, MOST_SLOWDOWN, LEAST_SPEEDUP = 0.2, 1.5, 7
LINKED_HOSTS = 3  # each page links to this many others
SAMPLE_SECONDS = 0.02
SETTINGS = ("shared_buffers=1GB", "max_wal_size=8GB")

# These count the sessions that wait for any lock, that number the change log, and that have the
# whole store.
_LOCKS = """SELECT count(*) FILTER (WHERE NOT granted),
                   count(*) FILTER (WHERE granted AND locktype = 'advisory' AND objid = 5),
                   count(*) FILTER (WHERE granted AND locktype = 'advisory' AND objid = 1
                                      AND mode = 'ExclusiveLock')
            FROM pg_locks"""
_BYTES = """SELECT sum(pg_total_relation_size(oid)),
                   sum(pg_total_relation_size(oid)) FILTER (WHERE relname = 'contents'),
                   sum(pg_total_relation_size(oid)) FILTER (WHERE relname = 'urls')
            FROM pg_class WHERE relkind = 'r' AND relnamespace = %s::regnamespace"""


@dataclass(slots=True)
class Cost:
    cpu_seconds: float = 0
    waiting: float = 0
    """This is the mean number of sessions that wait for a lock."""
    numbering_seconds: float = 0
    exclusive_seconds: float = 0
    log_bytes: int = 0
    all_bytes: int = 0
    content_bytes: int = 0
    url_bytes: int = 0
    urls: int = 0


def _cpu_seconds(server: PostgreSQL) -> float:
    """Return the CPU time of the server and all its processes, including those that have ended."""
    assert server.process
    first = psutil.Process(server.process.pid)
    return sum(sum(process.cpu_times()[:4]) for process in (first, *first.children()))


@contextmanager
def metered(server: PostgreSQL, schema: str) -> Iterator[Cost]:
    cost, samples, done = Cost(), [], threading.Event()
    with psycopg.connect(server.url, autocommit=True) as db:

        def sample() -> None:
            while not done.wait(SAMPLE_SECONDS):
                samples.append(db.execute(_LOCKS).fetchall()[0])

        def logged() -> int:
            return int(db.execute("SELECT pg_current_wal_lsn() - '0/0'").fetchall()[0][0])

        cpu, log, sampler = _cpu_seconds(server), logged(), threading.Thread(target=sample)
        started = time.monotonic()
        sampler.start()
        try:
            yield cost
        finally:
            done.set()
            sampler.join()
        own = sum(psutil.Process(db.info.backend_pid).cpu_times()[:2])
        cost.cpu_seconds, cost.log_bytes = _cpu_seconds(server) - cpu - own, logged() - log
        cost.waiting, numbering, exclusive = map(mean, zip(*samples, strict=True))
        seconds = time.monotonic() - started
        cost.numbering_seconds, cost.exclusive_seconds = numbering * seconds, exclusive * seconds
        sizes = db.execute(_BYTES, [schema]).fetchall()[0]
        cost.all_bytes, cost.content_bytes, cost.url_bytes = map(int, sizes)
        [(cost.urls,)] = db.execute(f"SELECT count(*) FROM {schema}.urls")


class LinkedWeb(broad.Web):
    """Each page also links to a page on each of a few other hosts."""

    def answer(self, request: ReceivedRequest) -> bytes:
        answer = super().answer(request)
        if not answer.startswith(b"HTTP/1.1 200"):
            return answer
        random = Random(request.address + request.path)
        seeds = random.sample(self.seeds, LINKED_HOSTS)
        paths = (self.site.path(random.randrange(self.site.pages)) for _ in seeds)
        links = (
            f'<a href="{seed}{path[1:]}">more</a>' for seed, path in zip(seeds, paths, strict=True)
        )
        return reply(200, answer.partition(b"\r\n\r\n")[2].decode() + " ".join(links))


def crawl_politely(web: broad.Web, latency: float, database: str, workers: int) -> float:
    """Return the seconds of a crawl that fetched every page once and kept the delay."""
    flags = ["--workers", str(workers), "--database", database]
    http_server = FastServer(web.answer, latency)
    with tempfile.TemporaryDirectory(prefix="spinrag-bench-") as scratch, http_server.serving():
        seconds = broad.crawl(web, Path(scratch), flags).seconds
    if web.pages != len(web.editions) * web.site.pages:
        raise BenchError(f"{workers} workers fetched {web.pages:,} pages.")
    least = min(web.gaps)
    if least < broad.DELAY_SECONDS - broad.CLOCK_SLACK_SECONDS:
        raise BenchError(f"{workers} workers left a host only {least:.3f} s.")
    return seconds


def distant_database(server: PostgreSQL, arguments: argparse.Namespace) -> Iterator[list[str]]:
    web, relay = LinkedWeb(*arguments.linked), Relay(server.port, arguments.distance / 1000)
    with metered(server, "distant") as cost, relay.serving() as port:
        url = server.url.replace(f":{server.port}/", f":{port}/")
        seconds = crawl_politely(web, 0, f"{url}?schema=distant", DISTANT_WORKERS)
    slowdown = web.fetching_seconds / broad.paced_seconds(web)
    yield ["distant database, seconds of fetching", f"{web.fetching_seconds:.1f}", ""]
    yield ["times what politeness allows", f"{slowdown:.2f}", _at_most(slowdown, MOST_SLOWDOWN)]
    yield ["seconds of the whole command, until all is indexed", f"{seconds:.1f}", ""]
    name = f"of {DISTANT_WORKERS} workers, waiting for a lock"
    yield [name, f"{cost.waiting:.3f}", _at_most(cost.waiting, MOST_WAITING)]


def slow_hosts(server: PostgreSQL, arguments: argparse.Namespace) -> Iterator[list[str]]:
    seconds = []
    for workers in (1, arguments.workers):
        web = broad.Web(arguments.hosts, arguments.pages)
        crawl_politely(web, arguments.latency, f"{server.url}?schema=slow_{workers}", workers)
        seconds.append(web.fetching_seconds)
        yield [f"slow hosts, seconds with {count(workers, 'worker')}", f"{seconds[-1]:.1f}", ""]
    speedup = seconds[0] / seconds[1]
    yield ["times as fast", f"{speedup:.2f}", _at_least(speedup, LEAST_SPEEDUP)]


def against_sqlite(server: PostgreSQL, served: Sequence[Site], rounds: int) -> Iterator[list[str]]:
    job, local, shared, costs = JOBS[0], [], [], []
    for number in range(rounds):
        schema = f"sites_{number}"
        local.append(timed_crawl.run(job, job.spinrag, served, None, ["--workers", "1"]))
        with metered(server, schema) as cost, environment(f"{server.url}?schema={schema}"):
            shared.append(timed_crawl.run(job, job.spinrag, served, None, ["--workers", "1"]))
        costs.append(cost)
    timed_crawl.check_same_work(job, {job.spinrag: local + shared})
    pages = len(shared[0].pages)
    ours, theirs = (median(crawl.cost.seconds for crawl in runs) for runs in (shared, local))
    yield ["seconds on SQLite", f"{theirs:.1f}", ""]
    yield ["seconds on PostgreSQL", f"{ours:.1f}", ""]
    yield ["share of its speed on SQLite", f"{theirs / ours:.2f}", _at_least(theirs / ours, 0.7)]
    for name, field, unit in (
        ("database CPU, ms a page", "cpu_seconds", 1000),
        ("numbering the change log, ms a page", "numbering_seconds", 1000),
        ("whole store locked, ms a page", "exclusive_seconds", 1000),
        ("write-ahead log, kB a page", "log_bytes", 0.001),
        ("disk, kB a page", "all_bytes", 0.001),
        ("of which contents", "content_bytes", 0.001),
        ("of which URLs", "url_bytes", 0.001),
        ("URLs a page", "urls", 1),
    ):
        yield [name, f"{median(getattr(cost, field) for cost in costs) * unit / pages:.2f}", ""]


@contextmanager
def environment(database: str) -> Iterator[None]:
    """Name the database in the environment, so that the searches that check a crawl use it too."""
    os.environ["SPINRAG_DATABASE"] = database
    try:
        yield
    finally:
        del os.environ["SPINRAG_DATABASE"]


def _at_most(measured: float, most: float) -> str:
    return f"at most {most:g}: {'met' if measured <= most else 'missed'}"


def _at_least(measured: float, least: float) -> str:
    return f"at least {least:g}: {'met' if measured >= least else 'missed'}"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench cluster", description=__doc__)
    sites.add_workload_options(parser)
    parser.add_argument("--rounds", type=int, default=3, metavar="N", help="default: 3")
    parser.add_argument("--hosts", type=int, default=1600, metavar="N", help="default: 1600")
    parser.add_argument("--pages", type=int, default=4, metavar="N", help="of each; default: 4")
    parser.add_argument("--latency", type=float, default=10, metavar="SECONDS", help="default: 10")
    parser.add_argument(
        "--distance", type=float, default=10, metavar="MS", help="in each direction; default: 10"
    )
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS, help="default: all")
    parser.set_defaults(linked=(40, 81), workers=MANY_WORKERS)
    arguments = parser.parse_args()
    if arguments.tiny:
        arguments.rounds, arguments.hosts, arguments.pages, arguments.latency = 1, 8, 2, 0.1
        arguments.linked, arguments.distance, arguments.workers = (4, 4), 1, 2
    if min(arguments.rounds, arguments.hosts, arguments.pages) < 1:
        parser.error("--rounds, --hosts and --pages must be at least 1")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    real = sites.download_chosen(arguments)
    offline.enter()
    broad.raise_file_limit()
    with services.postgresql(*SETTINGS) as server, tempfile.TemporaryDirectory() as scratch:
        served = real or [sites.generate(Path(scratch, "tiny"))]
        parts = {
            "distance": distant_database(server, arguments),
            "workers": slow_hosts(server, arguments),
            "costs": against_sqlite(server, served, arguments.rounds),
        }
        rows = [row for name in arguments.parts for row in parts[name]]
    print(report.table(["figure", "measured", "target"], rows))
    hosts, pages = arguments.linked
    print(
        f"\n- The distant database was {arguments.distance:g} ms away in each direction, and"
        f" {hosts} hosts of {pages} pages linked to each other."
    )
    print(f"- {arguments.hosts:,} slow hosts answered after {arguments.latency:g} s.")
    print(f"- No host was hurried. PostgreSQL shared the machine: {report.machine()}.")
