"""Which index follows a run."""

import threading
from collections.abc import Callable
from functools import partial

from spinrag.model.options import Options
from spinrag.search.index.background import follow
from spinrag.store.location import CollectionLocation

Follow = Callable[[threading.Event], object]
"""Indexes until the event is set, and then what is left."""


def indexer_for(folder: CollectionLocation, options: Options, is_first: bool = True) -> Follow:
    """One machine of a crawl indexes. Another builds its own index when it is searched."""
    if not options.index_to:
        return partial(follow, folder) if is_first else threading.Event.wait
    from spinrag.search.opensearch.indexer import feed

    fed = partial(feed, folder, options)
    return fed if is_first else lambda ended: ended.wait() and fed(ended)  # the first may have died
