"""The parts of `bench archive`."""

import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from urllib.parse import unquote, urlsplit

from bench import BenchError
from bench.benchmarks.speed import MAX_CRAWL_SECONDS, SHOWN_OUTPUT_CHARACTERS
from bench.harness import measure, nginx
from bench.harness.sites import Site
from bench.peers.defaults import REQUESTS_PER_HOST
from tests.support.programs import Command

SPINRAG = Path(sys.executable).with_name("spinrag")


def crawl_command(served: Sequence[Site], collection: Path, *options: str) -> Command:
    pace = ["--delay", "0", "--per-host", str(REQUESTS_PER_HOST)]
    return [SPINRAG, "crawl", *(site.seed for site in served), "-C", collection, *pace, *options]


def run(
    command: Command,
    scratch: Path,
    good_exit_codes: Sequence[int] = (0,),
    passed: Callable[[], measure.Limit | None] = lambda: None,
) -> measure.Measurement:
    output = scratch / "output"
    cost = measure.run(command, output, max_seconds=MAX_CRAWL_SECONDS, passed=passed)
    if cost.exit_code not in good_exit_codes:
        told = output.read_text(errors="replace")[-SHOWN_OUTPUT_CHARACTERS:]
        raise BenchError(f"{Path(command[0]).name} exited with {cost.exit_code}:\n{told}")
    return cost


def work_in(log: Path) -> set[nginx.Request]:
    """Without the 404s: spinrag makes up a few random URLs, to see how a site says "not found"."""
    return {request for request in nginx.read_log(log) if request.status != 404}


def file_at(url: str, served: Sequence[Site]) -> Path | None:
    """The file that nginx sends for `url`. None if it makes up the answer, as for a listing."""
    (site,) = (site for site in served if url.startswith(site.seed))
    path = site.folder / unquote(urlsplit(url).path).lstrip("/")
    path = path / "index.html" if path.is_dir() else path
    return path.resolve() if path.is_file() else None


def expect_same(what: str, expected: set[object], found: set[object]) -> None:
    if expected != found:
        lacking, extra = sorted(map(str, expected - found)), sorted(map(str, found - expected))
        raise BenchError(
            f"{what}: {len(lacking):,} lacking and {len(extra):,} too many, such as:\n"
            + "\n".join([*(f"- {one}" for one in lacking[:5]), *(f"+ {one}" for one in extra[:5])])
        )
