"""Mirror a real site, open it from disk in Chromium, and see what it misses that the site has."""

import argparse
import json
import re
import tempfile
from collections import Counter
from collections.abc import Sequence
from html import unescape
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import urljoin
from urllib.request import urlopen

from playwright.sync_api import sync_playwright

from bench.harness import nginx, report, sites
from bench.harness.sites import SITES, Site
from bench.peers.defaults import SPINRAG_PROGRAM
from tests.support import offline, programs
from tests.support.programs import BenchError

SHOWN = 20
LOAD_MILLISECONDS = 120_000

_LEFT_OUT = re.compile(r"data:,#(https?://[^\s\"'<>]+)")
_QUIET = ["--disable-gpu", "--disable-background-networking", "--no-proxy-server"]


def mirrored(site: Site, scratch: Path) -> Path:
    """Crawl and mirror the site, and return its folder in the mirror."""
    collection = ("--collection", scratch / "collection")
    programs.output([SPINRAG_PROGRAM, "crawl", site.seed, "--archive", "--delay", "0", *collection])
    answer = programs.output([SPINRAG_PROGRAM, "mirror", scratch / "mirror", "--json", *collection])
    return Path(json.loads(answer)["front_page"]).with_name(f"{site.address}_{sites.PORT}")


def browse(pages: Sequence[Path]) -> tuple[int, Counter[str], Counter[str]]:
    """Open each page, and count the resources that load, those that fail, and script errors."""
    loaded: list[bool] = []
    failed: Counter[str] = Counter()
    errors: Counter[str] = Counter()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=programs.find("chromium"), args=_QUIET)
        for page in pages:
            tab = browser.new_page()
            tab.on("requestfinished", lambda done: loaded.append(not done.is_navigation_request()))
            tab.on("requestfailed", lambda request: failed.update([request.url]))
            tab.on("pageerror", lambda error: errors.update([error.message]))
            tab.goto(page.as_uri(), timeout=LOAD_MILLISECONDS)
            # A style sheet requests its images only when the page is painted.
            tab.evaluate("new Promise(requestAnimationFrame)")
            tab.close()
    return sum(loaded), failed, errors


def left_out(files: Sequence[Path]) -> Counter[str]:
    """Count the requisites that have no file. The mirror keeps a browser from asking for them."""
    texts = (path.read_text("utf-8") for path in files if path.suffix in (".html", ".css", ".svg"))
    return Counter(unescape(url) for text in texts for url in _LEFT_OUT.findall(text))


def live_site_has(url: str, site: Site, root: Path) -> bool:
    if url.startswith("file:"):
        url = urljoin(site.seed, url.removeprefix(root.as_uri() + "/").removeprefix("file://"))
    if not url.startswith(site.seed):
        return False
    try:
        with urlopen(url):
            return True
    except HTTPError:
        return False


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench mirror", description=__doc__)
    parser.add_argument("site", nargs="?", choices=SITES, default="python")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="open each Nth page")
    arguments = parser.parse_args()
    site = SITES[arguments.site]
    sites.download([site])
    offline.enter()
    with tempfile.TemporaryDirectory() as scratch, nginx.serving([site], Path(scratch, "log")):
        root = mirrored(site, Path(scratch))
        files = sorted(path for path in root.rglob("*") if path.is_file())
        pages = [path for path in files if path.suffix == ".html"]
        opened = pages[:: arguments.every]
        loaded, failed, errors = browse(opened)
        failed += left_out(files)
        missing = [url for url in failed if live_site_has(url, site, root)]
    figures = {
        "files in the mirror": len(files),
        "pages": len(pages),
        "pages opened": len(opened),
        "resources loaded": loaded,
        "different resources that failed": len(failed),
        "of those, on the live site": len(missing),
        "script errors": errors.total(),
    }
    print(report.table(("", site.name), [(name, f"{n:,}") for name, n in figures.items()]))
    for what, times in (*failed.most_common(SHOWN), *errors.most_common(SHOWN)):
        print(f"{times:6,} {what}")
    if missing or not loaded:
        raise BenchError("The mirror lacks:\n" + "\n".join(missing[:SHOWN] or ["everything"]))
