"""The `mirror` command."""

from pathlib import Path
from typing import Annotated

import typer

import spinrag
from spinrag.cli.output import show, show_json, tell
from spinrag.cli.shared_options import CollectionOption, JsonOption
from spinrag.model.text import count


def mirror(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where the tree goes.")],
    json: JsonOption = False,
    collection: CollectionOption = None,
) -> None:
    """Write the archive as a tree of files that browses offline. A second run updates it.

    Examples:
      spinrag crawl https://example.org/docs/ --archive
      spinrag mirror offline-docs
    """
    result = spinrag.Collection(collection).mirror(folder)
    if json:
        show_json(result)
    else:
        tell(
            f"Mirrored {count(result.files, 'file')} ({count(result.pages, 'page')}):"
            f" {result.written:,} written, {result.removed:,} removed. Start at:"
        )
        show(result.front_page)
    if result.incomplete:
        files = count(result.incomplete, "file")
        tell(f"Cut short, or too large to have links rewritten: {files}.")
    if result.kept:
        tell(
            f"Left alone, as changed by someone else: {count(result.kept, 'file')}, such as"
            f" {result.kept_paths[0]}. Remove one to have it written again."
        )
    if result.credentialed:
        files = count(result.credentialed, "file")
        tell(f"The mirror holds {files} fetched with credentials, so only you can read it.")
