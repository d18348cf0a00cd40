"""The `reindex` command."""

from typing import Any

import spinrag
from spinrag.cli.flags import ResetOption, given, with_flags
from spinrag.cli.output import show_json, tell
from spinrag.cli.shared_options import CollectionOption, JsonOption
from spinrag.model.text import count


@with_flags(only=("content_selector", "drop_selector", "index_to", "ca_cert", "proxy"))
def reindex(
    reset: ResetOption = None,
    json: JsonOption = False,
    collection: CollectionOption = None,
    **flags: Any,
) -> None:
    """Build the search index again from the store. Nothing is fetched.

    Examples:
      spinrag reindex --drop-selector .comments
      spinrag reindex --reset drop-selector
    """
    pages = spinrag.Collection(collection).reindex(**given(flags, reset))
    if json:
        show_json({"indexed": pages})
    else:
        tell(f"Indexed {count(pages, 'page')}.")
