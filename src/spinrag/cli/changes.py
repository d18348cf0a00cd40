"""The `changes` command."""

from datetime import datetime
from typing import TYPE_CHECKING, Annotated

import typer

import spinrag
from spinrag.cli.output import Styled, show, show_json, tell
from spinrag.cli.shared_options import CollectionOption, JsonOption, collection_flag
from spinrag.model.text import count
from spinrag.report.diff import marked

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
    from spinrag.report.changes import coverage

    found = spinrag.Collection(collection).changes(since, limit)
    where = collection_flag(collection)
    if json:
        show_json(found)
    else:
        for change in found.changes:
            _show(change, with_time=since is not None)
    if found.recrawled_at is None:
        tell(f"There has been no recrawl yet: `spinrag recrawl --all{where}` looks for changes.")
        return
    when = f"since {since}" if since else f"in the recrawl of {_local(found.recrawled_at)}"
    shown = f"; these are the newest {len(found.changes):,}" * (len(found.changes) < found.total)
    tell(f"{count(found.total, 'change') if found.total else 'No changes'} {when}{shown}.")
    tell(f"URLs in the latest recrawl: {coverage(found)}.")
    for site in found.held_sites:
        tell(f"Held back: {site.message}")
    if found.check_only and found.total:
        tell(f"The latest recrawl only checked: `spinrag recrawl{where}` takes its changes in.")


def _show(change: "Change", with_time: bool) -> None:
    show(Styled(f"{change.kind:8}", "bold"), Styled(change.url, "link"))
    facts = filter(None, (change.title, change.detail, _local(change.at) * with_time))
    if about := " | ".join(facts):
        show(f"{'':8}{about}")
    for sign, parts in marked(change.diff):
        show("  ", *(_styled(sign, text, is_changed) for text, is_changed in parts if text))
    show()


def _styled(sign: str, text: str, is_changed: bool) -> str | Styled:
    if is_changed:
        return Styled(text, "old" if sign == "-" else "new")
    return text if sign in "-+" else Styled(text, "link" if sign == "@" else "dim")


def _local(moment: str) -> str:
    return f"{datetime.fromisoformat(moment).astimezone():%Y-%m-%d %H:%M}"
