"""The `copy` command."""

from typing import Annotated

import typer

import spinrag
from spinrag.cli.output import Styled, show_json, tell, tell_notes
from spinrag.cli.shared_options import CollectionOption, JsonOption
from spinrag.model.errors import UsageError
from spinrag.model.text import count
from spinrag.store.db.postgres.dsn import is_address


def copy(
    places: Annotated[
        list[str],
        typer.Argument(metavar="[SOURCE] TARGET", help="Each is a folder or a postgresql:// URL."),
    ],
    json: JsonOption = False,
    collection: CollectionOption = None,
) -> None:
    """Copy a collection to PostgreSQL, or back. Without a SOURCE it is the usual one.

    Examples:
      spinrag copy spinrag-data postgresql://db.example.org/crawl
      spinrag copy postgresql://db.example.org/crawl docs-data
    """
    if len(places) > 2:
        raise UsageError("copy wants a source and a target, and no more")
    if len(places) == 1:
        source = spinrag.Collection(collection)
    elif is_address(places[0]):
        source = spinrag.Collection(collection, database=places[0])
    else:
        source = spinrag.Collection(places[0], database="")
    result = source.copy(places[-1])
    if json:
        show_json(result)
    tell(Styled(f"Copied {count(result.urls, 'URL')}", "bold"), f" to {result.target}.")
    tell_notes(result.notes)
