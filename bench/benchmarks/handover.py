"""Measure how soon hosts move to a worker that joins, and away from one that dies."""

import argparse
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import psycopg

from bench.benchmarks import broad
from bench.harness import report
from bench.peers.defaults import SPINRAG_PROGRAM
from tests.support import offline, services
from tests.support.programs import BenchError
from tests.support.servers.fast_http import FastServer

HOSTS, PAGES = 100, 1000
MAX_SECONDS = 120
FAIR_SHARE = 0.45


def seconds_until(condition: Callable[[], object]) -> float:
    started = time.monotonic()
    while not condition():
        if time.monotonic() - started > MAX_SECONDS:
            raise BenchError(f"No host moved in {MAX_SECONDS} s.")
        time.sleep(0.05)
    return time.monotonic() - started


def main() -> None:
    argparse.ArgumentParser(prog="python -m bench handover", description=__doc__).parse_args()
    offline.enter()
    web = broad.Web(HOSTS, PAGES)
    with ExitStack() as stack:
        server = stack.enter_context(services.postgresql())
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        stack.enter_context(FastServer(web.answer, 0.1).serving())
        db = stack.enter_context(psycopg.connect(server.url, autocommit=True))

        def start(name: str) -> subprocess.Popen[bytes]:
            flags = ["--delay", "1", "--workers", "1", "--database", server.url]
            command = [SPINRAG_PROGRAM, "crawl", *web.seeds, *flags, "-C", scratch / name]
            process = stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
            stack.callback(process.kill)
            return process

        def is_shared() -> bool:
            sql = "SELECT count(*) FROM spinrag.hosts WHERE owner IS NOT NULL GROUP BY owner"
            shares = [count for (count,) in db.execute(sql)]
            return len(shares) == 2 and min(shares) >= FAIR_SHARE * HOSTS

        first = start("first")
        seconds_until(lambda: len(web.log) == HOSTS)
        start("second")
        joined = seconds_until(is_shared)
        first.kill()
        silent = time.time() + 1  # its last requests have arrived by then
        moved = seconds_until(lambda: all(log[-1].asked_at > silent for log in web.log.values()))
    least = min(web.gaps)
    rows = [
        ["from the start of a second command until it has its share", f"{joined:.1f}", "10"],
        ["from a kill until every host is asked again", f"{moved:.1f}", "20"],
        ["least between two requests to a host", f"{least:.3f}", "1"],
    ]
    print(report.table(["seconds", "measured", "target"], rows))
