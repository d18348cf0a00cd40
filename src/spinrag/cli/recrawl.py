"""The `recrawl` command."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

import spinrag
from spinrag.cli import progress
from spinrag.cli.flags import OF_CRAWL_ALONE, ResetOption, given, with_flags
from spinrag.cli.output import Styled, flush, show_json, tell, tell_notes
from spinrag.cli.shared_options import CollectionOption, JsonOption, collection_flag
from spinrag.model.errors import SpinragError, UsageError
from spinrag.model.text import count, duration

if TYPE_CHECKING:
    from spinrag.report.recrawl import Recrawled


@with_flags(*OF_CRAWL_ALONE)
def recrawl(
    all: Annotated[bool, typer.Option("--all", help="Visit every page, due or not.")] = False,
    check_only: Annotated[
        bool, typer.Option("--check-only", help="Report, and leave text and index as they are.")
    ] = False,
    accept: Annotated[
        bool,
        typer.Option("--accept", help="Take in what would be held back as a site-wide accident."),
    ] = False,
    watch: Annotated[
        bool, typer.Option("--watch", help="Keep running, and visit pages as they fall due.")
    ] = False,
    reset: ResetOption = None,
    json: JsonOption = False,
    collection: CollectionOption = None,
    **flags: Any,
) -> None:
    """Visit again the pages that are due, and bring the index up to date.

    Examples:
      spinrag recrawl --all
      # Keep a collection current
      spinrag recrawl --watch --interval 6h
    """
    pages = spinrag.Collection(collection)
    where = collection_flag(collection)
    options: dict[str, Any] = {"all": all, "check_only": check_only, **given(flags, reset)}
    progress.stop_on_sigterm()
    if watch and accept:
        raise UsageError("--accept is for one recrawl: with --watch it would accept every accident")
    if watch:
        tell("Watching for changes. Ctrl-C stops it.")
        for result in pages.watch(**options):
            if result.added or result.changed or result.gone or result.unanswered or result.held:
                _report(result, json, where, " --since 1d")
                flush()
        raise typer.Exit(130)
    with progress.display() as show:
        result = pages.recrawl(accept=accept, on_progress=show, **options)
    _report(result, json, where)
    if result.ending == "interrupted":
        raise typer.Exit(130)
    if result.unanswered and not result.checked:
        raise SpinragError("no server gave an answer; the collection is as it was")
    if result.held_sites:
        raise SpinragError(
            f"{count(len(result.held_sites), 'site')} held back; the stored pages stay"
        )
    if not (all or result.added or result.changed or result.gone):
        tell(f"Only what was due was visited; `spinrag recrawl --all{where}` visits every page.")


def _report(result: "Recrawled", json: bool, where: str, since: str = "") -> None:
    if json:
        show_json(result)
    found = f"{result.added:,} added, {result.changed:,} changed, {result.gone:,} gone."
    tell(
        Styled(f"Checked {count(result.checked, 'URL')} in {duration(result.seconds)}: ", "bold"),
        found,
    )
    tell_notes(result.notes)
    if result.ending != "finished":
        tell(progress.STOPPED_EARLY)
    if result.added or result.changed or result.gone:
        also = f", and `spinrag recrawl{where}` takes them in" * result.check_only
        tell(f"`spinrag changes{since}{where}` shows them{also}.")
