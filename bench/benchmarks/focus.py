"""Measure the harvest of a focused crawl on real sites, beside breadth-first.

A page is relevant if its path says so, and harvest is the share of relevant pages among those that
nginx served. With --to-the-end, each crawl goes on until it ends by itself. With --workers, five
sites are crawled together, by one worker and by that many.
"""

import argparse
import re
import tempfile
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from pathlib import Path
from typing import Any

import spinrag
from bench.harness import nginx, plot, report, sites
from bench.harness.sites import SITES, Site
from tests.support import offline
from tests.support.servers.nginx import read_log

PAGES = 150

_HREF = re.compile(r'(?<=href=")[^"#]+')


@dataclass(frozen=True, slots=True)
class Case:
    site: str
    topic: str
    relevant: str
    """A pattern of paths."""
    like: str = ""
    start: str = ""
    is_opaque: bool = False
    """Whether the site, which must be flat, is served with meaningless names."""

    @property
    def name(self) -> str:
        site = self.site + ", opaque URLs" * self.is_opaque
        return f"{site}: {self.topic or 'like ' + self.like.rpartition('/')[2]}"

    def is_relevant(self, url: str) -> bool:
        return bool(re.search(self.relevant, url))


PLOTTED = [
    Case("javadoc", "sound audio midi", "javax/sound/"),
    Case("javadoc", "relational database queries and transactions", r"/java\.sql"),
]
DEVELOPMENT = [
    *PLOTTED,
    Case("javadoc", "XML parsing", r"/java\.xml/|/jdk\.xml"),
    Case("javadoc", "cryptography encryption keys", r"crypto|/security/"),
    Case("javadoc", "concurrency threads locks", r"/concurrent/|/Thread"),
    Case("javadoc", "dates and times", r"/java/time/|Date|Calendar|TimeZone"),
    Case("javadoc", "", "javax/sound/", like="java.desktop/javax/sound/midi/Sequencer.html"),
    Case("python", "asyncio coroutines event loop", "asyncio"),
    Case(
        "postgresql", "full text search", r"textsearch|tsconfig|tsdict|tsparser|tstempl|-ts-|dict-"
    ),
    Case(
        "postgresql", "replication standby", r"replica|standby|high-avail|logicaldec|subscr|publi"
    ),
    Case("apache", "authentication and authorization", r"auth|access", start="en/"),
    Case("gimp-nl", "selecties maken", r"select"),
    Case("gimp-nl", "selecties maken", r"select", is_opaque=True),
]
# Chosen beforehand, and not run until the weights were settled.
UNSEEN = [
    Case("javadoc", "Swing user interface components", "javax/swing/"),
    Case("javadoc", "networking sockets http", r"/javax?/net/|/java\.net\.|/sun/net/|/jdk/net/"),
    Case("javadoc", "printing documents on a printer", r"/print/"),
    Case("javadoc", "naming and directory services", r"/java\.naming/|/jdk\.naming"),
    Case("javadoc", "", r"/java/time/", like="java.base/java/time/LocalDate.html"),
    Case("python", "email messages and MIME", r"email|mailbox|mimetypes|smtp|imaplib|poplib"),
    Case("postgresql", "indexes", r"index|/(gin|gist|spgist|brin|btree|hash)[-.]"),
    Case("apache", "rewriting and redirecting URLs", r"rewrite|mod_alias|urlmapping", start="en/"),
    Case("gimp-nl", "lagen", r"layer"),
    Case("postgresql", "triggers", r"trigger", is_opaque=True),
]
SETS = {"plotted": PLOTTED, "development": DEVELOPMENT, "unseen": UNSEEN}

# For --workers. Each topic has relevant pages on several of these sites.
TOGETHER = ("python", "postgresql", "sqlite", "apache", "javadoc")
SHARED_TOPICS = {
    "XML parsing": r"(?i)xml|expat",
    "cryptography encryption keys": r"(?i)crypt|/security/|ssl|hashlib|hmac",
    "full text search": r"textsearch|tsconfig|tsdict|tsparser|tstempl|-ts-|dict-|fts",
    "dates and times": r"(?i)/java/time/|(?<![a-z])date|calendar|timezone|/time\.",
}
RUNS = 3


def opaque_copy(site: Site, folder: Path) -> dict[str, str]:
    """Copy a site under meaningless URLs, and return the real URL behind each new one."""
    pages = {path.name: path for path in site.folder.glob("*.html")}
    names = {name: f"{zlib.crc32(name.encode())}.html" for name in pages if name != "index.html"}
    folder.mkdir()
    for name, path in pages.items():
        text = _HREF.sub(lambda href: names.get(href[0], href[0]), path.read_text())
        (folder / names.get(name, name)).write_text(text)
    return {site.seed + new: site.seed + old for old, new in names.items()}


