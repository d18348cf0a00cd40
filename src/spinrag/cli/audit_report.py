"""Prints an audit for a terminal: what to mend first, and then what else the audit saw."""

import shutil
import textwrap
from collections import Counter
from typing import Literal

from spinrag.cli.output import Styled, echo
from spinrag.model.text import count, duration, one_line
from spinrag.model.url import origin_of, split
from spinrag.siteowner.audit.report import Audit, FindingGroup, Permission, Severity, Share

LISTED_GROUPS = 10  # this many groups of each kind of finding are printed
LISTED_PARTS = 12
LISTED_EXAMPLES = 5
EXAMPLE_CHARACTERS = 110
MAX_COLUMNS = 100


def show_report(report: Audit) -> None:
    _show_groups(report.summary)
    if report.public_files:
        urls = count(len(report.public_files), "URL")
        echo(f"Public on purpose: {urls} of feeds, APIs and files that the site advertises.")
    _show_access(report)
    if report.unchecked:
        echo(Styled("Not checked", "bold"))
    for gap in report.unchecked:
        _echo_wrapped(f"{gap.count:,}: {gap.message}")
    _show_totals(report)


def _show_groups(groups: tuple[FindingGroup, ...]) -> None:
    listed, omitted = Counter[str](), Counter[str]()
    previous = ""
    for group in groups:
        listed[group.kind] += 1
        if listed[group.kind] > LISTED_GROUPS:
            omitted[group.kind] += group.count
            continue
        _show_heading(group)
        advice = one_line(f"{group.message} {group.remedy}")
        _echo_wrapped(one_line(group.message) if advice == previous else advice)
        previous = advice
        if len(group.urls) > 1:
            _echo_wrapped(f"such as {_examples_of(group)}", style="dim")
        _echo_wrapped(one_line(group.evidence[0]), style="dim")
    for kind, total in omitted.items():
        echo(f"and {total:,} more of the kind {kind}")
    if groups:
        echo()


def _show_heading(group: FindingGroup) -> None:
    severity = "ok" if group.severity is Severity.NONE else group.severity
    unit = "URL" if len(group.urls) > 1 else "time"
    total = f" ({count(group.count, unit)})" * (group.count > 1)
    echo(Styled(f"{severity:<6} {group.kind} ", "bold"), Styled(group.pattern, "link"), total)


def _examples_of(group: FindingGroup) -> str:
    """Return the first paths of a group: as many as fit on a line or two, and at least one."""
    paths = [split(url)[1] for url in group.urls[:LISTED_EXAMPLES]]
    while len(paths) > 1 and len(" ".join(paths)) > EXAMPLE_CHARACTERS:
        paths.pop()
    return " ".join(paths)


def _show_access(report: Audit) -> None:
    """Print the parts of the site that each group of robots may not read or index in full."""
    for group in report.access:
        who = group.who if len(report.access) > 1 else "Robots"
        parts: dict[str, list[str]] = {}
        for permission in filter(_is_restricted, group.parts):
            parts.setdefault(permission.in_words, []).append(_path_of(permission.part, report.url))
        clauses = [f"{words}: {_first_of(names)}" for words, names in parts.items()]
        if len({permission.in_words for permission in group.parts}) == 1:
            clauses = [f"{group.parts[0].in_words}: the whole site"]
        _echo_wrapped(who, indent="", style="bold")
        for clause in clauses:
            _echo_wrapped(clause)


def _is_restricted(permission: Permission) -> bool:
    return permission.index is not Share.ALL


def _first_of(names: list[str]) -> str:
    more = len(names) - LISTED_PARTS
    return " ".join(names[:LISTED_PARTS]) + f" and {more:,} more" * (more > 0)


def _path_of(part: str, start: str) -> str:
    origin, path = split(part)
    return path if origin == origin_of(start) else part


def _show_totals(report: Audit) -> None:
    endings = {"finished": "", "interrupted": " It was interrupted."}
    findings = count(len(report.findings), "finding")
    if len(report.summary) < len(report.findings):
        findings += f" in {count(len(report.summary), 'pattern')}"
    echo(
        Styled(f"{findings} on {report.url}", "bold"),
        f" ({count(report.answers, 'URL')} in {duration(report.seconds)}).",
        endings.get(report.ending, f" It stopped at --{report.ending}."),
    )
    if report.unchecked or len(report.summary) < len(report.findings):
        echo(Styled("--json and --html have the details.", "dim"))


def _echo_wrapped(
    text: str, indent: str = "  ", style: Literal["dim", "bold"] | None = None
) -> None:
    """Print prose in lines that fit the terminal, without breaking a URL or an option."""
    width = min(shutil.get_terminal_size().columns, MAX_COLUMNS)
    for line in textwrap.wrap(
        text,
        width,
        initial_indent=indent,
        subsequent_indent="  ",
        break_long_words=False,
        break_on_hyphens=False,
    ):
        echo(Styled(line, style) if style else line)
