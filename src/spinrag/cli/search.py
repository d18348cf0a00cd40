"""The commands that search a collection and count its words."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

import spinrag
from spinrag.cli.output import Styled, show, show_json, tell
from spinrag.cli.reports import CollectionOption, JsonOption
from spinrag.model.text import count

if TYPE_CHECKING:
    from spinrag.search.results import Hit, Results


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


COMMANDS = (search,)
