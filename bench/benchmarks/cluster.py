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
from statistics import mean, median

import psutil
import psycopg

from bench.benchmarks import broad
from bench.harness import report, sites, timed_crawl
from bench.harness.sites import Site
from bench.peers.tuned import JOBS
from tests.support import offline, services
from tests.support.programs import BenchError
from tests.support.servers.fast_http import FastServer
from tests.support.services import PostgreSQL

WORKERS = 4
SAMPLE_SECONDS = 0.05
SETTINGS = ("shared_buffers=1GB", "max_wal_size=8GB")

_WRITERS = "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND objid = 1 AND granted"
_BYTES = """SELECT sum(pg_total_relation_size(oid)),
                   sum(pg_total_relation_size(oid)) FILTER (WHERE relname = 'contents'),
                   sum(pg_total_relation_size(oid)) FILTER (WHERE relname = 'urls')
            FROM pg_class WHERE relkind = 'r' AND relnamespace = %s::regnamespace"""


@dataclass(slots=True)
class Cost:
    cpu_seconds: float = 0
    locked_seconds: float = 0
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
                samples.append(db.execute(_WRITERS).fetchall()[0][0])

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
        cost.locked_seconds = mean(samples) * (time.monotonic() - started)
        sizes = db.execute(_BYTES, [schema]).fetchall()[0]
        cost.all_bytes, cost.content_bytes, cost.url_bytes = map(int, sizes)
        [(cost.urls,)] = db.execute(f"SELECT count(*) FROM {schema}.urls")


def fetching_seconds(server: PostgreSQL, workers: int, arguments: argparse.Namespace) -> float:
    """Crawl slow hosts, and return the time from the first request to the last response."""
    web = broad.Web(arguments.hosts, arguments.pages)
    flags = ["--workers", str(workers), "--database", f"{server.url}?schema=slow_{workers}"]
    http_server = FastServer(web.answer, arguments.latency)
    with tempfile.TemporaryDirectory(prefix="spinrag-bench-") as scratch, http_server.serving():
        broad.crawl(web, Path(scratch), flags)
    if web.pages != arguments.hosts * arguments.pages:
        raise BenchError(f"{workers} workers fetched {web.pages:,} pages.")
    least = min(web.gaps)
    if least < broad.DELAY_SECONDS - broad.CLOCK_SLACK_SECONDS:
        raise BenchError(f"{workers} workers left a host only {least:.3f} s.")
    return web.fetching_seconds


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
    yield ["share of its speed on SQLite", f"{theirs / ours:.2f}", _verdict(theirs / ours, 0.7)]
    for name, field, unit in (
        ("database CPU, ms a page", "cpu_seconds", 1000),
        ("write lock held, ms a page", "locked_seconds", 1000),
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


def _verdict(measured: float, least: float) -> str:
    return f"at least {least:g}: {'met' if measured >= least else 'missed'}"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench cluster", description=__doc__)
    sites.add_workload_options(parser)
    parser.add_argument("--rounds", type=int, default=3, metavar="N", help="default: 3")
    parser.add_argument("--hosts", type=int, default=800, metavar="N", help="default: 800")
    parser.add_argument("--pages", type=int, default=4, metavar="N", help="of each; default: 4")
    parser.add_argument("--latency", type=float, default=5, metavar="SECONDS", help="default: 5")
    arguments = parser.parse_args()
    if arguments.tiny:
        arguments.rounds, arguments.hosts, arguments.pages, arguments.latency = 1, 8, 2, 0.1
    if min(arguments.rounds, arguments.hosts, arguments.pages) < 1:
        parser.error("--rounds, --hosts and --pages must be at least 1")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    real = sites.download_chosen(arguments)
    offline.enter()
    broad.raise_file_limit()
    with services.postgresql(*SETTINGS) as server, tempfile.TemporaryDirectory() as scratch:
        one, all = (fetching_seconds(server, workers, arguments) for workers in (1, WORKERS))
        rows = [
            ["slow hosts, seconds with one worker", f"{one:.1f}", ""],
            [f"with {WORKERS}", f"{all:.1f}", ""],
            ["times as fast", f"{one / all:.2f}", _verdict(one / all, 3.5)],
            *against_sqlite(
                server, real or [sites.generate(Path(scratch, "tiny"))], arguments.rounds
            ),
        ]
    print(report.table(["figure", "measured", "target"], rows))
    print(
        f"\n- {arguments.hosts:,} hosts answered after {arguments.latency:g} s; none was hurried."
    )
    print(f"- PostgreSQL shared the machine: {report.machine()}.")
