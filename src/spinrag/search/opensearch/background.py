"""Feeds an index in OpenSearch in the background while a crawl runs.

Past a small size, the work moves to a child process, so that analysing text does not take the
interpreter lock from a worker. If the child fails, the work returns to this process, where errors
can be reported.
"""

import logging
import math
import os
import threading
import time
from contextlib import closing, suppress
from logging.handlers import BufferingHandler

from spinrag.model.errors import SpinragError
from spinrag.model.options import Options
from spinrag.search.index.background import ANALYSIS_SECONDS, SMALL_CRAWL_PAGES
from spinrag.search.opensearch.indexer import OpenSearchIndexer
from spinrag.store.db.retry import OUTAGE_SECONDS
from spinrag.store.location import CollectionLocation
from spinrag.store.read import urls
from spinrag.system.child_process import STOP_REQUESTED, ChildProcess
from spinrag.system.process import run_in_thread

POLL_SECONDS = 2  # each round that has changes also updates the mapping, which all nodes must learn
CHILD_POLL_SECONDS = 0.1
CHILD_RETRY_SECONDS = 30  # a longer outage is left to the parent, which can tell the user
MAX_CHILD_WARNINGS = 1000

log = logging.getLogger("spinrag")


def feed(location: CollectionLocation, options: Options, until: threading.Event) -> None:
    """Send what a crawl stores until the event is set, and then finalize the index."""
    options = Options(index_to=options.index_to, proxy=options.proxy, ca_cert=options.ca_cert)
    is_done = _feed_in_process(location, options, until, max_changes=SMALL_CRAWL_PAGES)
    if not (is_done or _feed_in_child(location.for_crawl(), options, until)):
        _feed_in_process(location, options, until)


def _feed_in_process(
    location: CollectionLocation,
    options: Options,
    until: threading.Event,
    max_changes: float = math.inf,
    retry_seconds: float = OUTAGE_SECONDS,
) -> bool:
    """Feed in this process. Return False early if there are more than `max_changes` to send."""
    with location.open() as db:
        indexer = OpenSearchIndexer(db, options, retry_seconds=retry_seconds)
        analysed_at = start = urls.last_change(db) - indexer.backlog
        next_analysis = time.monotonic() + ANALYSIS_SECONDS
        while not until.wait(POLL_SECONDS):
            if (end := urls.last_change(db)) - start > max_changes:
                return False
            indexer.catch_up()
            if end > 2 * analysed_at and time.monotonic() > next_analysis:
                indexer.finalize(may_wait=True)
                next_analysis, analysed_at = time.monotonic() + ANALYSIS_SECONDS, end
        indexer.finalize()
        return True


def _feed_in_child(location: CollectionLocation, options: Options, until: threading.Event) -> bool:
    """Feed in a child process. Return False if that failed."""
    with closing(ChildProcess(__name__)) as child:
        result = run_in_thread(lambda: child.call(_run_child, location, options))
        while not (result.done() or until.wait(CHILD_POLL_SECONDS)):
            pass
        child.stop()
        is_done, warnings = (False, []) if result.exception() else result.result()
    for warning in warnings:
        log.warning(warning)
    return is_done


def _run_child(location: CollectionLocation, options: Options) -> tuple[bool, list[str]]:
    """Return whether the work is done, and the warnings, as a child cannot show them."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # NumPy's idle threads would only spin
    log.addHandler(warnings := BufferingHandler(MAX_CHILD_WARNINGS))
    is_done = False
    with suppress(SpinragError):
        is_done = _feed_in_process(
            location, options, STOP_REQUESTED, retry_seconds=CHILD_RETRY_SECONDS
        )
    return is_done, [record.getMessage() for record in warnings.buffer]
