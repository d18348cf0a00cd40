"""The commands `search` and `similar`, and the printing of their hits."""

import re
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

import spinrag
from spinrag.cli.help import GENERAL
from spinrag.cli.output import Styled, echo, echo_err, echo_json
from spinrag.cli.shared_options import COLLECTION_HELP, CollectionOption, JsonOption
from spinrag.model.errors import UsageError
from spinrag.model.text import byte_size, count

if TYPE_CHECKING:
    from spinrag.search.hits import Hit
    from spinrag.search.search import Results

_OPTION = re.compile(r"--[a-z][\w-]*(=.*)?")


def search(
    context: typer.Context,
    query: Annotated[list[str], typer.Argument(help="Words, and the operators above.")],
    limit: Annotated[int, typer.Option(min=0, metavar="N", help="Show this many hits.")] = 10,
    offset: Annotated[int, typer.Option(min=0, metavar="N", help="Skip this many hits.")] = 0,
    no_correct: Annotated[
        bool, typer.Option("--no-correct", help="Search for the words as typed, even if misspelt.")
    ] = False,
    json: JsonOption = False,
    collection: Annotated[
        str | None,
        typer.Option(metavar="DIR", help=f"Or -C DIR. {COLLECTION_HELP}", rich_help_panel=GENERAL),
    ] = None,
) -> None:
    """Search the collection.

    Operators: "a phrase", +must, -not, this OR that, prefix*, title:word, inurl:word,
    site:example.org, filetype:pdf, lang:nl, after:2024-06, before:2025, link:URL,
    name:*.tar.gz, type:image, type:listing, version:2.0.

    Examples:
      spinrag search orb weaver --limit 3
      spinrag search '"dragline silk" -egg site:example.org'
      spinrag search 'name:*.tar.gz'
    """
    words, folder = _split_query_and_folder(context, query)
    opened = spinrag.Collection(folder or collection)
    results = opened.search(" ".join(words), limit, offset, correct=not no_correct)
    if json:
        echo_json(results)
    else:
        show_results(results, offset)


def _split_query_and_folder(
    context: typer.Context, arguments: list[str]
) -> tuple[list[str], str | None]:
    """Return the query words and the folder after -C. Typer would read -CSS as a short option."""
    literal = sys.argv[sys.argv.index("--") + 1 :] if "--" in sys.argv else []
    words, folder, rest = [], None, iter(arguments[: len(arguments) - len(literal)])
    for word in rest:
        if word == "-h":
            echo(context.get_help())
            raise typer.Exit
        if _OPTION.fullmatch(word):
            raise UsageError(
                f"no option {word}: there are --limit, --offset, --no-correct, --json and"
                " --collection. To search for it, put it after --"
            )
        if word.startswith(("-C/", "-C.", "-C~")):
            folder = word[2:]
        elif word != "-C":
            words.append(word)
        elif (folder := next(rest, None)) is None:
            raise UsageError("-C needs a folder")
    if not (words or literal):
        raise UsageError("give the words to search for")
    return words + literal, folder


def show_results(results: "Results", offset: int = 0) -> None:
    for rank, hit in enumerate(results.hits, start=offset + 1):
        notes = [hit.section] if hit.section else []
        if hit.filetype != "html":
            kind = hit.type if hit.type not in ("", "file") else hit.filetype.upper()
            notes += filter(None, (kind, "" if hit.size is None else byte_size(hit.size), hit.date))
        notes += [f"version {hit.version}"] if hit.version and hit.variants else []
        notes += [count(hit.copies, "near-identical page")] if hit.copies else []
        aside = Styled("".join(f" \u00b7 {note}" for note in notes), "dim")
        echo(f"{rank:2}. ", Styled(hit.title or hit.page, "bold"), aside)
        echo("    ", Styled(hit.url, "link"))
        if hit.snippet:
            echo("    ", *_highlight_snippet(hit))
        for section in hit.other_sections:
            # A text fragment would only repeat the heading, in percent-encoding.
            place = section.url.removeprefix(hit.page).partition("#:~:")[0]
            echo("    \u203a ", section.heading, Styled(f"  {place}", "dim") if place else "")
        if hit.copy_urls:
            more = f" and {hit.copies - 1:,} more" if hit.copies > 1 else ""
            echo("    ", Styled(f"Nearly the same at {hit.copy_urls[0]}{more}", "dim"))
        if hit.variants:
            filters = (
                f"version:{v.version}" if v.version != hit.version else f"lang:{v.language}"
                for v in hit.variants
            )
            echo("    ", Styled(f"Also in {', '.join(filters)}", "dim"))
        echo()
    echo_err(
        f"{count(results.total, 'page')} found." if results.total else "No page has these words."
    )
    if results.correction:
        correction = Styled(results.correction, "bold")
        if results.corrected:
            echo_err("Searched for: ", correction, " (--no-correct searches for what you typed)")
        else:
            echo_err("Did you mean: ", correction)
    if results.notice:
        echo_err(results.notice)
    if results.excluded:
        echo_err("Left out the pages with: ", Styled(", ".join(results.excluded), "bold"))


def _highlight_snippet(hit: "Hit") -> Iterator[str | Styled]:
    position = 0
    for start, end in hit.highlights:
        yield hit.snippet[position:start]
        yield Styled(hit.snippet[start:end], "match")
        position = end
    yield hit.snippet[position:]


def similar(
    url: Annotated[str, typer.Argument(help="The URL of an indexed page.")],
    limit: Annotated[int, typer.Option(min=1, metavar="N", help="Show this many pages.")] = 10,
    json: JsonOption = False,
    collection: CollectionOption = None,
) -> None:
    """List the pages that are similar to a given page.

    Examples:
      spinrag similar https://example.org/docs/install.html --limit 5
    """
    results = spinrag.Collection(collection).similar(url, limit)
    if json:
        echo_json(results)
    elif results.hits:
        show_results(results)
    else:
        echo_err("No other page shares its distinctive words.")
