"""The commands that say what became of a crawl."""

from typing import Annotated

import typer

import spinrag
from spinrag.cli.output import Styled, show, show_json, show_table
from spinrag.model.text import count

CollectionOption = Annotated[
    str | None,
    typer.Option(
        "--collection",
        "-C",
        metavar="DIR",
        help="The collection's folder. Else $SPINRAG_COLLECTION, else ./spinrag-data.",
    ),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]

CHAIN_ENDS = 10  # steps shown at each end of a long chain
LISTED_FORMS = 20


def status(json: JsonOption = False, collection: CollectionOption = None) -> None:
    """Count what became of the URLs, and why."""
    now = spinrag.Collection(collection).status()
    if json:
        show_json(now)
        return
    show(Styled(now.collection, "bold"), " (a crawl is running)" if now.running else "")
    more = f" and {len(now.seeds) - 3:,} more" if len(now.seeds) > 3 else ""
    show(f"{count(now.urls, 'URL')} from {', '.join(now.seeds[:3])}{more}")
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


def why(
    url: Annotated[str, typer.Argument(help="Any URL, crawled or not.")],
    json: JsonOption = False,
    collection: CollectionOption = None,
) -> None:
    """Say what became of a URL, by which rule, and how it was found.

    Example: spinrag why https://example.org/docs/missing.html
    """
    answer = spinrag.Collection(collection).why(url)
    if json:
        show_json(answer)
        return
    show(Styled(answer.url, "link"))
    label = f"{answer.state} ({answer.reason})" if answer.state and answer.reason else answer.state
    show(Styled(label or "unknown", "bold"), f": {answer.meaning}")
    for name, text in (("evidence", answer.detail), ("to change that", answer.remedy)):
        if text:
            show(Styled(f"  {name}: ", "dim"), text)
    if answer.relevance is not None:
        show(Styled("  relevance: ", "dim"), f"{answer.relevance:.2f}")
    if answer.chain:
        show()
    hidden = range(CHAIN_ENDS, len(answer.chain) - CHAIN_ENDS)
    for number, step in enumerate(answer.chain):
        if number not in hidden:
            show(Styled(f"{step.via:>10}  ", "dim"), step.url, f'  "{step.text}"' * bool(step.text))
            if step.note:
                show(Styled(f"{'':12}{step.note}", "dim"))
        elif number == hidden.start:
            show(Styled(f"{'':12}{count(len(hidden), 'more step')}; --json has them all", "dim"))
