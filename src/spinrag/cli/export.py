"""The `export` command."""

import sys
from pathlib import Path
from typing import Annotated

import typer

import spinrag
from spinrag.cli.help import GENERAL
from spinrag.cli.inputs.text_file import read_text
from spinrag.cli.output import into_a_pipe, tell
from spinrag.cli.shared_options import CollectionOption
from spinrag.export.output import replacing
from spinrag.export.request import CHUNK_CHARACTERS
from spinrag.model.errors import UsageError

_NEWS = "Only what changed"


def export(
    format: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="jsonl (the default), csv, markdown, chunks, urls, graphml or wacz.",
        ),
    ] = None,
    output: Annotated[
        str,
        typer.Option(
            "--output",
            "-o",
            metavar="PATH",
            show_default=False,
            help="A file, or for markdown a folder. Default: standard output.",
        ),
    ] = "-",
    all: Annotated[bool, typer.Option("--all", help="Every known URL, indexed or not.")] = False,
    chunk_size: Annotated[
        int | None,
        typer.Option(metavar="N", help=f"Most characters in a chunk. Default: {CHUNK_CHARACTERS}."),
    ] = None,
    since: Annotated[
        str | None,
        typer.Option(
            metavar="CURSOR",
            help="Only what changed or went since that export.",
            rich_help_panel=_NEWS,
        ),
    ] = None,
    cursor_file: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Take --since from here, and keep the new cursor here.",
            rich_help_panel=_NEWS,
        ),
    ] = None,
    json: Annotated[
        bool, typer.Option("--json", help="The same as --format jsonl.", rich_help_panel=GENERAL)
    ] = False,
    collection: CollectionOption = None,
) -> None:
    """Write the indexed pages in a format for other programs.

    Examples:
      spinrag export > pages.jsonl
      spinrag export --format markdown -o pages/
      spinrag export --format chunks --chunk-size 1000 -o chunks.jsonl
      # Everything the first time, and after that only what changed
      spinrag export --cursor-file cursor.txt > news.jsonl
    """
    if json and format not in (None, "jsonl", "chunks"):
        raise UsageError(f"--json does not go with --format {format}")
    if cursor_file:
        cursor_file = cursor_file.expanduser()
        if since is not None or cursor_file.resolve() == Path(output).expanduser().resolve():
            raise UsageError("--cursor-file takes the place of --since, and is not the --output")
        since = (cursor_file.exists() and read_text(str(cursor_file)).strip()) or "0"
    with into_a_pipe():
        cursor = spinrag.Collection(collection).export_to(
            sys.stdout.buffer if output == "-" else output,
            format or ("jsonl" if json else None),
            all=all,
            chunk_size=chunk_size,
            since=since,
        )
        sys.stdout.flush()
    if cursor_file:
        with replacing(cursor_file) as file:
            file.write(f"{cursor}\n".encode())
    if output != "-":
        tell(f"Wrote {output}.")
    tell(f"cursor: {cursor}")
