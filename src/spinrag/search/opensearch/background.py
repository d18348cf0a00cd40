"""Feeds an index in OpenSearch while a crawl runs, in the way of `index/background.py`."""

import logging
import math
import threading
from contextlib import suppress
from logging.handlers import BufferingHandler

from spinrag.model.errors import SpinragError
from spinrag.model.options import Options
from spinrag.search.index.background import SMALL_CRAWL_PAGES, call_in_child, follow_crawl
from spinrag.search.opensearch.access import connection_options
from spinrag.search.opensearch.indexer import OpenSearchIndexer
from spinrag.store.db.retry import OUTAGE_SECONDS
from spinrag.store.location import CollectionLocation

POLL_SECONDS = 2  # each round that has changes also updates the mapping, which all nodes must learn
CHILD_RETRY_SECONDS = 30  # a longer outage is left to the parent, which can tell the user
MAX_CHILD_WARNINGS = 1000

log = logging.getLogger("spinrag")


def feed(location: CollectionLocation, options: Options, until: threading.Event) -> None:
    """Send what a crawl stores until the event is set, and then finalize the index."""
    options = connection_options(options)
    if _feed(until, location, options, max_pages=SMALL_CRAWL_PAGES):
        return
    result = call_in_child(until, _feed_collecting_warnings, location.for_crawl(), options)
    is_done, warnings = result or (False, [])
    for warning in warnings:
        log.warning(warning)
    if not is_done:
        _feed(until, location, options)


def _feed(
    until: threading.Event,
    location: CollectionLocation,
    options: Options,
    max_pages: float = math.inf,
    retry_seconds: float = OUTAGE_SECONDS,
) -> bool:
    with location.open() as db:
        indexer = OpenSearchIndexer(db, options, retry_seconds=retry_seconds)
        return follow_crawl(indexer, until, POLL_SECONDS, max_pages)


def _feed_collecting_warnings(
    until: threading.Event, location: CollectionLocation, options: Options
) -> tuple[bool, list[str]]:
    """Return whether the work is done, and the warnings, as a child process cannot show them."""
    log.addHandler(warnings := BufferingHandler(MAX_CHILD_WARNINGS))
    is_done = False
    with suppress(SpinragError):
        is_done = _feed(until, location, options, retry_seconds=CHILD_RETRY_SECONDS)
    return is_done, [record.getMessage() for record in warnings.buffer]
