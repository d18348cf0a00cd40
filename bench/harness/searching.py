"""What the benchmarks of searching share: their options, the crawl, and the engines."""

import argparse
import shutil
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import spinrag
from bench.harness import nginx
from bench.harness.sites import Site, download
from bench.peers import search_engines
from bench.peers.search_engines import Engine
from tests.support import model, offline, services

ENGINES = ("words", "embed", "bm25s", "pagefind")
OPENSEARCH = "opensearch"  # it needs `make services`, so it runs only if it is named


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--collection",
        type=Path,
        metavar="DIR",
        help="keep the crawl in DIR and its vectors in DIR-embedded, or use those that are there",
    )
    parser.add_argument(
        "--engines",
        nargs="+",
        choices=(*ENGINES, OPENSEARCH),
        default=ENGINES,
        metavar="NAME",
        help=f"any of {', '.join(ENGINES)} (default: these), and {OPENSEARCH}",
    )


def go_offline(sites: Sequence[Site], options: argparse.Namespace) -> None:
    """Download the sites and the embedding model into their caches, and leave the network."""
    download(sites)
    if "embed" in options.engines:
        model.download()
    offline.enter()


class Crawl:
    """The crawl of some sites, and the chosen engines that search its pages."""

    def __init__(self, sites: Sequence[Site], scratch: Path, options: argparse.Namespace) -> None:
        """Crawl the sites, unless the options name a collection that exists already."""
        self._sites = sites
        self._scratch = scratch
        self._engines = options.engines
        folder = options.collection or scratch / "collection"
        if not folder.exists():
            with nginx.serving(sites, scratch / "access.log"):
                spinrag.Collection(folder).crawl([site.seed for site in sites], delay=0, per_host=8)
        self.collection = spinrag.Collection(folder)
        self.collection.search("")  # this rebuilds a kept index that has an older layout
        self.notes: list[str] = []
        """These are lines to print below the table."""

    def collections(self) -> Iterator[tuple[str, spinrag.Collection]]:
        """Yield the title and the collection for each of spinrag's columns."""
        if "words" in self._engines:
            yield "spinrag by words", self.collection
        if "embed" in self._engines:
            yield "with embed", self._embedded()
        if OPENSEARCH in self._engines:
            with services.opensearch() as server:
                yield "in OpenSearch", self._indexed_in(f"{server}/pages")

    def _indexed_in(self, index: str) -> spinrag.Collection:
        """Send a copy of the collection to OpenSearch, and note what that costs."""
        folder = self._scratch / "in-opensearch"
        shutil.copytree(self.collection.path, folder, ignore=shutil.ignore_patterns("index"))
        collection, started = spinrag.Collection(folder), time.process_time()
        pages = collection.reindex(index_to=index)
        milliseconds = (time.process_time() - started) * 1000 / pages
        self.notes.append(
            f"- Sending {pages:,} pages to OpenSearch took {milliseconds:.1f} ms of our CPU a page."
        )
        return collection

    def _embedded(self) -> spinrag.Collection:
        """Add vectors to a copy of the collection, and note what that costs."""
        folder = Path(f"{self.collection.path}-embedded")
        if is_new := not folder.exists():
            shutil.copytree(self.collection.path, folder)
        collection, started = spinrag.Collection(folder), time.process_time()
        embedded = collection.embed()
        milliseconds = (time.process_time() - started) * 1000 / embedded.pages
        cost = (
            f"took {milliseconds:.0f} ms of CPU a page" if is_new else "was done in an earlier run"
        )
        self.notes.append(f"- Embedding {embedded.pages:,} pages with {embedded.model} {cost}.")
        return collection

    def peers(self) -> Iterator[tuple[str, Engine]]:
        """Yield each peer with its title. It works until the next one is asked for."""
        if "bm25s" in self._engines:
            yield search_engines.BM25S, search_engines.plain_bm25([*self.collection.export()])
        if "pagefind" in self._engines:
            pages = [*self.collection.export()]
            with search_engines.pagefind(pages, self._sites, self._scratch / "html") as engine:
                yield search_engines.PAGEFIND, engine
