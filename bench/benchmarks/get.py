"""Time `spinrag get` from a cold start, beside Python doing nothing and wget only downloading."""

import argparse
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import closing
from statistics import median

from bench.harness import report
from bench.peers.defaults import SPINRAG_PROGRAM
from spinrag.demo import SITE
from tests.support import offline, programs
from tests.support.servers.http import Site

MAX_RUN_SECONDS = 60


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench get", description=__doc__)
    parser.add_argument("--tiny", action="store_true", help="one round, to see that this works")
    rounds = 1 if parser.parse_args().tiny else 15
    offline.enter()
    spinrag = str(SPINRAG_PROGRAM)
    seconds = defaultdict(list)
    with closing(Site({"/": (SITE / "silk.html").read_text("utf-8")})) as site:
        commands = {
            "wget -O - URL": [programs.find("wget"), "-O", "-", site.url],
            "python -c pass": [sys.executable, "-c", "pass"],
            "spinrag get URL": [spinrag, "get", site.url],
            "spinrag get URL --timeout 10": [spinrag, "get", site.url, "--timeout", "10"],
        }
        for command in commands.values():  # This round is not timed, as it writes the bytecode.
            subprocess.run(command, capture_output=True, check=True, timeout=MAX_RUN_SECONDS)
        for _ in range(rounds):
            for name, command in commands.items():
                started = time.perf_counter()
                subprocess.run(command, capture_output=True, check=True, timeout=MAX_RUN_SECONDS)
                seconds[name].append(time.perf_counter() - started)
    rows = [[f"`{name}`", f"{1000 * median(times):.0f}"] for name, times in seconds.items()]
    print(report.table(["Command", "Milliseconds"], rows), end="\n\n")
    print(f"- Medians of {rounds} interleaved rounds." if rounds > 1 else "- One round.")
    print(f"- {report.machine()}.")
