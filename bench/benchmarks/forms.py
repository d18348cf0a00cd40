"""Measure from the servers' logs how many records `--forms` finds, and with how many requests.

python -m bench forms [--tiny] [--plot FILE] [SITE...]
"""

import argparse
import os
import shutil
import sys
import tempfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import spinrag
from bench.harness import plot, report, sites
from tests.support import apps, offline, programs
from tests.support.programs import BenchError
from tests.support.sites.catalogues import BEYOND_REACH, DESIGNS, Catalogue, Design
from tests.support.trap_sites import prose, serving

OMEGA = Path("/usr/lib/cgi-bin/omega/omega")
TINY_RECORDS = 400
REQUESTS_TO_90 = {"omega": 800, "links-named-more": 500}
"""These sites have a target of their own: 90% of the records within so many requests."""


@dataclass(frozen=True, slots=True)
class Result:
    name: str
    records: int
    indexed: int
    lists_indexed: int
    claimed: int
    """This is the number of records that `status` reports."""
    curve: list[tuple[int, int]]
    """After each request: the form requests and the records so far."""

    @property
    def submissions(self) -> int:
        return self.curve[-1][0]

    def cost_of(self, share: float) -> int | None:
        return next((cost for cost, found in self.curve if found >= share * self.records), None)

    @property
    def passes(self) -> bool:
        if limit := REQUESTS_TO_90.get(self.name):
            share, is_cheap = 0.9, (self.cost_of(0.9) or sys.maxsize) <= limit
        else:
            share = 0.95
            is_cheap = self.submissions * 3 <= self.indexed or self.records == TINY_RECORDS
        is_true = not self.lists_indexed and self.claimed <= self.indexed
        return is_cheap and is_true and self.indexed >= share * self.records


class CrawlResult(NamedTuple):
    indexed: list[str]
    """These are the paths and queries of what is searchable, copies included."""
    claimed: int


def crawl(seed: str) -> CrawlResult:
    with tempfile.TemporaryDirectory() as scratch:
        collection = spinrag.Collection(scratch)
        forms = collection.crawl(seed, forms=True, delay=0).status.forms
        kept = (r for r in collection.export(all=True) if r.state in ("indexed", "duplicate"))
        indexed = ["/" + record.url.split("/", 3)[3] for record in kept]
        return CrawlResult(indexed, sum(form.records for form in forms))


def judge(
    name: str, log: Sequence[str], crawled: CrawlResult, records: Collection[str], action: str
) -> Result:
    curve, found, submissions = [], set(), 0
    for target in log:
        submissions += target.startswith(action + "?")
        if target in records:
            found.add(target)
        curve.append((submissions, len(found)))
    lists = sum(target.startswith(action + "?") for target in crawled.indexed)
    indexed = len(found.intersection(crawled.indexed))
    return Result(name, len(records), indexed, lists, crawled.claimed, curve)


def on_catalogue(name: str, design: Design) -> Result:
    site = Catalogue(design).site
    with serving(site) as server:
        crawled = crawl(server.seed)
    return judge(name, [r.target for r in server.log.requests], crawled, site.pages, "/search")


@contextmanager
def omega(pages: Path) -> Iterator[apps.App]:
    """Serve xapian-omega over a folder. Its pages lose their links, so only a search finds them."""
    if not OMEGA.exists():
        raise BenchError(f"{OMEGA} is needed. Install Debian's package xapian-omega.")
    with tempfile.TemporaryDirectory(prefix="omega-") as scratch:
        home = Path(scratch)
        home.chmod(0o755)  # The server runs programs as nobody.
        hidden, scripts = home / "www/hidden", home / "www/cgi-bin"
        for folder in (hidden, scripts, home / "db"):
            folder.mkdir(parents=True)
        for page in pages.glob("*.html"):
            (hidden / page.name).write_bytes(page.read_bytes().replace(b" href=", b" data-was="))
        shutil.copy(OMEGA, scripts)
        (home / "www/index.html").write_text('<a href="/cgi-bin/omega">Search the manual</a>')
        (home / "omega.conf").write_text(
            f"database_dir {home}/db\ntemplate_dir /usr/share/xapian-omega/templates\n"
        )
        indexer = programs.find("omindex")
        programs.output([indexer, "--db", home / "db/default", "--url", "/hidden/", hidden])
        port = programs.free_port()
        command = [
            "env",
            f"OMEGA_CONFIG_FILE={home}/omega.conf",
            *apps.cgi_server(home / "www", port),
        ]
        with programs.running(command, port, home / "log"):
            yield apps.App(f"http://127.0.0.1:{port}/", {}, home / "log")


def on_omega(pages: Path) -> Result:
    with omega(pages) as app:
        crawled = crawl(app.seed)
        records = {f"/hidden/{page.name}" for page in pages.glob("*.html")}
        return judge("omega", app.requests(), crawled, records, "/cgi-bin/omega")


def on_tiny_omega() -> Result:
    with tempfile.TemporaryDirectory() as scratch:
        for name in map(str, range(60)):
            text = f"<title>{prose.title(name)}</title>{prose.paragraphs(name)}"
            Path(scratch, f"{name}.html").write_text(text)
        return on_omega(Path(scratch))


def measure(name: str, tiny: bool) -> Result:
    if name == "omega":
        return on_tiny_omega() if tiny else on_omega(sites.SITES["postgresql"].folder)
    design = (DESIGNS | BEYOND_REACH)[name]
    return on_catalogue(name, replace(design, records=TINY_RECORDS) if tiny else design)


def row(result: Result) -> list[str]:
    costs = (result.cost_of(share) for share in (0.9, 0.95))
    return [
        *(result.name, f"{result.records:,}", f"{result.indexed / result.records:.1%}"),
        *(f"{cost:,}" if cost else "" for cost in (*costs, result.submissions)),
        "yes" if result.passes else "NO",
    ]


def main() -> None:
    names = [*DESIGNS, "omega", *BEYOND_REACH]
    parser = argparse.ArgumentParser(prog="python -m bench forms", description=__doc__)
    parser.add_argument("sites", nargs="*", metavar="SITE", help=f"any of {', '.join(names)}")
    parser.add_argument("--tiny", action="store_true", help="small sites, to see that it works")
    parser.add_argument("--plot", type=Path, metavar="FILE", help="write the curves as SVG")
    arguments = parser.parse_args()
    if unknown := set(arguments.sites).difference(names):
        parser.error(f"there is no site {min(unknown)}")
    chosen = arguments.sites or (["zipf", "omega"] if arguments.tiny else [*DESIGNS, "omega"])
    if "omega" in chosen and not arguments.tiny:
        sites.download([sites.SITES["postgresql"]])
    offline.enter()
    os.umask(0o022)
    results = [measure(name, arguments.tiny) for name in chosen]
    header = ["Site", "Records", "Indexed", "Requests to 90%", "To 95%", "In all", "Passes"]
    print(report.table(header, [*map(row, results)]))
    if arguments.plot:
        curves = {
            result.name: [(n, found / result.records) for n, (_, found) in enumerate(result.curve)]
            for result in results
        }
        plot.write(arguments.plot, "Behind a form", "Pages fetched", "Share of the records", curves)
    if failed := [result.name for result in results if not result.passes]:
        raise BenchError(f"Short of the target: {', '.join(failed)}")
