"""The `index` command."""

from typing import Annotated, Any

import typer

import spinrag
from spinrag.cli import progress
from spinrag.cli.flags import OF_CRAWL_ALONE, ResetOption, given, with_flags
from spinrag.cli.output import Styled, show_json, tell, tell_notes
from spinrag.cli.shared_options import CollectionOption, JsonOption
from spinrag.model.text import count, duration


@with_flags(*OF_CRAWL_ALONE, "interval")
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
    """Fetch and index the pages that `crawl --links-only` noted.

    Examples:
      spinrag index
      spinrag index --include /manual/
    """
    progress.stop_on_sigterm()
    with progress.display() as show:
        summary = spinrag.Collection(collection).index(
            include or (), on_progress=show, **given(flags, reset)
        )
    if json:
        show_json(summary)
    states = summary.status.states
    done = f"Fetched {count(summary.pages, 'page')} in {duration(summary.seconds)}."
    if not summary.pages and summary.ending == "finished":
        done = f"No page was left to index{' that matches --include' * bool(include)}."
    tell(Styled(done, "bold"), f" The collection has {states['indexed']:,} indexed.")
    tell_notes(summary.notes)
    if summary.ending != "finished":
        tell(progress.STOPPED_EARLY)
    if summary.ending == "interrupted":
        raise typer.Exit(130)
