"""Where a URL leads, past redirects and copies."""

from collections.abc import Iterator

from spinrag.model.verdict import State
from spinrag.store.db.database import Database
from spinrag.store.read import urls
from spinrag.store.read.urls import UrlRecord

MAX_HOPS = 25  # more than a crawl follows


def redirect_chain(db: Database, entry: UrlRecord | None) -> Iterator[UrlRecord]:
    """`entry`, and each URL that its redirects lead to, as far as is known."""
    for _ in range(MAX_HOPS):
        if entry is None:
            return
        yield entry
        is_moved = entry.verdict.state is State.REDIRECT
        entry = urls.by_url(db, entry.verdict.subject) if is_moved else None


def final_url(db: Database, entry: UrlRecord) -> UrlRecord:
    """The end of that way."""
    *_, last = redirect_chain(db, entry)
    return last


def destination(db: Database, entry: UrlRecord) -> UrlRecord | None:
    """The indexed page that stands for `entry`, if there is one."""
    last = final_url(db, entry)
    return last if last.verdict.state is State.INDEXED else original_of(db, last)


def original_of(db: Database, entry: UrlRecord) -> UrlRecord | None:
    """The indexed page that `entry` is identical to, if it is a duplicate."""
    if entry.verdict.state is State.DUPLICATE and entry.digest:
        return urls.representative(db, entry.digest)
    return None
