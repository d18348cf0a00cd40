"""The commands `crawl`, `cluster crawl` and `index`, which fetch pages for the first time."""

import os
import sys
from collections.abc import Callable
from contextlib import ExitStack, redirect_stdout
from functools import cache, partial
from typing import TYPE_CHECKING, Annotated, Any

import typer

import spinrag
from spinrag.cli import progress
from spinrag.cli.flags import CRAWL_ONLY_OPTIONS, ResetOption, options_from, with_flags
from spinrag.cli.help import PlainCommand, PlainGroup
from spinrag.cli.inputs.config import read_config
from spinrag.cli.inputs.seeds import read_seeds
from spinrag.cli.output import Styled, echo_err, echo_json, echo_notes
from spinrag.cli.serve import DEFAULT_HOST, DEFAULT_PORT, keep_serving, start_server
from spinrag.cli.shared_options import (
    CollectionOption,
    JsonOption,
    collection_flag,
    with_store_options,
)
from spinrag.model.errors import UsageError
from spinrag.model.text import count, duration

if TYPE_CHECKING:
    from spinrag.crawl.run.progress import Progress
    from spinrag.report.summary import Summary

_RESUME_HINTS = {
    "interrupted": ("crawl", "goes on from here"),
    "max-pages": ("crawl --reset max-pages", "fetches the rest"),
    "max-time": ("crawl --reset max-time", "fetches the rest"),
}
_serving_option = partial(typer.Option, rich_help_panel="Serving")

SeedsArgument = Annotated[
    list[str] | None,
    typer.Argument(metavar="SEED", help="Where to start. Without one, the crawl resumes."),
]
SeedsOption = Annotated[
    list[str] | None,
    typer.Option(metavar="FILE", help="Read seeds from a list or a CSV; - is standard input."),
]
ConfigOption = Annotated[
    str | None, typer.Option(metavar="FILE", help="Read options from TOML. Flags override it.")
]


@with_flags()
def crawl(
    urls: SeedsArgument = None,
    seeds: SeedsOption = None,
    config: ConfigOption = None,
    reset: ResetOption = None,
    serve: Annotated[
        bool,
        _serving_option("--serve", help="Serve the search page, during the crawl and after it."),
    ] = False,
    host: Annotated[
        str | None,
        _serving_option(
            metavar="ADDRESS",
            help=f"The address to listen on. Default: {DEFAULT_HOST}; any but loopback needs"
            " $SPINRAG_TOKEN.",
        ),
    ] = None,
    port: Annotated[
        int | None,
        _serving_option(
            min=0,
            max=65535,
            metavar="N",
            help=f"The port; 0 picks a free one. Default: {DEFAULT_PORT}.",
        ),
    ] = None,
    json: JsonOption = False,
    collection: CollectionOption = None,
    **flags: Any,
) -> None:
    """Crawl sites and index them. The collection remembers the options, so a rerun resumes.

    Examples:
      spinrag crawl https://example.org/docs/
      # From URL to search page
      spinrag crawl https://example.org/docs/ --serve
      # One subject only
      spinrag crawl https://example.org/ --topic "orb weaver spiders"
      # The names of the files on an FTP server
      spinrag crawl ftp://ftp.example.org/pub/ --names-only
      # Your own site, at full speed
      spinrag crawl localhost:8000 --delay 0 --per-host 8
    """
    seed_urls, options = _read_seeds_and_options(urls, seeds, config, reset, flags)
    if not serve and (host, port) != (None, None):
        raise UsageError("--host and --port say where to serve, so they need --serve")
    opened = spinrag.Collection(collection)
    with ExitStack() as stack:
        server = stack.enter_context(start_server(opened, host, port)) if serve else None

        @cache
        def announce(link: str) -> None:
            echo_err("Search, and watch the crawl, at ", Styled(link, "link"))

        def while_running() -> None:
            if server:
                announce(server.link())  # it gains a token when logged-in content arrives

        summary = run_crawl(opened.crawl, seed_urls, options, while_running)
        if json:
            echo_json(summary)
        if server and summary.ending != "interrupted":
            keep_serving(server)
    _finish(summary, collection, options)


def _read_seeds_and_options(
    urls: list[str] | None,
    files: list[str] | None,
    config: str | None,
    reset: list[str] | None,
    flags: dict[str, Any],
) -> tuple[list[str], dict[str, Any]]:
    configured_seeds, options = read_config(config) if config else ([], {})
    seed_urls = [*(urls or ()), *(url for file in files or () for url in read_seeds(file))]
    return seed_urls or configured_seeds, options | options_from(flags, reset)


def run_crawl(
    crawl: Callable[..., "Summary"],
    seeds: list[str],
    options: dict[str, Any],
    while_running: Callable[[], None] = lambda: None,
) -> "Summary":
    """Call `crawl` with a progress display, and print its summary."""
    progress.stop_on_sigterm()
    with progress.display() as update_display:

        def on_progress(now: "Progress") -> None:
            while_running()
            update_display(now)

        summary = crawl(seeds, on_progress=on_progress, **options)
    states = ", ".join(f"{n:,} {state}" for state, n in summary.status.states.items() if n)
    echo_err(Styled(_headline(summary), "bold"), f" The collection's URLs: {states}.")
    if servers := summary.survey:
        echo_err(Styled(count(servers.servers, "server"), "bold"), f": {servers.in_words()}.")
    if (harvest := summary.harvest) and harvest.pages:
        share = f"{harvest.relevant:,} of the {count(harvest.pages, 'page')} read"
        echo_err(Styled(f"Harvest {harvest.rate:.0%}", "bold"), f": the topic matches {share}.")
    echo_notes(summary.notes)
    return summary


