"""The `recrawl` command visits stored pages again, once or continuously."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

import spinrag
from spinrag.cli import progress
from spinrag.cli.flags import CRAWL_ONLY_OPTIONS, ResetOption, options_from, with_flags
from spinrag.cli.output import Styled, echo_err, echo_json, echo_notes, flush
from spinrag.cli.shared_options import CollectionOption, JsonOption, collection_flag
from spinrag.model.errors import SpinragError, UsageError
from spinrag.model.text import count, duration

if TYPE_CHECKING:
    from spinrag.report.recrawl import Recrawled


@with_flags(*CRAWL_ONLY_OPTIONS)
def recrawl(
    all: Annotated[bool, typer.Option("--all", help="Visit every page, due or not.")] = False,
    check_only: Annotated[
        bool, typer.Option("--check-only", help="Report, and leave text and index as they are.")
    ] = False,
    accept: Annotated[
        bool,
        typer.Option(
            "--accept", help="Apply changes that would be held back as a likely site-wide failure."
        ),
    ] = False,
    watch: Annotated[
        bool, typer.Option("--watch", help="Keep running, and visit pages as they fall due.")
    ] = False,
    reset: ResetOption = None,
    json: JsonOption = False,
    collection: CollectionOption = None,
    **flags: Any,
) -> None:
    """Revisit the pages that are due, and bring the index up to date.

    Examples:
      spinrag recrawl --all
      # Keep a collection current
      spinrag recrawl --watch --interval 6h
    """
    opened = spinrag.Collection(collection)
    flag = collection_flag(collection)
    options: dict[str, Any] = {"all": all, "check_only": check_only, **options_from(flags, reset)}
    progress.stop_on_sigterm()
    if watch and accept:
        raise UsageError(
            "--accept is for one recrawl: with --watch it would accept every site-wide failure"
        )
    if watch:
        echo_err("Watching for changes. Ctrl-C stops it.")
        for result in opened.watch(**options):
            if result.added or result.changed or result.gone or result.unanswered or result.held:
                _show_result(result, json, flag, " --since 1d")
                flush()
        raise typer.Exit(130)
    with progress.display() as update_display:
        result = opened.recrawl(accept=accept, on_progress=update_display, **options)
    _show_result(result, json, flag)
    if result.ending == "interrupted":
        raise typer.Exit(130)
    if result.unanswered and not result.checked:
        raise SpinragError("no server gave an answer; the collection is as it was")
    if result.held_sites:
        raise SpinragError(
            f"{count(len(result.held_sites), 'site')} held back; the stored pages stay"
        )
    if not (all or result.added or result.changed or result.gone):
        echo_err(f"Only what was due was visited; `spinrag recrawl --all{flag}` visits every page.")


def _show_result(result: "Recrawled", json: bool, flag: str, since: str = "") -> None:
    if json:
        echo_json(result)
    checked = f"Checked {count(result.checked, 'URL')} in {duration(result.seconds)}: "
    found = f"{result.added:,} added, {result.changed:,} changed, {result.gone:,} gone."
    echo_err(Styled(checked, "bold"), found)
    echo_notes(result.notes)
    if result.ending != "finished":
        echo_err(progress.STOPPED_EARLY)
    if result.added or result.changed or result.gone:
        also = f", and `spinrag recrawl{flag}` applies them" * result.check_only
        echo_err(f"`spinrag changes{since}{flag}` shows them{also}.")
