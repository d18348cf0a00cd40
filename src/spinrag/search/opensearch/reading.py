"""Opens a collection's index in OpenSearch for a search, and first updates it if it must."""

import logging
import threading
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from spinrag.model.errors import SpinragError
from spinrag.model.options import Options
from spinrag.search.index.indexer import BUILD_SECONDS
from spinrag.search.index.schema import IndexUnavailableError
from spinrag.search.opensearch import feed_state
from spinrag.search.opensearch.access import options_for_search
from spinrag.search.opensearch.client import IndexInfo, OpenSearchClient
from spinrag.search.opensearch.feed_state import FeedState, load_state
from spinrag.search.opensearch.indexer import OpenSearchIndexer
from spinrag.search.opensearch.searcher import OpenSearchSearcher
from spinrag.search.searcher import Searcher
from spinrag.store import privacy, settings
from spinrag.store.db.database import Database
from spinrag.store.location import CollectionLocation
from spinrag.store.read import urls

MAX_BACKLOG = 10_000  # a search sends so many changes that were left over, or analyses so many URLs
MAX_ATTEMPTS = 3

T = TypeVar("T")

log = logging.getLogger("spinrag")

_updating = threading.Lock()
_failed_updates: dict[str, str] = {}
"""For each index, this has the state of the store at which a search could not update it."""


class _OpenIndex(NamedTuple):
    info: IndexInfo
    state: FeedState


def with_opensearch(
    location: CollectionLocation, db: Database, task: Callable[[Searcher], T], public: bool
) -> T | None:
    """Do `task` with the index, and return its result, or None if there are no pages yet."""
    if not urls.last_change(db):
        return None
    options = options_for_search(db)
    client = OpenSearchClient(options, is_for_search=True)
    try:
        info, state = _open_and_update(location, db, client, options)
    except SpinragError as error:
        raise IndexUnavailableError(str(error)) from None
    hidden = urls.forgotten_since(db, state.refreshed)
    if public and privacy.holds_private_content(db):
        hidden += urls.made_private_since(db, state.refreshed)
    last_forget = settings.last_forget(db)
    edition = (info.id, state.generation, last_forget)

    def hidden_sites() -> frozenset[str]:
        return location.hidden_sites(db) if location.hidden_sites else frozenset()

    for _ in range(MAX_ATTEMPTS):
        searcher = OpenSearchSearcher(client, edition, public, hidden)
        searcher.uses_anchors = state.last_forget == last_forget
        searcher.hide_sites(sites := hidden_sites())
        result = task(searcher) if searcher.languages else None
        if hidden_sites() == sites:  # else a crawl has added a site, which the result may show
            return result
    raise IndexUnavailableError("a crawl keeps adding sites that must not show. Try again later")


def _open(db: Database, client: OpenSearchClient) -> _OpenIndex:
    owner = settings.get(db, feed_state.OWNER) or ""
    if not (info := client.describe(owner)):
        raise SpinragError(
            f"the index {client.url} does not exist. `spinrag reindex` makes it from the store"
        )
    state = load_state(db, info)
    if not feed_state.agree(state, info.checkpoint, state):
        # A feeder may have moved both sides on, so the index is read between two states.
        info = client.describe(owner) or info
        before, state = state, load_state(db, info)
        if not feed_state.agree(before, info.checkpoint, state):
            # A search must not mend this. That of an old copy would undo the original's work.
            raise SpinragError(
                f"{client.url} does not match the store: one of them was restored from a backup, or"
                " a copy of the collection has written there. `spinrag reindex` fills it again"
            )
    return _OpenIndex(info, state)


def _open_and_update(
    location: CollectionLocation, db: Database, client: OpenSearchClient, options: Options
) -> _OpenIndex:
    index = _open(db, client)
    if not index.state.is_searchable:
        return _fill_again(location, db, client, options)
    return _open(db, client) if _catch_up(location, db, index, options) else index


def _fill_again(
    location: CollectionLocation, db: Database, client: OpenSearchClient, options: Options
) -> _OpenIndex:
    """Send all pages to an index that an earlier release or the user has made."""
    if not db.may_write():
        raise SpinragError(
            f"{client.url} has to be brought up to date before it can be searched, and this account"
            " may not write to the store. Run `spinrag reindex` as the collection's owner"
        )
    if not location.is_crawling() and _updating.acquire(timeout=BUILD_SECONDS):
        try:
            if not _open(db, client).state.is_searchable:  # another search may have done it
                log.warning(f"{client.url} is being brought up to date. Every page is sent again.")
                OpenSearchIndexer(db, options, retry_seconds=0).finalize()
        finally:
            _updating.release()
    if not (index := _open(db, client)).state.is_searchable:
        raise SpinragError(f"{client.url} is still being brought up to date. Try again later")
    return index


def _catch_up(
    location: CollectionLocation, db: Database, index: _OpenIndex, options: Options
) -> bool:
    """Send the few changes that a killed crawl or a failed `forget` has left. Say if it did."""
    last_change, stamp = urls.last_change(db), feed_state.analysis_stamp(db)
    analyses = index.state.analysed != stamp and last_change <= MAX_BACKLOG
    if not (analyses or 0 < last_change - index.state.refreshed <= MAX_BACKLOG):
        return False
    if _failed_updates.get(index.info.id) == stamp or not db.may_write() or location.is_crawling():
        return False
    if not _updating.acquire(blocking=False):
        return False
    try:
        indexer = OpenSearchIndexer(db, options, retry_seconds=0)
        if analyses:
            indexer.finalize()
        else:
            indexer.send_changes()
    except SpinragError as error:  # the login may be one that can only read
        _failed_updates[index.info.id] = stamp
        log.warning(f"The search may miss the latest changes, which could not be sent: {error}")
    finally:
        _updating.release()
    return True
