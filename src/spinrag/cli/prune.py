"""The `prune` command."""

from typing import Annotated

import typer

import spinrag
from spinrag.cli.output import Styled, show_json, tell, tell_notes
from spinrag.cli.shared_options import CollectionOption, JsonOption
from spinrag.model.text import byte_size, count


def prune(
    keep_versions: Annotated[
        int | None,
        typer.Option(
            metavar="N", help="Keep the newest N versions of each page, counting the current one."
        ),
    ] = None,
    older_than: Annotated[
        str | None,
        typer.Option(
            metavar="TIME",
            help="Remove only what was last seen longer ago, such as 30d, or before a date.",
        ),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Count what would go, and remove nothing.")
    ] = False,
    json: JsonOption = False,
    collection: CollectionOption = None,
) -> None:
    """Free the space of old visits, versions and captures. Current pages always stay.

    With both limits, a version stays if either keeps it. With neither, every version stays, and
    only repeated answers are removed.

    Examples:
      spinrag prune --keep-versions 3
      spinrag prune --older-than 90d --dry-run
    """
    result = spinrag.Collection(collection).prune(
        keep_versions=keep_versions, older_than=older_than, dry_run=dry_run
    )
    if json:
        show_json(result)
    done = f"{'Would remove' if dry_run else 'Removed'} {count(result.versions, 'old version')}"
    tell(
        Styled(done, "bold"),
        f", and in all {count(result.visits, 'visit')}, {count(result.captures, 'capture')} and"
        f" {count(result.changes, 'reported change')}, about {byte_size(result.bytes)}.",
    )
    tell_notes(result.notes)
