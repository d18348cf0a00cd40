"""The `verify` command."""

from typing import Annotated

import typer

import spinrag
from spinrag.cli.output import Styled, show, show_json, tell, tell_notes
from spinrag.cli.shared_options import CollectionOption, JsonOption
from spinrag.model.text import count


def verify(
    repair: Annotated[
        bool,
        typer.Option("--repair", help="Keep all that is whole, and queue the rest for a recrawl."),
    ] = False,
    json: JsonOption = False,
    collection: CollectionOption = None,
) -> None:
    """Check the store, the index and the archive for damage. The exit code is 1 if any is left.

    Examples:
      spinrag verify
      spinrag verify --repair
    """
    result = spinrag.Collection(collection).verify(repair)
    if json:
        show_json(result)
    else:
        for damage in result.damage:
            show(damage.message)
    if not result.damage:
        tell("Nothing is damaged.")
    elif not result.repaired:
        tell(Styled("The collection is damaged.", "bold"), " Run `spinrag verify --repair`.")
    elif result.queued:
        lost = count(result.queued, "URL")
        tell(Styled("Repaired.", "bold"), f" Run `spinrag recrawl` to fetch {lost} again.")
    else:
        tell(Styled("Repaired.", "bold"), " Nothing has to be fetched again.")
    tell_notes([*(f"A damaged file is kept as {path}" for path in result.set_aside), *result.notes])
    if not result.ok:
        raise typer.Exit(1)
