"""The `mcp` command, which offers a collection to a language model."""

from importlib.util import find_spec
from typing import Annotated, Any

import typer

import spinrag
from spinrag.cli.flags import options_from, with_flags
from spinrag.cli.shared_options import CollectionOption
from spinrag.model.errors import SpinragError, UsageError
from spinrag.model.options import flag

# Logins are left out: they go to the URL that is asked for, and here the model chooses that.
_FETCH_OPTIONS = "allow_network proxy ca_cert user_agent contact robot_name".split()


@with_flags(only=_FETCH_OPTIONS)
def mcp(
    allow_fetch: Annotated[
        bool,
        typer.Option(
            "--allow-fetch",
            help="Let the model fetch public pages that were not crawled. The options under"
            " Politeness and Access apply to those requests.",
        ),
    ] = False,
    collection: CollectionOption = None,
    **flags: Any,
) -> None:
    """Let a language model search and read the collection, over MCP on standard input and output.

    The model's program starts this command, so give it the collection's full path.

    Examples:
      spinrag mcp -C /home/me/spinrag-data
      # The model may also read pages that were not crawled
      spinrag mcp -C /home/me/spinrag-data --allow-fetch
    """
    options = options_from(flags, None)
    if options and not allow_fetch:
        raise UsageError(f"{flag(min(options))} says how to fetch, so it needs --allow-fetch")
    opened = spinrag.Collection(collection)
    opened.status()  # report a missing collection now, and not at the model's first request
    if not (find_spec("mcp") and find_spec("mcp.server.mcpserver")):
        raise SpinragError("the MCP server needs the extra `mcp`: pip install 'spinrag[mcp]'")
    from spinrag.mcp import create_server

    create_server(opened, options if allow_fetch else None).run("stdio")
