"""The `status` command prints how many URLs are in each state."""

import spinrag
from spinrag.cli.output import Styled, echo, echo_json, echo_table
from spinrag.cli.shared_options import CollectionOption, JsonOption
from spinrag.model.text import count

LISTED_FORMS = 20
LISTED_PATTERNS = 10
_LOW_YIELD_HINT = (
    "`spinrag urls --pattern 'PATTERN'` shows the evidence, and how to crawl one anyway."
)


def status(json: JsonOption = False, collection: CollectionOption = None) -> None:
    """Count what became of the URLs, and why.

    Examples:
      spinrag status
      spinrag status -C docs-data --json
    """
    report = spinrag.Collection(collection).status()
    if json:
        echo_json(report)
        return
    echo(Styled(report.collection, "bold"), " (a crawl is running)" if report.running else "")
    more = f" and {len(report.seeds) - 3:,} more" if len(report.seeds) > 3 else ""
    seeds = f" from {', '.join(report.seeds[:3])}{more}" if report.seeds else ""
    echo(f"{count(report.urls, 'URL')}{seeds}")
    if vectors := report.vectors:
        pending = f"; {count(vectors.pending, 'URL')} to embed" if vectors.pending else ""
        echo(f"Vectors of {vectors.model} for {count(vectors.pages, 'page')}{pending}")
    for site in report.held_sites:
        echo("\n", Styled("Held back: ", "bold"), site.message)
    rows: list[tuple[int, str, str, str]] = []
    for state, total in report.states.items():
        groups = [group for group in report.reasons if group.state == state]
        if rest := total - sum(group.count for group in groups):
            rows.append((rest, state, "", ""))
        rows += [(group.count, state, group.reason, group.meaning) for group in groups]
    if rows:
        echo()
        echo_table(("URLs", "state", "reason", ""), rows)
        echo(Styled("`spinrag urls` lists them, and takes --state and --reason.", "dim"))
    if len(report.hosts) > 1:
        echo()
        hosts = ((h.host, h.indexed, h.queued, h.failed) for h in report.hosts[:10])
        echo_table(("host", "indexed", "queued", "failed"), hosts)
    for trap in report.traps:
        echo(f"\n{trap.reason}: ", Styled(trap.pattern, "bold"), f" {trap.evidence}")
        echo(f"  {count(trap.skipped, 'URL')} left out, such as {trap.example}")
        echo(f"  {trap.remedy}")
    if report.low_yield:
        echo("\nThese low-yield patterns were left out, because their samples gave no real page:")
        listed = report.low_yield[:LISTED_PATTERNS]
        echo_table(("URLs", "pattern"), ((one.skipped, one.pattern) for one in listed))
        if unlisted := len(report.low_yield) - len(listed):
            echo(f"and {count(unlisted, 'more pattern')}, which --json lists")
        echo(Styled(_LOW_YIELD_HINT, "dim"))
    for host in report.parked:
        echo(f"\n{host.host} is suspended ({host.reason}): {host.detail}")
    for form in report.forms[:LISTED_FORMS]:
        echo("\nform ", Styled(form.action, "bold"), f" ({', '.join(form.fields)})")
        if form.submissions:
            found = f"{count(form.records, 'new record')}, {form.records_per_submission:.1f} each"
            echo(f"  {count(form.submissions, 'submission')} gave {found}")
        if form.idle_inputs:
            echo(f"  left alone, as it selects nothing: {', '.join(form.idle_inputs)}")
        echo(f"  {form.state}: {form.detail}")
    if hidden := report.forms[LISTED_FORMS:]:
        echo(f"\n{count(len(hidden), 'more form')}; --json has them all")
