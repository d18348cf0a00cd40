"""The `reindex` command."""

from typing import Annotated, Any

import typer

import spinrag
from spinrag.cli.output import show_json, tell
from spinrag.cli.reports import CollectionOption, JsonOption
from spinrag.model.options import DECLARATIONS
from spinrag.model.text import count


def _selector(name: str) -> Any:
    return typer.Option(metavar="CSS", help=DECLARATIONS[name].help)


def reindex(
    content_selector: Annotated[list[str] | None, _selector("content_selector")] = None,
    drop_selector: Annotated[list[str] | None, _selector("drop_selector")] = None,
    index_to: Annotated[
        str | None, typer.Option(metavar="URL", help=DECLARATIONS["index_to"].help)
    ] = None,
    json: JsonOption = False,
    collection: CollectionOption = None,
) -> None:
    """Build the search index again from the store. Nothing is fetched.

    Example: spinrag reindex --drop-selector .comments
    """
    given = {
        "content_selector": content_selector,
        "drop_selector": drop_selector,
        "index_to": index_to,
    }
    pages = spinrag.Collection(collection).reindex(**{k: v for k, v in given.items() if v})
    if json:
        show_json({"indexed": pages})
    else:
        tell(f"Indexed {count(pages, 'page')}.")
