"""The checks of `bench archive`, and the functions that they share."""

from collections.abc import Callable, Sequence
from pathlib import Path
from urllib.parse import unquote, urlsplit

from bench.harness import measure
from bench.harness.sites import Site
from bench.harness.timed_crawl import MAX_CRAWL_SECONDS
from bench.peers.defaults import REQUESTS_PER_HOST, SPINRAG_PROGRAM
from tests.support.programs import BenchError, Command
from tests.support.servers.nginx import Request, read_log


def crawl_command(served: Sequence[Site], collection: Path, *options: str) -> Command:
    throttle_flags = ["--delay", "0", "--per-host", str(REQUESTS_PER_HOST)]
    seeds = (site.seed for site in served)
    return [SPINRAG_PROGRAM, "crawl", *seeds, "-C", collection, *throttle_flags, *options]


def run(
    command: Command,
    scratch: Path,
    good_exit_codes: Sequence[int] = (0,),
    passed: Callable[[], measure.Limit | None] = lambda: None,
) -> measure.Measurement:
    output = scratch / "output"
    cost = measure.run(command, output, max_seconds=MAX_CRAWL_SECONDS, passed=passed)
    if cost.exit_code not in good_exit_codes:
        tail = measure.output_tail(output)
        raise BenchError(f"{Path(command[0]).name} exited with {cost.exit_code}:\n{tail}")
    return cost


def requests_in(log: Path) -> set[Request]:
    """Return the logged requests without the 404s, since spinrag probes a few random URLs."""
    return {request for request in read_log(log) if request.status != 404}


def file_at(url: str, served: Sequence[Site]) -> Path | None:
    """Return the file that nginx sends for `url`, or None if it generates the page."""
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
