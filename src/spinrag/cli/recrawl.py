"""The `recrawl` command visits stored pages again, once or continuously."""

import os
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import typer

import spinrag
from spinrag.cli import progress
from spinrag.cli.flags import CRAWL_ONLY_OPTIONS, ResetOption, options_from, with_flags
from spinrag.cli.output import Styled, echo_err, echo_json, echo_notes, flush
from spinrag.cli.shared_options import CollectionOption, JsonOption, collection_flag
from spinrag.model.errors import SpinragError, UsageError

if TYPE_CHECKING:
    from spinrag.report.recrawl import Recrawled

_delivery_option = partial(typer.Option, rich_help_panel="Delivering changes")
OnChangeOption = Annotated[
    str | None,
    _delivery_option(
        metavar="COMMAND",
        help="After a run that found changes, run this without a shell, with the JSON of `changes`"
        " on its standard input.",
    ),
]
WebhookOption = Annotated[
    str | None,
    _delivery_option(
        metavar="URL",
        help="After a run that found changes, POST the JSON of `changes` here."
        " Default: $SPINRAG_WEBHOOK.",
    ),
]


def delivery_options(on_change: str | None, webhook: str | None) -> dict[str, Any]:
    if webhook is None:
        webhook = os.environ.get("SPINRAG_WEBHOOK") or None
    return {"on_change": on_change, "webhook": webhook}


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
    on_change: OnChangeOption = None,
    webhook: WebhookOption = None,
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
      # Hand each run's changes to a program
      spinrag recrawl --on-change ./notify.sh
    """
    from spinrag.report.recrawl import failure_of

    opened = spinrag.Collection(collection)
    flag = collection_flag(collection)
    options: dict[str, Any] = {"all": all, "check_only": check_only, **options_from(flags, reset)}
    options |= delivery_options(on_change, webhook)
    progress.stop_on_sigterm()
    if watch and accept:
        raise UsageError(
            "--accept is for one recrawl: with --watch it would accept every site-wide failure"
        )
    if watch:
        watcher = opened.watch(**options)
        echo_err("Watching for changes. Ctrl-C stops it.")
        for result in watcher:
            has_trouble = result.unanswered or result.held or result.undelivered
            if result.added or result.changed or result.gone or result.delivered or has_trouble:
                _show_result(result, json, flag, " --since 1d")
                flush()
        raise typer.Exit(130)
    with progress.display() as update_display:
        result = opened.recrawl(accept=accept, on_progress=update_display, **options)
    _show_result(result, json, flag)
    if result.ending == "interrupted":
        raise typer.Exit(130)
    if failure := failure_of(result):
        raise SpinragError(failure)
    if result.undelivered:
        raise SpinragError(
            "not all changes were delivered. They are kept, and the next recrawl with the same"
            " --on-change or --webhook sends them"
        )
    if not (all or result.added or result.changed or result.gone):
        echo_err(f"Only what was due was visited; `spinrag recrawl --all{flag}` visits every page.")


def _show_result(result: "Recrawled", json: bool, flag: str, since: str = "") -> None:
    from spinrag.report.recrawl import describe_findings

    if json:
        echo_json(result)
    checked, _, found = describe_findings(result).partition(":")
    echo_err(Styled(f"{checked}:", "bold"), f"{found}.")
    echo_notes(result.notes)
    if result.ending != "finished":
        echo_err(progress.STOPPED_EARLY)
    if result.added or result.changed or result.gone:
        also = f", and `spinrag recrawl{flag}` applies them" * result.check_only
        echo_err(f"`spinrag changes{since}{flag}` shows the changes{also}.")
