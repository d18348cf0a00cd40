"""The `cluster` commands."""

import sys
from contextlib import redirect_stdout
from functools import partial
from typing import Annotated, Any

import typer

import spinrag
from spinrag.cli.crawl import (
    ConfigOption,
    SeedsArgument,
    SeedsOption,
    conclude,
    read_request,
    run_crawl,
)
from spinrag.cli.flags import ResetOption, with_database, with_flags
from spinrag.cli.output import show_json
from spinrag.cli.reports import CollectionOption, JsonOption

cluster = typer.Typer(help="Crawl on the machines of a Ray cluster.", no_args_is_help=True)


@cluster.command()
@with_database
@with_flags()
def crawl(
    urls: SeedsArgument = None,
    address: Annotated[
        str,
        typer.Option(metavar="HOST:PORT", envvar="RAY_ADDRESS", help="Of the cluster's head."),
    ] = "auto",
    seeds: SeedsOption = None,
    config: ConfigOption = None,
    reset: ResetOption = None,
    json: JsonOption = False,
    collection: CollectionOption = None,
    **flags: Any,
) -> None:
    """As `spinrag crawl`, with --workers spread over the nodes: by default one a processor.

    Example: spinrag cluster crawl --database postgresql://db/crawl --workers 32 --seeds sites.txt
    """
    starts, options = read_request(urls, seeds, config, reset, flags)
    on_cluster = partial(spinrag.Collection(collection).cluster_crawl, address=address)
    with redirect_stdout(sys.stderr):  # Ray tells there of the nodes and actors that die
        summary = run_crawl(on_cluster, starts, options)
    if json:
        show_json(summary)
    conclude(summary, collection)
