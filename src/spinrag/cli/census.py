"""The `census` command."""

import sys
from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import Annotated

import typer

import spinrag
from spinrag.cli.output import Styled, into_a_pipe, show, show_json, show_table
from spinrag.cli.shared_options import CollectionOption, JsonOption
from spinrag.model.errors import UsageError
from spinrag.model.text import count, one_line
from spinrag.report.census import Census, Group, Growth

ROWS = 10
GROWTH_ROWS = 8
BAR_CHARACTERS = 30
NAME_CHARACTERS = 40


class CensusTable(StrEnum):
    SERVERS = "servers"
    GROWTH = "growth"


def census(
    limit: Annotated[
        int | None,
        typer.Option(
            min=0,
            metavar="N",
            help=f"List this many servers. Default: {ROWS}, and in JSON and CSV all.",
        ),
    ] = None,
    csv: Annotated[
        CensusTable | None, typer.Option(metavar="servers|growth", help="Print this table as CSV.")
    ] = None,
    json: JsonOption = False,
    collection: CollectionOption = None,
) -> None:
    """Count the servers seen, by protocol, software, top-level domain and TLS, and over time.

    Examples:
      spinrag crawl https://example.org/ --survey --max-time 10m
      spinrag census
      spinrag census --csv servers > servers.csv
    """
    if json and csv:
        raise UsageError("--json does not go with --csv")
    pages = spinrag.Collection(collection)
    if json:
        show_json(pages.census(limit))
    elif csv is CensusTable.SERVERS:
        _write(pages.census(limit).servers_csv())
    elif csv is CensusTable.GROWTH:
        _write(pages.census(0).growth_csv())
    else:
        rows = ROWS if limit is None else limit
        _show_report(pages.census(rows), max(rows, ROWS))


def _write(lines: Iterable[str]) -> None:
    with into_a_pipe():
        sys.stdout.buffer.writelines(map(str.encode, lines))


def _show_report(found: Census, rows: int) -> None:
    total = found.total
    show(Styled(count(total.servers, "server"), "bold"), f": {total.in_words()}")
    if not total.servers:
        return
    _show_groups("protocol", found.by_protocol, rows)
    _show_groups("software", found.by_software, rows, nameless="(unknown)")
    _show_groups("top-level domain", found.by_tld, rows, nameless="(none)")
    _show_groups("TLS", found.by_tls, rows)
    _show_growth(found.growth)
    if found.servers:
        show()
        show_table(
            ("server", "state", "software", "pages", "first seen", "last seen (UTC)"),
            (
                (
                    s.origin,
                    f"{s.state} ({s.reason})" if s.reason else s.state,
                    one_line(f"{s.software} {s.version}", NAME_CHARACTERS),
                    *(s.pages, _time(s.first_seen)[:-3], _time(s.last_seen)[:-3]),
                )
                for s in found.servers
            ),
        )
        _show_rest(total.servers - len(found.servers))


def _show_groups(title: str, groups: Sequence[Group], rows: int, nameless: str = "") -> None:
    show()
    show_table(
        (title.ljust(16), "servers", "answering", "dead", "linked", "pages"),
        (
            (
                one_line(g.name, NAME_CHARACTERS) or nameless,
                *(g.servers, g.answering, g.dead, g.linked, g.pages),
            )
            for g in groups[:rows]
        ),
    )
    _show_rest(len(groups) - rows)


def _show_growth(growth: Sequence[Growth]) -> None:
    last = len(growth) - 1
    spread = dict.fromkeys(growth[last * n // (GROWTH_ROWS - 1)] for n in range(GROWTH_ROWS))
    scale = BAR_CHARACTERS / growth[last].servers
    show()
    show_table(
        ("by (UTC)", "servers", "answered", ""),
        ((_time(g.at), g.servers, g.answered, "#" * round(g.servers * scale)) for g in spread),
    )


def _show_rest(number: int) -> None:
    if number > 0:
        show(Styled(f"and {number:,} more; --limit N lists more, and --json all", "dim"))


def _time(iso: str) -> str:
    return iso.replace("T", " ").removesuffix("Z")
