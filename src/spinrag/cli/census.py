"""The `census` command prints statistics on the servers that a crawl has seen."""

from collections.abc import Sequence
from dataclasses import astuple
from typing import Annotated, Literal

import typer

import spinrag
from spinrag.cli.output import Styled, echo, echo_csv, echo_json, echo_omitted, echo_table
from spinrag.cli.shared_options import CollectionOption, JsonOption
from spinrag.model.errors import UsageError
from spinrag.model.text import count, one_line
from spinrag.report.census import Census, CensusGroup, CensusServer, GrowthPoint

ROWS = 10
GROWTH_ROWS = 8
BAR_CHARACTERS = 30
NAME_CHARACTERS = 40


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
        Literal["servers", "growth"] | None,
        typer.Option(metavar="servers|growth", help="Print this table as CSV."),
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
    opened = spinrag.Collection(collection)
    if json:
        echo_json(opened.census(limit))
    elif csv == "servers":
        echo_csv(opened.census(limit).servers_csv())
    elif csv == "growth":
        echo_csv(opened.census(0).growth_csv())
    else:
        rows = ROWS if limit is None else limit
        _show_report(opened.census(rows), max(rows, ROWS))


def _show_report(report: Census, rows: int) -> None:
    total = report.total
    echo(Styled(count(total.servers, "server"), "bold"), f": {total.in_words()}")
    if not total.servers:
        return
    _show_groups("protocol", report.by_protocol, rows)
    _show_groups("software", report.by_software, rows, unnamed="(unknown)")
    _show_groups("top-level domain", report.by_tld, rows, unnamed="(none)")
    _show_groups("TLS", report.by_tls, rows)
    _show_growth(report.growth)
    if report.servers:
        echo()
        header = ("server", "state", "software", "pages", "first seen", "last seen (UTC)")
        echo_table(header, map(_server_row, report.servers))
        echo_omitted(total.servers - len(report.servers))


def _server_row(server: CensusServer) -> tuple[str | int, ...]:
    state = f"{server.state} ({server.reason})" if server.reason else server.state
    software = one_line(f"{server.software} {server.version}", NAME_CHARACTERS)
    first, last = (_format_time(at)[:-3] for at in (server.first_seen, server.last_seen))
    return server.origin, state, software, server.pages, first, last


def _show_groups(title: str, groups: Sequence[CensusGroup], rows: int, unnamed: str = "") -> None:
    echo()
    echo_table(
        (title.ljust(16), "servers", "answering", "dead", "linked", "pages"),
        ((one_line(g.name, NAME_CHARACTERS) or unnamed, *astuple(g)[1:]) for g in groups[:rows]),
    )
    echo_omitted(len(groups) - rows)


def _show_growth(growth: Sequence[GrowthPoint]) -> None:
    last = len(growth) - 1
    samples = dict.fromkeys(growth[last * n // (GROWTH_ROWS - 1)] for n in range(GROWTH_ROWS))
    scale = BAR_CHARACTERS / growth[last].servers
    echo()
    echo_table(
        ("by (UTC)", "servers", "answered", ""),
        (
            (_format_time(g.at), g.servers, g.answered, "#" * round(g.servers * scale))
            for g in samples
        ),
    )


def _format_time(iso: str) -> str:
    return iso.replace("T", " ").removesuffix("Z")
