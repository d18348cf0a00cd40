"""The `similar` command."""

from typing import Annotated

import typer

import spinrag
from spinrag.cli.output import show_json, tell
from spinrag.cli.search import show_results
from spinrag.cli.shared_options import CollectionOption, JsonOption


def similar(
    url: Annotated[str, typer.Argument(help="The URL of an indexed page.")],
    limit: Annotated[int, typer.Option(min=1, metavar="N", help="Show this many pages.")] = 10,
    json: JsonOption = False,
    collection: CollectionOption = None,
) -> None:
    """List the pages that belong together with one.

    Examples:
      spinrag similar https://example.org/docs/install.html --limit 5
    """
    results = spinrag.Collection(collection).similar(url, limit)
    if json:
        show_json(results)
    elif results.hits:
        show_results(results)
    else:
        tell("No other page shares its telling words.")