def _headline(summary: "Summary") -> str:
    done = f"{count(summary.pages, 'page')} in {duration(summary.seconds)}"
    if summary.ending == "interrupted":
        return f"Interrupted after {done}; nothing is lost."
    if summary.ending != "finished":
        return f"Stopped at --{summary.ending}, after {done}."
    if summary.pages or summary.status.states["queued"]:
        return f"Fetched {done}."
    return "Nothing to fetch: this crawl is finished. `spinrag recrawl` looks for changes."


def _finish(summary: "Summary", collection: str | None, options: dict[str, Any]) -> None:
    """Suggest the next commands, and exit with 130 if the crawl was interrupted."""
    reasons = {group.reason for group in summary.status.reasons}
    steps = [("census", "counts the servers")] if summary.survey else []
    if summary.status.states["indexed"]:
        steps += [("search WORDS", "searches it"), ("serve", "gives it a search page")]
    if "names-only" in reasons:
        steps.append(('search "name:*.pdf"', "finds files by name"))
    if options.get("archive") or "copied" in reasons:
        steps.append(("mirror DIR", "writes a copy that browses offline"))
    if "links-only" in reasons:
        steps.append(("index", "fetches and indexes the listed pages"))
    if summary.survey and summary.ending != "finished":
        steps.append(("crawl", "goes on with the survey, up to the same limit"))
    elif summary.status.states["queued"]:
        steps.append(_RESUME_HINTS.get(summary.ending, ("crawl", "tries again what is left")))
    steps += [("status", "counts what was left out"), ("why URL", "explains one URL")]
    width = max(len(command) for command, _ in steps)
    echo_err("\nNext, with the same database:" if os.environ.get("SPINRAG_DATABASE") else "\nNext:")
    for command, effect in steps:
        padding = " " * (width - len(command))
        echo_err(
            f"  spinrag {command}{collection_flag(collection)}{padding}",
            Styled(f"  # {effect}", "dim"),
        )
    if summary.ending == "interrupted":
        raise typer.Exit(130)


cluster = typer.Typer(
    cls=PlainGroup,
    help="""Crawl on the machines of a Ray cluster.

    Examples:
      spinrag cluster crawl --database postgresql://db/crawl --seeds sites.txt
    """,
)


@cluster.command("crawl", cls=PlainCommand)
@with_store_options
@with_flags()
def cluster_crawl(
    urls: SeedsArgument = None,
    address: Annotated[
        str,
        typer.Option(
            metavar="HOST:PORT",
            envvar="RAY_ADDRESS",
            help="The address of the cluster's head node. Default: $RAY_ADDRESS.",
        ),
    ] = "auto",
    seeds: SeedsOption = None,
    config: ConfigOption = None,
    reset: ResetOption = None,
    json: JsonOption = False,
    collection: CollectionOption = None,
    **flags: Any,
) -> None:
    """As `spinrag crawl`, with --workers spread over the nodes: by default one per processor.

    Examples:
      spinrag cluster crawl --database postgresql://db/crawl --seeds sites.txt
    """
    seed_urls, options = _read_seeds_and_options(urls, seeds, config, reset, flags)
    on_cluster = partial(spinrag.Collection(collection).cluster_crawl, address=address)
    with redirect_stdout(sys.stderr):  # Ray reports dead nodes and actors on standard output
        summary = run_crawl(on_cluster, seed_urls, options)
    if json:
        echo_json(summary)
    _finish(summary, collection, options)


@with_flags(*CRAWL_ONLY_OPTIONS, "interval")
def index(
    include: Annotated[
        list[str] | None,
        typer.Option(metavar="REGEX", help="Only the URLs that match. May be repeated."),
    ] = None,
    reset: ResetOption = None,
    json: JsonOption = False,
    collection: CollectionOption = None,
    **flags: Any,
) -> None:
    """Fetch and index the pages that `crawl --links-only` listed.

    Examples:
      spinrag index
      spinrag index --include /manual/
    """
    progress.stop_on_sigterm()
    with progress.display() as update_display:
        summary = spinrag.Collection(collection).index(
            include or (), on_progress=update_display, **options_from(flags, reset)
        )
    if json:
        echo_json(summary)
    states = summary.status.states
    done = f"Fetched {count(summary.pages, 'page')} in {duration(summary.seconds)}."
    if not summary.pages and summary.ending == "finished":
        done = f"No page was left to index{' that matches --include' * bool(include)}."
    echo_err(Styled(done, "bold"), f" The collection has {states['indexed']:,} indexed.")
    echo_notes(summary.notes)
    if summary.ending != "finished":
        echo_err(progress.STOPPED_EARLY)
    if summary.ending == "interrupted":
        raise typer.Exit(130)
