"""The `audit` command reports what to mend on a site."""

import os
from collections import Counter
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any

import typer

from spinrag.cli import progress
from spinrag.cli.flags import options_from, with_flags
from spinrag.cli.output import Styled, echo_err, echo_json
from spinrag.cli.shared_options import JsonOption
from spinrag.model.errors import UsageError

_EXCLUDED_OPTIONS = """Discovery Content Extensions Storage names_only survey ignore_robots ftp_tls
    user bearer header cookies allow_plain_ftp browser_without_sandbox workers""".split()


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
            help="Exit with 1 on a finding of this kind, or of `any` but locked. KIND:medium and"
            " KIND:high leave out less severe findings. May be repeated.",
        ),
    ] = None,
    json: JsonOption = False,
    **flags: Any,
) -> None:
    """Find what to mend on a site: broken links, unprotected pages, logins over plain HTTP.

    No collection is touched.

    Examples:
      spinrag audit https://example.org/
      # Your own site
      spinrag audit https://example.org/ --probe --html audit.html
      # In CI
      spinrag audit localhost:8000 --probe --delay 0 --fail-on sign-only:medium,broken-link
    """
    from spinrag.cli.audit_report import show_report
    from spinrag.siteowner.audit import run

    fatal = _parse_fail_on(fail_on or [])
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
        show_report(report)
    if html:
        echo_err("The report is in ", Styled(str(html), "link"))
    if report.ending == "interrupted":
        raise typer.Exit(130)
    if failed := Counter(f.kind for f in report.findings if f.severity in fatal.get(f.kind, ())):
        found = ", ".join(f"{total:,} {kind}" for kind, total in failed.items())
        echo_err(f"spinrag: --fail-on: found {found}")
        raise typer.Exit(1)


def _parse_fail_on(texts: list[str]) -> dict[str, set[str]]:
    """Return, for each kind of finding, the severities at which it fails the command."""
    from spinrag.siteowner.audit.report import FindingKind, Severity

    known = [kind.value for kind in FindingKind]
    severities = [severity.value for severity in Severity]  # the most severe comes first
    fatal: dict[str, set[str]] = {}
    for word in (word for text in texts for word in text.lower().replace(",", " ").split() or [""]):
        name, colon, least = word.partition(":")
        if name not in (*known, "any"):
            advice = "".join(f"; did you mean {k}?" for k in get_close_matches(name, known, 1))
            raise UsageError(f"--fail-on wants any, {', '.join(known)}; not {name!r}{advice}")
        if colon and least not in (Severity.HIGH, Severity.MEDIUM, Severity.LOW):
            raise UsageError(f"--fail-on wants high, medium or low after a colon; not {least!r}")
        chosen = severities[: severities.index(least) + 1] if colon else severities
        for kind in set(known) - {FindingKind.LOCKED} if name == "any" else [name]:
            fatal.setdefault(kind, set()).update(chosen)
    return fatal


def _check_writable(file: Path) -> None:
    """Fail now if the report cannot be saved, because the crawl may take long."""
    if file.is_dir():
        raise UsageError(f"--html wants a file, and {file} is a folder")
    if not file.parent.is_dir():
        raise UsageError(f"--html: there is no folder {file.parent}")
    if not os.access(file if file.exists() else file.parent, os.W_OK):
        raise UsageError(f"--html: {file} may not be written")
