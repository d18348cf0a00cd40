"""The `export` command."""

import sys
from typing import Annotated

import typer

import spinrag
from spinrag.cli.output import ClosedPipeError
from spinrag.cli.reports import CollectionOption
from spinrag.model.errors import UsageError
from spinrag.report.export.request import CHUNK_CHARACTERS


def export(
    format: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="jsonl (the default), csv, markdown, chunks, urls or graphml."
        ),
    ] = None,
    output: Annotated[
        str,
        typer.Option(
            "--output",
            "-o",
            metavar="PATH",
            show_default=False,
            help="A file, or for markdown a folder. Else standard output.",
        ),
    ] = "-",
    all: Annotated[bool, typer.Option("--all", help="Every known URL, indexed or not.")] = False,
    chunk_size: Annotated[
        int | None,
        typer.Option(metavar="N", help=f"Most characters in a chunk. Else {CHUNK_CHARACTERS}."),
    ] = None,
    json: Annotated[bool, typer.Option("--json", help="The same as --format jsonl.")] = False,
    collection: CollectionOption = None,
) -> None:
    """Write the indexed pages in a format for other programs.

    Examples:

    spinrag export > pages.jsonl

    spinrag export --format markdown -o pages/

    spinrag export --format chunks --chunk-size 1000 -o chunks.jsonl
    """
    if json and format not in (None, "jsonl", "chunks"):
        raise UsageError(f"--json does not go with --format {format}")
    try:
        spinrag.Collection(collection).export_to(
            sys.stdout.buffer if output == "-" else output,
            format or ("jsonl" if json else None),
            all=all,
            chunk_size=chunk_size,
        )
    except BrokenPipeError:  # Typer would take this for a failure
        raise ClosedPipeError from None
