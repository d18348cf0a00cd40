"""The `audit` command reports how a site protects its pages."""

import os
from difflib import get_close_matches
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from spinrag.cli import progress
from spinrag.cli.flags import options_from, with_flags
from spinrag.cli.output import Styled, echo, echo_err, echo_json
from spinrag.cli.shared_options import JsonOption
from spinrag.model.errors import UsageError
from spinrag.model.text import count, duration, one_line

if TYPE_CHECKING:
    from spinrag.siteowner.audit.report import Audit, Finding

LISTED_FINDINGS = 10  # of each kind
LISTED_PARTS = 12
LISTED_EXAMPLES = 3
_EXCLUDED_OPTIONS = """Discovery Content Storage names_only survey ignore_robots ftp_tls
    user bearer header cookies allow_plain_ftp browser_without_sandbox""".split()


@with_flags(*_EXCLUDED_OPTIONS)
def audit(
    url: Annotated[
        str, typer.Argument(metavar="URL", help="The site. Without a path, --scope is host.")
    ],
    probe: Annotated[
        bool,
        typer.Option(
            "--probe",
            help="On your own site, also request each disallowed path that it names, once.",
        ),
    ] = False,
    html: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write the report as one HTML page.")
    ] = None,
    fail_on: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KIND",
            help="Exit with 1 on a finding of this kind, or of `any` but locked. May be repeated.",
        ),
    ] = None,
    json: JsonOption = False,
    **flags: Any,
) -> None:
    """See which parts of a site have access control, and which only a robots directive.

    No collection is touched.

    Examples:
      spinrag audit https://example.org/
      # Your own site
      spinrag audit https://example.org/ --probe --html audit.html
      # In CI
      spinrag audit localhost:8000 --probe --delay 0 --fail-on sign-only,broken-link
    """
    from spinrag.siteowner.audit import run

    fatal = _parse_finding_kinds(fail_on or [])
    if html:
        _check_writable(html)
    progress.stop_on_sigterm()
    with progress.display() as on_progress:
        report = run.audit(url, probe=probe, on_progress=on_progress, **options_from(flags, None))
    if html:  # first, as a closed pipe ends the command
        from spinrag.siteowner.audit.page import render_audit

        html.write_text(render_audit(report), "utf-8")
    if json:
        echo_json(report)
    else:
        _show_report(report)
    if html:
        echo_err("The report is in ", Styled(str(html), "link"))
    if report.ending == "interrupted":
        raise typer.Exit(130)
    if failed := [f"{n:,} {kind}" for kind, n in report.counts.items() if kind in fatal]:
        echo_err(f"spinrag: --fail-on: found {', '.join(failed)}")
        raise typer.Exit(1)


def _parse_finding_kinds(texts: list[str]) -> set[str]:
    from spinrag.siteowner.audit.report import FindingKind

    known = [kind.value for kind in FindingKind]
    kinds = {word for text in texts for word in text.lower().replace(",", " ").split() or [""]}
    for word in sorted(kinds - {*known, "any"}):
        advice = "".join(f"; did you mean {kind}?" for kind in get_close_matches(word, known, 1))
        raise UsageError(f"--fail-on wants any, {', '.join(known)}; not {word!r}{advice}")
    return kinds | (set(known) - {FindingKind.LOCKED} if "any" in kinds else set())


def _check_writable(file: Path) -> None:
    """Fail now if the report cannot be saved, because the crawl may take long."""
    if file.is_dir():
        raise UsageError(f"--html wants a file, and {file} is a folder")
    if not file.parent.is_dir():
        raise UsageError(f"--html: there is no folder {file.parent}")
    if not os.access(file if file.exists() else file.parent, os.W_OK):
        raise UsageError(f"--html: {file} may not be written")


def _show_report(report: "Audit") -> None:
    from spinrag.siteowner.audit.report import MEANINGS

    for kind, total in report.counts.items():
        echo(Styled(f"{kind} ({total:,})", "bold"), "  ", Styled(MEANINGS[kind], "dim"))
        _show_findings(report.of_kind(kind))
        echo()
    _show_access(report)
    if report.unchecked:
        echo(Styled("Not checked", "bold"))
        for gap in report.unchecked:
            echo(f"  {gap.message}")
            for example in gap.examples[:LISTED_EXAMPLES]:
                echo("    ", Styled(example, "dim"))
            if gap.count > LISTED_EXAMPLES:
                echo("    ", Styled(f"and {gap.count - LISTED_EXAMPLES:,} more", "dim"))
        echo()
    endings = {"finished": "", "interrupted": " It was interrupted."}
    kinds = ", ".join(f"{total:,} {kind}" for kind, total in report.counts.items())
    echo(
        Styled(f"{count(len(report.findings), 'finding')} on {report.url}", "bold"),
        f" ({count(report.answers, 'URL')} in {duration(report.seconds)})",
        f": {kinds}." if kinds else ".",
        endings.get(report.ending, f" It stopped at --{report.ending}."),
    )


def _show_findings(findings: list["Finding"]) -> None:
    """Print findings. Consecutive ones with the same remedy share one line for it."""
    listed = findings[:LISTED_FINDINGS]
    for finding, following in zip(listed, [*listed[1:], None], strict=True):
        echo("  ", Styled(finding.url, "link"), "  ", one_line(finding.message))
        for line in finding.evidence:
            echo("    ", Styled(one_line(line), "dim"))
        if following is None or following.remedy != finding.remedy:
            echo("    Remedy: ", one_line(finding.remedy))
    if len(findings) > len(listed):
        echo(f"  and {len(findings) - len(listed):,} more, which --json and --html give")


def _show_access(report: "Audit") -> None:
    if report.access:
        echo(Styled("Who may read and index what", "bold"))
    for group in report.access:
        who = group.who if len(report.access) > 1 else "Every robot"
        known = ", ".join(robot.token for robot in group.robots[:LISTED_EXAMPLES])
        echo("  ", who, f", such as {known}" if group.includes_others and known else "")
        parts: dict[str, list[str]] = {}
        for permission in group.parts:
            parts.setdefault(permission.in_words, []).append(
                _strip_origin(permission.part, report.url)
            )
        for words, names in parts.items():
            more = f" and {len(names) - LISTED_PARTS:,} more" * (len(names) > LISTED_PARTS)
            names = ["the whole site"] if len(parts) == 1 else names
            echo(f"    {words}: ", " ".join(names[:LISTED_PARTS]), more * (len(parts) > 1))
    if report.access:
        echo()


def _strip_origin(part: str, start: str) -> str:
    from spinrag.model.url import origin_of, split

    origin, path = split(part)
    return path if origin == origin_of(start) else part
