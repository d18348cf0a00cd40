"""The `urls` command lists the URLs behind the counts of `status`."""

from itertools import groupby
from typing import Annotated

import typer

import spinrag
from spinrag.cli.output import Styled, echo, echo_csv, echo_err, echo_json
from spinrag.cli.shared_options import CollectionOption, JsonOption
from spinrag.model.errors import UsageError
from spinrag.model.text import count, one_line
from spinrag.report.url_list import UrlList

ROWS = 50


def urls(
    text: Annotated[str, typer.Argument(help="List only the URLs that contain this text.")] = "",
    state: Annotated[
        str, typer.Option(metavar="NAME", help="List only this state, such as failed or skipped.")
    ] = "",
    reason: Annotated[
        str, typer.Option(metavar="NAME", help="List only this reason, such as not-found.")
    ] = "",
    host: Annotated[str, typer.Option(metavar="NAME", help="List only this host.")] = "",
    pattern: Annotated[
        str,
        typer.Option(metavar="TEXT", help="List what a trap or low-yield pattern left out."),
    ] = "",
    limit: Annotated[
        int | None,
        typer.Option(
            min=0, metavar="N", help=f"List this many. Default: {ROWS}, and in JSON and CSV all."
        ),
    ] = None,
    offset: Annotated[int, typer.Option(min=0, metavar="N", help="Skip this many first.")] = 0,
    csv: Annotated[bool, typer.Option("--csv", help="Print the list as CSV.")] = False,
    json: JsonOption = False,
    collection: CollectionOption = None,
) -> None:
    """List URLs by state, reason, host or text, with the page on which each was found.

    Examples:
      spinrag urls --state failed
      spinrag urls /blog/ --reason robots --host example.org
      spinrag urls --reason not-found --csv > broken-links.csv
    """
    if json and csv:
        raise UsageError("--json does not go with --csv")
    opened = spinrag.Collection(collection)
    filters = {"state": state, "reason": reason, "host": host, "pattern": pattern}
    if csv:
        echo_csv(opened.urls_csv(text, limit=limit, offset=offset, **filters))
    elif json:
        echo_json(opened.urls(text, limit=limit, offset=offset, **filters))
    else:
        rows = ROWS if limit is None else limit
        _show_list(opened.urls(text, limit=rows, offset=offset, **filters), offset)


def _show_list(found: UrlList, offset: int) -> None:
    for (state, reason, meaning, remedy), group in groupby(
        found.urls, lambda one: (one.state, one.reason, one.meaning, one.remedy)
    ):
        echo(Styled(f"{state} ({reason})" if reason else state, "bold"), f": {meaning}")
        if remedy:
            echo(Styled("  to change that: ", "dim"), remedy)
        for one in group:
            echo("  ", Styled(one.url, "link"))
            for note in (one_line(one.detail), one.found_on and f"found on {one.found_on}"):
                if note:
                    echo(Styled(f"    {note}", "dim"))
        echo()
    end = offset + len(found.urls)
    if found.urls and len(found.urls) < found.total:
        more = f"; --offset {end} lists the next, and --csv all" if end < found.total else ""
        echo_err(f"{offset + 1:,} to {end:,} of {count(found.total, 'URL')}{more}")
    else:
        echo_err(count(found.total, "URL"))
