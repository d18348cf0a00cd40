"""Start each crawler on its default settings. `tuned.py` starts them tuned for speed."""

import argparse
import json
import shlex
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from urllib.parse import urlsplit

from tests.support import programs
from tests.support.programs import Command

REQUESTS_PER_HOST = 8  # wget has no such setting: it makes one request at a time.

SPINRAG_PROGRAM = Path(sys.executable).with_name("spinrag")
_PLAIN_SPIDER = Path(__file__).with_name("scrapy_plain.py")


@dataclass(frozen=True, slots=True)
class Target:
    """A site to crawl on default settings, and what it takes to reach all of it."""

    seed: str
    options: Sequence[str] = ()  # spinrag's. The other crawlers are given their equivalents.
    proxy: str | None = None  # For the crawlers that cannot resolve *.localhost.

    @property
    def environment(self) -> list[str]:
        return ["env", f"http_proxy={self.proxy}"] if self.proxy else []


@dataclass(frozen=True, slots=True)
class Crawler:
    """Says how to start one crawler on its defaults, and how to read what it saved."""

    name: str
    default_command: Callable[[Target, Path], Command]  # The path is a folder to fill.
    kept: Callable[[Path], str]  # All the text that it left in that folder.
    version: Callable[[], str]
    good_exit_codes: tuple[int, ...] = (0,)


def _default_spinrag(target: Target, folder: Path) -> Command:
    return [SPINRAG_PROGRAM, "crawl", target.seed, "-C", folder, "--delay", "0", *target.options]


def _default_wget(target: Target, folder: Path) -> Command:
    options = ["-r", "-l", "inf", "-nv"]
    if "domain" in target.options:
        options += ["--span-hosts", f"--domains={urlsplit(target.seed).hostname}"]
    if "--ignore-robots" in target.options:
        options += ["-e", "robots=off"]
    wget = [*target.environment, programs.find("wget"), "--no-config"]
    return [*wget, *options, "-P", folder, target.seed]


def _default_scrapy(target: Target, folder: Path) -> Command:
    """By default it follows subdomains and ignores robots rules, so it needs no options."""
    scrapy = [*target.environment, sys.executable, "-m", "scrapy", "runspider"]
    return [*scrapy, _PLAIN_SPIDER, "-a", f"seed={target.seed}", "-O", folder / "pages.jsonl"]


def _export(collection: Path) -> str:
    return programs.output([SPINRAG_PROGRAM, "export", "-C", collection])


def _saved_files(folder: Path) -> str:
    files = (path for path in folder.rglob("*") if path.is_file())
    return "\n".join(path.read_text(errors="replace") for path in files)


SPINRAG = Crawler(
    name="spinrag",
    default_command=_default_spinrag,
    kept=_export,
    version=lambda: metadata.version("spinrag"),
)
WGET = Crawler(
    name="wget",
    default_command=_default_wget,
    kept=_saved_files,
    version=lambda: programs.output([programs.find("wget"), "--version"]).split()[2],
    good_exit_codes=(0, 8),  # 8 reports a dead link, and real sites have those.
)
SCRAPY = Crawler(
    name="scrapy",
    default_command=_default_scrapy,
    kept=_saved_files,
    version=lambda: metadata.version("scrapy"),
)
CRAWLERS = {crawler.name: crawler for crawler in (SPINRAG, WGET, SCRAPY)}


def add_only_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--only",
        nargs="+",
        choices=CRAWLERS,
        default=list(CRAWLERS),
        metavar="CRAWLER",
        help=f"any of {', '.join(CRAWLERS)} (default: all)",
    )


def add_flags_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--flags",
        type=shlex.split,
        default=[],
        help="more flags for `spinrag crawl`, as in --flags='--workers 1'",
    )


def count_indexed(collection: Path) -> int:
    """Return the number of distinct pages that spinrag made searchable."""
    return _export(collection).count("\n")


def count_matches(collection: Path, word: str) -> int:
    """Return the number of pages in which spinrag finds a word."""
    answer = json.loads(
        programs.output([SPINRAG_PROGRAM, "search", "-C", collection, word, "--json"])
    )
    return int(answer["total"]) if answer["hits"] else 0
