"""Remembers the login and the proxy with which this process has reached a collection's index.

The store keeps neither. Yet a search in the same process, such as that of `crawl --serve`, should
reach the index as the crawl does.
"""

from spinrag.model.options import Options
from spinrag.model.text import without_logins
from spinrag.store import settings
from spinrag.store.db.database import Database

_used: dict[tuple[str, str], Options] = {}


def remember(db: Database, options: Options) -> None:
    assert options.index_to
    way = Options(index_to=options.index_to, proxy=options.proxy, ca_cert=options.ca_cert)
    _used[db.identity, without_logins(options.index_to)] = way


def options_for_search(db: Database) -> Options:
    """Return the options with which to connect to the index that the collection names."""
    stored = settings.load_options(db)
    return _used.get((db.identity, stored.index_to or ""), stored)
