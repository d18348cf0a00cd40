"""Time `spinrag logs` on a million lines against 50 rules, and see whether its memory is flat.

The logs are made up. In the usual one, visitors and paths recur as on a real site. In each of the
others, a field is different on every line, so that no cache helps.
"""

import argparse
import gzip
import json
import random
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from bench.harness import measure, report
from tests.support.programs import BenchError

LINES = 1_000_000
TINY_LINES = 5_000
RULES = 50
LINES_A_SECOND = 20  # of the log's own time
START = 1_750_000_000
LOGS = {
    "usual": (),
    "usual, gzipped": (),
    "distinct paths": ("paths",),
    "distinct addresses": ("addresses",),
    "distinct agents": ("agents",),
    "all distinct": ("paths", "addresses", "agents"),
}
BROWSER = (
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko)"
    " Chrome/126.0.{}.0 Safari/537.36"
)
ROBOTS = (
    "Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)",
    "Mozilla/5.0 (compatible; bingbot/2.0; +http://www.bing.com/bingbot.htm)",
    "Mozilla/5.0 AppleWebKit/537.36 (KHTML, like Gecko; compatible; GPTBot/1.2)",
    "Wget/1.21.3",
    "python-requests/2.32.3",
)


def robots_txt() -> str:
    """Generate a robots.txt in which a fifth of the rules have wildcards."""
    rules = (
        f"Disallow: /*/draft{n}/*.pdf$" if n % 5 == 4 else f"Disallow: /closed{n}/"
        for n in range(RULES)
    )
    return "\n".join(["User-agent: *", *rules, ""])


def lines(number: int, distinct: tuple[str, ...]) -> Iterator[str]:
    """Generate log lines. Two in five are a robot's, and one in twenty asks for a closed folder."""
    pick = random.Random(0).randrange
    for n in range(number):
        if n % LINES_A_SECOND == 0:
            stamp = time.strftime("%d/%b/%Y:%H:%M:%S", time.gmtime(START + n // LINES_A_SECOND))
        visitor = n // 20 + pick(200)  # each stays for a few minutes
        if pick(5) >= 2:
            agent = BROWSER.format(n if "agents" in distinct else visitor % 300)
        elif "agents" in distinct:
            agent = f"Mozilla/5.0 (compatible; Bot{n}/1.0)"
        else:
            agent = ROBOTS[pick(len(ROBOTS))]
        host = n if "addresses" in distinct else visitor
        folder = f"closed{5 * pick(RULES // 5)}" if n % 20 == 0 else "docs"
        page = n if "paths" in distinct else pick(5_000)
        yield (
            f"10.{host >> 16 & 255}.{host >> 8 & 255}.{host & 255} - - [{stamp} +0000]"
            f' "GET /{folder}/guide/page-{page}.html HTTP/1.1" 200 {pick(50_000)}'
            f' "https://example.org/docs/" "{agent}"\n'
        )


def measured(name: str, number: int, folder: Path) -> measure.Measurement:
    log, robots, output = folder / "access.log", folder / "robots.txt", folder / "output"
    robots.write_text(robots_txt())
    with gzip.open(log, "wt", 1) if "gzipped" in name else log.open("w") as file:
        file.writelines(lines(number, LOGS[name]))
    command = [sys.executable, "-m", "spinrag", "logs", str(log), "--robots", str(robots), "--json"]
    cost = measure.checked("spinrag logs", command, output, max_seconds=300)
    found = next(json.loads(line) for line in output.read_text().splitlines() if line[:1] == "{")
    if found["requests"] != number or not any(robot["disallowed"] for robot in found["robots"]):
        raise BenchError(f"spinrag logs misread the log of {name}")
    return cost


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench logs", description=__doc__)
    parser.add_argument("--tiny", action="store_true", help="only check that it runs")
    parser.add_argument("--lines", type=int, default=LINES)
    arguments = parser.parse_args()
    number = TINY_LINES if arguments.tiny else arguments.lines
    rows = []
    with tempfile.TemporaryDirectory(prefix="spinrag-bench-") as scratch:
        for name in list(LOGS)[:: len(LOGS) - 1 if arguments.tiny else 1]:
            part, whole = (measured(name, n, Path(scratch)) for n in (number // 4, number))
            speeds = (f"{number / seconds:,.0f}" for seconds in (whole.seconds, whole.cpu_seconds))
            rows.append([name, *speeds, f"{part.peak_mb:.0f}", f"{whole.peak_mb:.0f}"])
    header = ["log", "lines/s", "lines/CPU s", "MB for a quarter", "MB for all"]
    print(report.table(header, rows))
    print(f"\n- {number:,} lines against {RULES} rules, start-up included. {report.machine()}.")
