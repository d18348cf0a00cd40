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
from spinrag.cli.flags import ResetOption, with_flags
from spinrag.cli.help import PlainCommand, PlainGroup
from spinrag.cli.output import show_json
from spinrag.cli.shared_options import CollectionOption, JsonOption, with_place

cluster = typer.Typer(
    cls=PlainGroup,
    help="""Crawl on the machines of a Ray cluster.

    Examples:
      spinrag cluster crawl --database postgresql://db/crawl --seeds sites.txt
    """,
)


@cluster.command(cls=PlainCommand)
@with_place
@with_flags()
def crawl(
    urls: SeedsArgument = None,
    address: Annotated[
        str,
        typer.Option(
            metavar="HOST:PORT",
            envvar="RAY_ADDRESS",
            help="Of the cluster's head, or $RAY_ADDRESS.",
        ),
    ] = "auto",
    seeds: SeedsOption = None,
    config: ConfigOption = None,
    reset: ResetOption = None,
    json: JsonOption = False,
    collection: CollectionOption = None,
    **flags: Any,
) -> None:
    """As `spinrag crawl`, with --workers spread over the nodes: by default one a processor.

    Examples:
      spinrag cluster crawl --database postgresql://db/crawl --seeds sites.txt
    """
    starts, options = read_request(urls, seeds, config, reset, flags)
    on_cluster = partial(spinrag.Collection(collection).cluster_crawl, address=address)
    with redirect_stdout(sys.stderr):  # Ray tells there of the nodes and actors that die
        summary = run_crawl(on_cluster, starts, options)
    if json:
        show_json(summary)
    conclude(summary, collection, options)
