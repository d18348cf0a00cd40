"""The `status` command."""

import spinrag
from spinrag.cli.output import Styled, show, show_json, show_table
from spinrag.cli.shared_options import CollectionOption, JsonOption
from spinrag.model.text import count

LISTED_FORMS = 20


def status(json: JsonOption = False, collection: CollectionOption = None) -> None:
    """Count what became of the URLs, and why.

    Examples:
      spinrag status
      spinrag status -C docs-data --json
    """
    now = spinrag.Collection(collection).status()
    if json:
        show_json(now)
        return
    show(Styled(now.collection, "bold"), " (a crawl is running)" if now.running else "")
    more = f" and {len(now.seeds) - 3:,} more" if len(now.seeds) > 3 else ""
    show(f"{count(now.urls, 'URL')} from {', '.join(now.seeds[:3])}{more}")
    for site in now.held_sites:
        show("\n", Styled("Held back: ", "bold"), site.message)
    rows: list[tuple[int, str, str, str]] = []
    for state, total in now.states.items():
        groups = [group for group in now.reasons if group.state == state]
        if rest := total - sum(group.count for group in groups):
            rows.append((rest, state, "", ""))
        rows += [(group.count, state, group.reason, group.meaning) for group in groups]
    if rows:
        show()
        show_table(("URLs", "state", "reason", ""), rows)
    if len(now.hosts) > 1:
        show()
        hosts = ((h.host, h.indexed, h.queued, h.failed) for h in now.hosts[:10])
        show_table(("host", "indexed", "queued", "failed"), hosts)
    for cut in now.traps:
        show(f"\n{cut.reason}: ", Styled(cut.pattern, "bold"), f" {cut.evidence}")
        show(f"  {count(cut.skipped, 'URL')} left out, such as {cut.example}")
        show(f"  {cut.remedy}")
    for host in now.parked:
        show(f"\n{host.host} is parked ({host.reason}): {host.detail}")
    for form in now.forms[:LISTED_FORMS]:
        show("\nform ", Styled(form.action, "bold"), f" ({', '.join(form.fields)})")
        if form.submissions:
            found = f"{count(form.records, 'new record')}, {form.records_per_submission:.1f} each"
            show(f"  {count(form.submissions, 'submission')} gave {found}")
        if form.idle_inputs:
            show(f"  left alone, as it selects nothing: {', '.join(form.idle_inputs)}")
        show(f"  {form.state}: {form.detail}")
    if hidden := now.forms[LISTED_FORMS:]:
        show(f"\n{count(len(hidden), 'more form')}; --json has them all")
