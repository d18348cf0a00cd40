"""How to give each crawler the same job: every HTML page of some sites, as fast as it can."""

import json
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from bench import programs
from bench.programs import Command

# Searched in the whole URL. It means the same to Python and to wget's POSIX matcher.
HTML_URLS = r"(\.html|/)$"
REQUESTS_PER_HOST = 8  # wget has no such setting: it makes one request at a time.

_SPINRAG = Path(sys.executable).with_name("spinrag")
_SPIDER = Path(__file__).with_name("scrapy_spider.py")


@dataclass(frozen=True, slots=True)
class Crawler:
    name: str
    job: str
    command: Callable[[Sequence[str], Path], Command]  # From the seeds and a folder to fill.
    version: Callable[[], str]
    good_exit_codes: tuple[int, ...] = (0,)


def _spinrag(seeds: Sequence[str], folder: Path) -> Command:
    options = ["--delay", "0", "--per-host", str(REQUESTS_PER_HOST), "--include", HTML_URLS]
    return [_SPINRAG, "crawl", *seeds, "-C", folder, *options]


def _wget(seeds: Sequence[str], folder: Path) -> Command:
    options = ["-r", "-l", "inf", "-nv", "--follow-tags=a", "--accept-regex", HTML_URLS]
    return [programs.find("wget"), "--no-config", *options, "-P", folder, *seeds]


def _scrapy(seeds: Sequence[str], folder: Path) -> Command:
    return [
        *(sys.executable, "-m", "scrapy", "runspider", _SPIDER),
        *("-a", f"seeds={' '.join(seeds)}"),
        *("-a", f"include={HTML_URLS}"),
        *("-s", f"CONCURRENT_REQUESTS_PER_DOMAIN={REQUESTS_PER_HOST}"),
        *("-s", f"CONCURRENT_REQUESTS={REQUESTS_PER_HOST * len(seeds)}"),
        *("-O", folder / "pages.jsonl"),
    ]


SPINRAG = Crawler(
    name="spinrag",
    job="fetches, extracts, stores and indexes",
    command=_spinrag,
    version=lambda: metadata.version("spinrag"),
)
WGET = Crawler(
    name="wget",
    job="fetches and saves",
    command=_wget,
    version=lambda: programs.output([programs.find("wget"), "--version"]).split()[2],
    good_exit_codes=(0, 8),  # 8 reports a dead link, and real sites have those.
)
SCRAPY = Crawler(
    name="scrapy",
    job="fetches, extracts and writes JSON Lines",
    command=_scrapy,
    version=lambda: metadata.version("scrapy"),
)
CRAWLERS = {crawler.name: crawler for crawler in (SPINRAG, WGET, SCRAPY)}


def count_indexed(collection: Path) -> int:
    """Return the number of distinct pages that spinrag made searchable."""
    return programs.output([_SPINRAG, "export", "-C", collection]).count("\n")


def count_matches(collection: Path, word: str) -> int:
    """Return the number of pages in which spinrag finds a word."""
    answer = json.loads(programs.output([_SPINRAG, "search", "-C", collection, word, "--json"]))
    return int(answer["total"]) if answer["hits"] else 0
