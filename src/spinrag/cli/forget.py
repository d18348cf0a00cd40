"""The `forget` command."""

from typing import Annotated

import typer

import spinrag
from spinrag.cli.output import Styled, show, show_json, tell, tell_notes
from spinrag.cli.shared_options import CollectionOption, JsonOption
from spinrag.model.text import count

LISTED = 20  # a dry run lists more


def forget(
    patterns: Annotated[
        list[str],
        typer.Argument(metavar="URL", help="A URL, or a pattern in which * stands for anything."),
    ],
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List what matches, and remove nothing.")
    ] = False,
    json: JsonOption = False,
    collection: CollectionOption = None,
) -> None:
    """Remove pages from the store, the index and the archive, and keep later crawls from them.

    Examples:
      spinrag forget https://example.org/docs/draft.html
      spinrag forget --dry-run 'https://example.org/docs/old/*'
    """
    result = spinrag.Collection(collection).forget(*patterns, dry_run=dry_run)
    if json:
        show_json(result)
    else:
        listed = result.urls if dry_run else result.urls[:LISTED]
        for url in listed:
            show(url)
        if left := result.total - len(listed):
            tell(f"and {left:,} more")
    done = f"{'Would forget' if dry_run else 'Forgot'} {count(result.total, 'URL')}"
    already = f", {result.already:,} forgotten before" * bool(result.already)
    tell(Styled(done, "bold"), f": {result.pages:,} in search{already}.")
    tell_notes(result.notes)
