"""Count the orphan files that a crawl finds under nginx's listings, with --ascend and without."""

import argparse
import json
import sys
import tempfile
from pathlib import Path
from urllib.parse import quote

from bench.harness import nginx, report
from bench.harness.sites import Site
from tests.support import offline, programs
from tests.support.programs import BenchError
from tests.support.servers.nginx import read_log

SEED = "people/ann/papers/silk.html"
LINKED = ("files/2019/q3/data.zip", "media/photos/webs/orb.png", "people/ann/papers/venom.html")
# The root and people/ have pages of their own, which lead to none of these.
ORPHANS = (
    "people/ann/cv.txt",
    "people/ann/papers/draft.html",
    "people/ann/talks/2020/notes & queries #1.txt",
    "people/ann/talks/caf\u00e9 100%.txt",
    "media/photos/captions.txt",
    "media/" + "deep/" * 25 + "bottom.txt",
    *(f"files/{year}/q{n}/report.txt" for year in range(1990, 2020) for n in range(1, 5)),
    *(f"files/scans/{number:04}.tar.gz" for number in range(200)),
)


def write_site(folder: Path) -> Site:
    data, image, page = LINKED
    texts = {name: f"Orphan number {number}." for number, name in enumerate(ORPHANS)}
    texts |= {name: f"<p>The {Path(name).stem}." for name in LINKED}
    texts |= {"index.html": "<p>Welcome.", "people/index.html": "<p>Our staff."}
    texts[SEED] = (
        f'<p>Silk: <a href="/{data}">data</a> <img src="/{image}"> <a href="/{page}">on</a>'
    )
    for name, text in texts.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return Site("orphans", "127.0.0.2", folder, "orphan")


def crawl(site: Site, folder: Path, *flags: str) -> tuple[int, int, int]:
    """Return the numbers of orphans found, of requests, and of URLs that count as failed."""
    spinrag, log = [sys.executable, "-m", "spinrag", "-C", str(folder)], folder.with_suffix(".log")
    with nginx.serving([site], log):
        programs.output([*spinrag, "crawl", site.seed + SEED, "--delay", "0", *flags])
    lines = programs.output([*spinrag, "export", "--all"]).splitlines()
    states = {record["url"]: record["state"] for record in map(json.loads, lines)}
    found = [
        name
        for name in ORPHANS
        if states.get(site.seed + quote(name)) == ("noted" if name.endswith(".gz") else "indexed")
    ]
    return len(found), len(read_log(log)), [*states.values()].count("failed")


def main() -> None:
    argparse.ArgumentParser(prog="python -m bench ascend", description=__doc__).parse_args()
    offline.enter()
    ways = {"default": (), "--scope host": ("--scope", "host"), "--ascend": ("--ascend",)}
    with tempfile.TemporaryDirectory(prefix="spinrag-bench-") as scratch:
        site = write_site(Path(scratch, "site"))
        results = {
            way: crawl(site, Path(scratch, f"crawl{number}"), *flags)
            for number, (way, flags) in enumerate(ways.items())
        }
    rows = [
        [way, f"{found} of {len(ORPHANS)}", str(requests), str(failed)]
        for way, (found, requests, failed) in results.items()
    ]
    print(report.table(["Crawl", "Orphans found", "Requests", "Failed"], rows))
    print(f"\nnginx {nginx.version()}")
    outcomes = [(found, failed) for found, _, failed in results.values()]
    if outcomes != [(0, 0), (0, 0), (len(ORPHANS), 0)]:
        raise BenchError("Only --ascend should find orphans, all of them, and nothing should fail.")
