"""Hold the broken links that `spinrag audit` reports against those that `wget -r` runs into."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from urllib.parse import unquote

from bench.harness import nginx, report, sites
from bench.harness.sites import SITES, Site
from tests.support import offline, programs
from tests.support.programs import BenchError
from tests.support.servers.nginx import read_log

LISTED = 10


def ours(site: Site) -> tuple[set[str], float]:
    started = time.monotonic()
    command = [sys.executable, "-m", "spinrag", "audit", site.seed, "--json"]
    answer = programs.output([*command, "--delay", "0", "--per-host", "8"])
    findings = json.loads(answer)["findings"]
    broken = {unquote(f["url"]) for f in findings if f["kind"] == "broken-link"}
    return broken, time.monotonic() - started


def broken_by_wget(site: Site, scratch: Path) -> set[str]:
    """Return the URLs for which wget got a 404, according to the server's log."""
    log = scratch / f"{site.name}.log"
    with nginx.serving([site], log), tempfile.TemporaryDirectory() as folder:
        options = ["--no-config", "-q", "-r", "-l", "inf", "-P", folder]
        subprocess.run([programs.find("wget"), *options, site.seed], check=False)
    missing = {unquote(request.url) for request in read_log(log) if request.status == 404}
    return missing - {site.seed + "robots.txt"}


def tiny(folder: Path) -> Site:
    site = sites.generate(folder)
    (folder / "49.html").unlink()
    with (folder / "1.html").open("a") as page:
        page.write('<img src="lost.png"><link rel="stylesheet" href="lost.css">')
    return site


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench audit", description=__doc__)
    sites.add_workload_options(parser)
    arguments = parser.parse_args()
    chosen = [] if arguments.tiny else [SITES[name] for name in arguments.sites]
    sites.download(chosen)
    offline.enter()
    rows, differences = [], []
    with tempfile.TemporaryDirectory() as scratch:
        for site in chosen or [tiny(Path(scratch, "site"))]:
            theirs = broken_by_wget(site, Path(scratch))
            with nginx.serving([site], Path(scratch, "audit.log")):
                broken, seconds = ours(site)
            alone = {"spinrag": broken - theirs, "wget": theirs - broken}
            figures = (len(broken & theirs), *map(len, alone.values()))
            rows.append([site.name, *(f"{figure:,}" for figure in figures), f"{seconds:.1f}"])
            for name, urls in alone.items():
                differences += [f"only {name}: {url}" for url in sorted(urls)[:LISTED]]
    print(report.table(["Site", "Both", "Only spinrag", "Only wget", "Audit, s"], rows))
    print("", *differences, report.machine(), sep="\n")
    if arguments.tiny and (differences or rows[0][1] != "3"):
        raise BenchError("The tiny site has three broken links, which both must find.")
