"""The `export` command."""

from enum import StrEnum
from typing import Annotated

import typer

import spinrag
from spinrag.cli.output import show, show_json
from spinrag.cli.reports import CollectionOption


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
