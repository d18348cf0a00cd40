"""The `changes` command prints what recrawls found, with coloured diffs."""

from datetime import datetime
from typing import TYPE_CHECKING, Annotated

import typer

import spinrag
from spinrag.cli.output import Styled, echo, echo_err, echo_json
from spinrag.cli.shared_options import CollectionOption, JsonOption, collection_flag
from spinrag.model.text import count
from spinrag.report.diff import highlight_diff

if TYPE_CHECKING:
    from spinrag.report.changes import Change


def changes(
    since: Annotated[
        str | None,
        typer.Option(
            metavar="WHEN",
            help="A date, a date and time, or 7d for a week ago. Default: the latest recrawl.",
        ),
    ] = None,
    limit: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="Only the newest N.")
    ] = None,
    json: JsonOption = False,
    collection: CollectionOption = None,
) -> None:
    """List the pages that the latest recrawl found added, changed or gone, with diffs.

    Examples:
      spinrag changes
      spinrag changes --since 7d
    """
    from spinrag.report.changes import describe_coverage

    result = spinrag.Collection(collection).changes(since, limit)
    flag = collection_flag(collection)
    if json:
        echo_json(result)
    else:
        for change in result.changes:
            _show_change(change, with_time=since is not None)
    if result.recrawled_at is None:
        echo_err(f"There has been no recrawl yet: `spinrag recrawl --all{flag}` looks for changes.")
        return
    when = f"since {since}" if since else f"in the recrawl of {_local_time(result.recrawled_at)}"
    shown = f"; these are the newest {len(result.changes):,}" * (len(result.changes) < result.total)
    echo_err(f"{count(result.total, 'change') if result.total else 'No changes'} {when}{shown}.")
    echo_err(f"URLs in the latest recrawl: {describe_coverage(result)}.")
    for site in result.held_sites:
        echo_err(f"Held back: {site.message}")
    if result.check_only and result.total:
        echo_err(f"The latest recrawl only checked: `spinrag recrawl{flag}` applies its changes.")


def _show_change(change: "Change", with_time: bool) -> None:
    echo(Styled(f"{change.kind:8}", "bold"), Styled(change.url, "link"))
    facts = filter(None, (change.title, change.detail, _local_time(change.at) * with_time))
    if about := " | ".join(facts):
        echo(f"{'':8}{about}")
    for sign, parts in highlight_diff(change.diff):
        echo(
            "  ", *(_style_diff_part(sign, text, is_changed) for text, is_changed in parts if text)
        )
    echo()


def _style_diff_part(sign: str, text: str, is_changed: bool) -> str | Styled:
    if is_changed:
        return Styled(text, "old" if sign == "-" else "new")
    return text if sign in "-+" else Styled(text, "link" if sign == "@" else "dim")


def _local_time(moment: str) -> str:
    return f"{datetime.fromisoformat(moment).astimezone():%Y-%m-%d %H:%M}"
