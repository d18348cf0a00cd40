"""Where a URL leads, past redirects and copies."""

from spinrag.model.verdict import State
from spinrag.store import catalog
from spinrag.store.catalog import Entry
from spinrag.store.database import Database

MAX_HOPS = 25  # more than a crawl follows


def destination(db: Database, url: str) -> Entry | None:
    """The indexed page that stands for `url`, if there is one."""
    for _ in range(MAX_HOPS):
        entry = catalog.by_url(db, url)
        if entry is None or entry.verdict.state is State.INDEXED:
            return entry
        if entry.verdict.state is State.DUPLICATE and entry.digest:
            return catalog.representative(db, entry.digest)
        if entry.verdict.state is not State.REDIRECT:
            break
        url = entry.verdict.detail
    return None
