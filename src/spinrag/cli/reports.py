"""The commands that read a collection."""

from collections.abc import Iterator
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

import spinrag
from spinrag.cli.output import Styled, show, show_json, show_table, tell
from spinrag.model.text import count

if TYPE_CHECKING:
    from spinrag.search.results import Hit, Results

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


def search(
    query: Annotated[list[str], typer.Argument(help="The words to look for.")],
    limit: Annotated[int, typer.Option(min=0, metavar="N", help="Show this many hits.")] = 10,
    offset: Annotated[int, typer.Option(min=0, metavar="N", help="Skip this many hits.")] = 0,
    json: JsonOption = False,
    collection: CollectionOption = None,
) -> None:
    """Search the collection.

    Example: spinrag search orb weaver --limit 3
    """
    results = spinrag.Collection(collection).search(" ".join(query), limit, offset)
    if json:
        show_json(results)
    else:
        show_results(results, offset)


def show_results(results: "Results", offset: int = 0) -> None:
    for rank, hit in enumerate(results.hits, start=offset + 1):
        show(f"{rank:2}. ", Styled(hit.title or hit.url, "bold"))
        show("    ", Styled(hit.url, "link"))
        if hit.snippet:
            show("    ", *_highlighted(hit))
        show()
    tell(f"{count(results.total, 'page')} found." if results.total else "No page has these words.")


def _highlighted(hit: "Hit") -> Iterator[str | Styled]:
    position = 0
    for start, end in hit.highlights:
        yield hit.snippet[position:start]
        yield Styled(hit.snippet[start:end], "match")
        position = end
    yield hit.snippet[position:]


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
    if answer.chain:
        show()
    hidden = range(CHAIN_ENDS, len(answer.chain) - CHAIN_ENDS)
    for number, step in enumerate(answer.chain):
        if number not in hidden:
            show(Styled(f"{step.via:>10}  ", "dim"), step.url, f'  "{step.text}"' * bool(step.text))
        elif number == hidden.start:
            show(Styled(f"{'':12}{count(len(hidden), 'more step')}; --json has them all", "dim"))


class Format(StrEnum):
    JSONL = "jsonl"
    URLS = "urls"


def export(
    all: Annotated[bool, typer.Option("--all", help="Every known URL, indexed or not.")] = False,
    format: Annotated[Format, typer.Option(help="JSON Lines, or a URL a line.")] = Format.JSONL,
    json: Annotated[bool, typer.Option("--json", help="The same as --format jsonl.")] = False,
    collection: CollectionOption = None,
) -> None:
    """Write the indexed pages, with their text, to standard output.

    Example: spinrag export > pages.jsonl
    """
    for record in spinrag.Collection(collection).export(all):
        if json or format is Format.JSONL:
            show_json(record)
        else:
            show(record.url)


def reindex(json: JsonOption = False, collection: CollectionOption = None) -> None:
    """Build the search index again from the store. Nothing is fetched."""
    pages = spinrag.Collection(collection).reindex()
    if json:
        show_json({"indexed": pages})
    else:
        tell(f"Indexed {count(pages, 'page')}.")


COMMANDS = (search, status, why, export, reindex)
