"""The `mcp` command."""

from importlib.util import find_spec

import spinrag
from spinrag.cli.shared_options import CollectionOption
from spinrag.model.errors import SpinragError


def mcp(collection: CollectionOption = None) -> None:
    """Let a language model search and read the collection, over MCP on standard input and output.

    The model's program starts this command, so give it the collection's full path.

    Examples:
      spinrag mcp -C /home/me/spinrag-data
    """
    pages = spinrag.Collection(collection)
    pages.status()  # a missing collection is told now, and not at the model's first question
    if not (find_spec("mcp") and find_spec("mcp.server.mcpserver")):
        raise SpinragError("this needs version 2 of the MCP library: pip install 'spinrag[mcp]'")
    from spinrag.mcp import server_for

    server_for(pages).run("stdio")
