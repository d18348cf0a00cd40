"""The `demo` command crawls and searches a sample site on this machine."""

import time
from contextlib import ExitStack
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

import spinrag
from spinrag.cli.crawl import run_crawl
from spinrag.cli.output import Styled, echo_err
from spinrag.cli.search import show_results
from spinrag.cli.shared_options import collection_flag
from spinrag.model.errors import UsageError

DEMO_PAGES = 50  # for a real site: enough to search, and fetched in seconds


def demo(
    url: Annotated[
        str | None, typer.Argument(help=f"Crawl {DEMO_PAGES} pages of this site instead.")
    ] = None,
    query: Annotated[str | None, typer.Option(metavar="WORDS", help="What to search for.")] = None,
    site_only: Annotated[
        bool, typer.Option("--site-only", help="Only serve the sample site, until Ctrl-C.")
    ] = False,
    port: Annotated[
        int,
        typer.Option(
            min=0, max=65535, metavar="N", help="The port of the sample site; 0 picks a free one."
        ),
    ] = 0,
    collection: Annotated[
        str | None,
        typer.Option(
            "--collection",
            "-C",
            metavar="DIR",
            help="Keep the result in this folder. Default: throw it away.",
        ),
    ] = None,
) -> None:
    """Serve a small sample site and a Gopher hole on this machine, crawl them and search them.

    Examples:
      spinrag demo
      # Keep the result, and give it a search page
      spinrag demo -C sample
      spinrag serve -C sample
      # A site to try the other commands on
      spinrag demo --site-only --port 8000
    """
    from spinrag.demo import QUERIES, sample_hole, sample_site

    if url and (site_only or port):
        raise UsageError("--site-only and --port are about the sample site, so give no URL")
    with ExitStack() as stack:
        seeds = [url] if url else [*map(stack.enter_context, (sample_site(port), sample_hole()))]
        command = f"spinrag crawl {' '.join(seeds)}"
        if site_only:
            echo_err(f"Serving the sample site. In another terminal, try: {command}")
            while True:
                time.sleep(3600)
        folder = collection or stack.enter_context(TemporaryDirectory())
        opened = spinrag.Collection(folder, database=None if collection else "")
        echo_err(Styled(f"$ {command}", "dim"))
        run_crawl(opened.crawl, seeds, {"max_pages": DEMO_PAGES} if url else {"delay": 0})
        for words in [query or _first_title(opened)] if query or url else QUERIES:
            echo_err(Styled(f"\n$ spinrag search {words}\n", "dim"))
            show_results(opened.search(words, limit=5))
    if collection:
        echo_err(f"\nNext: `spinrag serve{collection_flag(collection)}` gives it a search page.")
    else:
        echo_err("\nNothing was kept. For a site of your choice: spinrag crawl URL --serve")


def _first_title(opened: "spinrag.Collection") -> str:
    first = next(opened.export(), None)
    return " ".join((first.title or first.text).split()[:3]) if first else ""
