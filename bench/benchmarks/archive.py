"""Check the archive and the recrawl on real sites.

sound: the WARC files are whole and true, also after kills, and pywb replays them.
speed: crawling, archiving and indexing, beside `wget --warc-file` on the same URLs.
recrawl: an unchanged site costs next to nothing, and a changed one is reported exactly.
"""

import argparse
import random
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from bench.harness import report, sites
from bench.harness.archiving import changes, integrity, timing
from bench.harness.sites import Site
from tests.support import offline

PARTS = ("sound", "speed", "recrawl")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m bench archive",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    sites.add_workload_options(parser)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS, help="default: all")
    parser.add_argument("--pywb", type=Path, metavar="DIR", help="a venv that has pywb, to replay")
    parser.add_argument("--rounds", type=int, metavar="N", help="default: 3, or 1 with --tiny")
    parser.add_argument("--kills", type=int, metavar="N", help="default: 8, or 2 with --tiny")
    parser.add_argument("--seed", type=int, default=1, help="of what is chosen at random")
    arguments = parser.parse_args()
    for name, tiny, usual in (("rounds", 1, 3), ("kills", 2, 8)):
        if getattr(arguments, name) is None:
            setattr(arguments, name, tiny if arguments.tiny else usual)
        if getattr(arguments, name) < 1:
            parser.error(f"--{name} must be at least 1")
    if arguments.pywb and not (arguments.pywb / "bin/wayback").exists():
        parser.error(f"{arguments.pywb} is no venv that has pywb")
    return arguments


def findings(
    part: str, served: Sequence[Site], scratch: Path, arguments: argparse.Namespace
) -> Iterator[str]:
    if part == "speed":
        return timing.check(served, scratch, arguments.rounds)
    if part == "recrawl":
        return changes.check(served, scratch)
    # Small files, so that they roll over; and a tiny crawl must last long enough to be killed.
    options = (
        ["--warc-size", "20kB", "--delay", "0.02"] if arguments.tiny else ["--warc-size", "20MB"]
    )
    pywb = arguments.pywb and arguments.pywb.absolute()
    return integrity.check(served, scratch, options, arguments.kills, pywb)


def main() -> None:
    arguments = parse_arguments()
    real = sites.download_chosen(arguments)
    offline.enter()
    for part in arguments.only:
        random.seed(arguments.seed)
        with tempfile.TemporaryDirectory(prefix="spinrag-bench-") as scratch:
            served = real or [sites.generate(Path(scratch, "site"))]
            for finding in findings(part, served, Path(scratch), arguments):
                print(finding, end="\n\n", flush=True)
    print(f"Sites: {', '.join(site.name for site in served)}. {report.machine()}.")