def fetched(case: Case, **options: Any) -> list[str]:
    """Return the pages of one crawl, in the order in which they were served."""
    site, real = SITES[case.site], {}
    with tempfile.TemporaryDirectory(prefix="spinrag-bench-") as name:
        log, copy = Path(name, "access.log"), Path(name, "site")
        if case.is_opaque:
            real, site = opaque_copy(site, copy), replace(site, folder=copy)
        with nginx.serving([site], log):
            collection = spinrag.Collection(Path(name, "collection"))
            collection.crawl(site.seed + case.start, delay=0, **options)
        return [real.get(r.url, r.url) for r in read_log(log) if r.is_page]


def focused(case: Case, **options: Any) -> list[str]:
    aim = {"topic": case.topic} if case.topic else {"like": [SITES[case.site].seed + case.like]}
    return fetched(case, **aim, **options)


def all_relevant(case: Case) -> int:
    folder = SITES[case.site].folder
    paths = (f"/{path.relative_to(folder)}" for path in (folder / case.start).rglob("*.html"))
    return sum(map(case.is_relevant, paths))


def curve(case: Case, urls: Sequence[str]) -> list[tuple[float, float]]:
    finds = accumulate(map(case.is_relevant, urls))
    return [(pages, found / pages) for pages, found in enumerate(finds, start=1)]


def first_pages(cases: Sequence[Case], picture: Path) -> str:
    rows, series = [], {}
    for case in cases:
        runs = {
            "focused": focused(case, max_pages=PAGES),
            "focused, --per-host 8": focused(case, max_pages=PAGES, per_host=8),
            "breadth-first": fetched(case, max_pages=PAGES),
        }
        # Where few pages are relevant, no crawl could keep its harvest up for longer.
        pages = min(PAGES, total := all_relevant(case))
        shares = (sum(map(case.is_relevant, urls[:pages])) / pages for urls in runs.values())
        rows.append([case.name, f"{total:,}", str(pages), *(f"{share:.2f}" for share in shares)])
        if case in PLOTTED:
            series |= {f"{case.topic}: {name}": curve(case, urls) for name, urls in runs.items()}
    if series:
        plot.write(picture, "Harvest on the Java API", "pages fetched", "share relevant", series)
    header = ["topic", "relevant", "pages", "harvest", "--per-host 8", "breadth-first"]
    return report.table(header, rows)


def to_the_end(cases: Sequence[Case]) -> str:
    rows = []
    for case in cases:
        urls = focused(case)
        found = len(set(filter(case.is_relevant, urls)))
        size = sum(1 for _ in (SITES[case.site].folder / case.start).rglob("*.html"))
        shares = (found / len(urls), found / all_relevant(case))
        rows.append([case.name, f"{size:,}", f"{len(urls):,}", *(f"{s:.2f}" for s in shares)])
    return report.table(["topic", "pages of the site", "ended after", "harvest", "recall"], rows)


def harvest_together(topic: str, pages: int, workers: int) -> float:
    together = [SITES[name] for name in TOGETHER]
    with tempfile.TemporaryDirectory(prefix="spinrag-bench-") as name:
        log, collection = Path(name, "access.log"), spinrag.Collection(Path(name, "collection"))
        with nginx.serving(together, log):
            seeds = [site.seed for site in together]
            collection.crawl(*seeds, topic=topic, delay=0, max_pages=pages, workers=workers)
        urls = [request.url for request in read_log(log) if request.is_page]
    return sum(bool(re.search(SHARED_TOPICS[topic], url)) for url in urls) / len(urls)


def with_workers(workers: int) -> str:
    def spread(topic: str, pages: int, workers: int) -> str:
        shares = sorted(harvest_together(topic, pages, workers) for _ in range(RUNS))
        return f"{shares[0]:.2f} to {shares[-1]:.2f}"

    rows = []
    for topic, relevant in SHARED_TOPICS.items():
        total = sum(all_relevant(Case(site, topic, relevant)) for site in TOGETHER)
        pages = min(PAGES, total)  # This is the same limit as for a single site.
        shares = (spread(topic, pages, number) for number in (1, workers))
        rows.append([topic, f"{total:,}", str(pages), *shares])
    return report.table(["topic", "relevant", "pages", "1 worker", f"{workers} workers"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench focus", description=__doc__)
    parser.add_argument("--topics", choices=SETS, default="plotted")
    parser.add_argument("--to-the-end", action="store_true")
    parser.add_argument("--workers", type=int, metavar="N")
    parser.add_argument("--plot", type=Path, default=Path("docs/images/focus.svg"), metavar="FILE")
    arguments = parser.parse_args()
    cases = SETS[arguments.topics]
    names = TOGETHER if arguments.workers else [case.site for case in cases]
    sites.download({SITES[name] for name in names})
    offline.enter()
    if arguments.workers:
        print(with_workers(arguments.workers))
    else:
        print(to_the_end(cases) if arguments.to_the_end else first_pages(cases, arguments.plot))
