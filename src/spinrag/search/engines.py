"""Chooses the index that a collection is searched in: that of its folder, or one in OpenSearch."""

from collections.abc import Callable
from typing import TypeVar

from spinrag.search.index.indexer import with_index
from spinrag.search.searcher import Searcher
from spinrag.store import settings
from spinrag.store.db.database import Database
from spinrag.store.location import CollectionLocation

T = TypeVar("T")


def with_searcher(
    location: CollectionLocation,
    db: Database,
    task: Callable[[Searcher], T],
    public: bool = False,
) -> T | None:
    """Do `task` with the index, and return its result, or None if there are no pages yet."""
    if settings.index_to(db):
        from spinrag.search.opensearch.reading import with_opensearch

        return with_opensearch(location, db, task, public)
    return with_index(location, db, task, public)
