"""Remembers the login and the proxy with which this process has reached a collection's index.

The store keeps neither. Yet a search in the same process, such as that of `crawl --serve`, should
reach the index as the crawl does.
"""

from spinrag.model.options import Options
from spinrag.model.text import without_logins
from spinrag.store import settings
from spinrag.store.db.database import Database

_used: dict[tuple[str, str], Options] = {}


def connection_options(options: Options) -> Options:
    """Return only the options that say where the index is and how to reach it."""
    return Options(index_to=options.index_to, proxy=options.proxy, ca_cert=options.ca_cert)


def remember(db: Database, options: Options) -> None:
    assert options.index_to
    _used[db.identity, without_logins(options.index_to)] = connection_options(options)


def options_for_search(db: Database) -> Options:
    """Return the options with which to connect to the index that the collection names."""
    stored = settings.load_options(db)
    return _used.get((db.identity, stored.index_to or ""), stored)
