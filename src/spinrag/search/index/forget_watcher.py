"""Removes from the local index the pages that another machine has forgotten.

A search does that by itself. A server that nobody searches would keep the text on disk meanwhile.
"""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from spinrag.model.errors import SpinragError
from spinrag.search.index.indexer import drop_forgotten
from spinrag.store.location import CollectionLocation

log = logging.getLogger("spinrag")

POLL_SECONDS = 2


@contextmanager
def watching_for_forget(location: CollectionLocation) -> Iterator[None]:
    """During the block, build the index again whenever pages are forgotten in a shared store."""
    stop = threading.Event()
    if location.dsn:
        name = "spinrag-forget-watcher"
        threading.Thread(target=_watch, args=(location, stop), name=name, daemon=True).start()
    try:
        yield
    finally:
        stop.set()


def _watch(location: CollectionLocation, stop: threading.Event) -> None:
    reported = ""
    while not stop.wait(POLL_SECONDS):
        try:
            if location.index.exists():
                with location.pooled() as db:
                    drop_forgotten(location, db)
        except (SpinragError, OSError) as error:
            if str(error) != reported:
                log.warning(f"Cannot check the index for pages that were forgotten: {error}")
            reported = str(error)
