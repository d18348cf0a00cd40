"""Draw the times that `bench speed --json` wrote."""

import argparse
import json
from pathlib import Path

from bench.harness import plot
from bench.peers.tuned import FLOOR
from tests.support.programs import BenchError, run_main


def draw(figures: dict, path: Path) -> None:
    groups: dict[str, dict[str, float]] = {}
    for row in sorted(figures["crawlers"], key=lambda row: row["seconds"]):
        if row["name"] != FLOOR.name:  # It is compared by CPU, not by the clock.
            groups.setdefault(row["job"], {})[row["name"]] = row["seconds"]
    jobs = dict.fromkeys(row["job"] for row in figures["crawlers"] if row["job"] in groups)
    over = " over TLS" if figures["tls"] else ""
    title = f"Time for {figures['crawlers'][0]['pages']:,.0f} pages{over} (shorter is better)"
    plot.write_bars(path, title, "s", {job: groups[job] for job in jobs}, ours="spinrag")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.harness.chart", description=__doc__)
    parser.add_argument("figures", type=Path, metavar="JSON")
    parser.add_argument("chart", type=Path, metavar="SVG")
    arguments = parser.parse_args()
    try:
        draw(json.loads(arguments.figures.read_bytes()), arguments.chart)
    except OSError as error:
        raise BenchError(f"{error.filename}: {error.strerror}.") from None
    except (ValueError, LookupError, TypeError):
        raise BenchError(f"{arguments.figures} has no times from `bench speed --json`.") from None


if __name__ == "__main__":
    run_main(main)
