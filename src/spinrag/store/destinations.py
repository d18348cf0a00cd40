"""Where a URL leads, past redirects and copies."""

from collections.abc import Iterator

from spinrag.model.verdict import State
from spinrag.store import catalog
from spinrag.store.catalog import Entry
from spinrag.store.database import Database

MAX_HOPS = 25  # more than a crawl follows


def way(db: Database, entry: Entry | None) -> Iterator[Entry]:
    """`entry`, and each URL that its redirects lead to, as far as is known."""
    for _ in range(MAX_HOPS):
        if entry is None:
            return
        yield entry
        is_moved = entry.verdict.state is State.REDIRECT
        entry = catalog.by_url(db, entry.verdict.detail) if is_moved else None


def landing(db: Database, entry: Entry) -> Entry:
    """The end of that way."""
    *_, last = way(db, entry)
    return last


def destination(db: Database, entry: Entry) -> Entry | None:
    """The indexed page that stands for `entry`, if there is one."""
    last = landing(db, entry)
    return last if last.verdict.state is State.INDEXED else original_of(db, last)


def original_of(db: Database, entry: Entry) -> Entry | None:
    """The indexed page that `entry` is identical to, if it is a duplicate."""
    if entry.verdict.state is State.DUPLICATE and entry.digest:
        return catalog.representative(db, entry.digest)
    return None
