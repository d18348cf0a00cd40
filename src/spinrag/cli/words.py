"""The `words` command prints word statistics."""

from typing import TYPE_CHECKING, Annotated

import typer

import spinrag
from spinrag.cli.output import echo_err, echo_json, echo_table
from spinrag.cli.shared_options import CollectionOption, JsonOption
from spinrag.model.text import count, one_line

if TYPE_CHECKING:
    from spinrag.report.words import Vocabulary, WordUsage

ROWS = 20


def words(
    word: Annotated[str | None, typer.Argument(help="Say where this word is used.")] = None,
    site: Annotated[
        str | None, typer.Option(metavar="HOST", help="Count on this site, or in a folder of it.")
    ] = None,
    limit: Annotated[int, typer.Option(min=0, metavar="N", help="List this many.")] = ROWS,
    json: JsonOption = False,
    collection: CollectionOption = None,
) -> None:
    """List the commonest and the most distinctive words, or where one word is used.

    Examples:
      spinrag words --site example.org
      spinrag words silk
    """
    opened = spinrag.Collection(collection)
    if word is None:
        vocabulary = opened.words(site=site, limit=limit)
        (echo_json if json else _show_vocabulary)(vocabulary)
    else:
        usage = opened.words(word, site=site, limit=limit)
        (echo_json if json else _show_usage)(usage)


def _show_vocabulary(result: "Vocabulary") -> None:
    if result.commonest:
        echo_table(
            ("commonest", "count", "pages", "  most distinctive", "count", "pages"),
            (
                (a.word, a.count, a.pages, f"  {b.word}", b.count, b.pages)
                for a, b in zip(result.commonest, result.telling, strict=True)
            ),
        )
    totals = f"{count(result.words, 'word')} on {count(result.pages, 'page')}"
    echo_err(f"{totals}; stop words are not listed.")


def _show_usage(result: "WordUsage") -> None:
    if result.where:
        rows = ((place.count, place.url, one_line(place.title, 60)) for place in result.where)
        echo_table(("count", "page", "title"), rows)
    echo_err(f"{result.word}: {count(result.count, 'time')} on {count(result.pages, 'page')}.")
