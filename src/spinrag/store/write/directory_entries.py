"""Stores what FTP listings and Gopher menus say about the URLs in them.

A file that is only named costs one row: it has no visit and no content.
"""

from collections.abc import Sequence
from typing import NamedTuple

from spinrag.model.job import Job, ListedEntry
from spinrag.model.url import host_of
from spinrag.store.db.database import Database, Row
from spinrag.store.frontier import states

_FACTS = "name, type, listed_size, listed_time"
_TYPED_FACTS = "name, type, listed_size INTEGER, listed_time REAL"
_OWN_FACTS, _NEW_FACTS = (
    ", ".join(f"{row}.{fact}" for fact in _FACTS.split(", ")) for row in ("urls", "excluded")
)


class ListingEntries(NamedTuple):
    listing: Job
    entries: Sequence[ListedEntry]


def write(db: Database, listings: Sequence[ListingEntries]) -> None:
    """Store the entries. Call it after `queue.add`, which adds those that are to be fetched."""
    unread: list[Row] = []
    to_fetch: list[Row] = []
    for listing, entries in listings:
        discovery = (host_of(listing.url), listing.seed, listing.id, listing.depth + 1)
        for entry in entries:
            facts = (entry.url, entry.name, entry.type, entry.size, entry.modified)
            if entry.unread:
                unread.append((*facts, entry.unread.reason.value, entry.unread.detail, *discovery))
            else:
                to_fetch.append(facts)
    _add_unread(db, unread)
    _update_facts(db, to_fetch)


def _add_unread(db: Database, rows: list[Row]) -> None:
    db.with_values(
        f"""WITH item AS ({{values:url, {_TYPED_FACTS}, reason, detail, host, seed, parent, depth}})
            INSERT INTO urls (id, url, {_FACTS}, reason, detail, host, seed, parent, depth,
                              kind, via, redirects, unproductive, state)
            SELECT {{url_id:item.url}}, *, 'page', 'link', '', 0, 'indexed' FROM item WHERE TRUE
            ON CONFLICT (url) DO UPDATE
            SET {states.INDEX_BY_NAME}, ({_FACTS}, seed, parent, via, depth) =
                ({_NEW_FACTS}, excluded.seed, excluded.parent, 'link', excluded.depth)
            WHERE {states.REFUSED} AND (urls.state != 'indexed' OR (urls.parent = excluded.parent
                AND ({_OWN_FACTS}, urls.reason) IS DISTINCT FROM ({_NEW_FACTS}, excluded.reason)))
            """,
        rows,
        key_columns=1,
    )


def _update_facts(db: Database, rows: list[Row]) -> None:
    """Store the names, sizes and dates. Of two menus that name one item, the first is believed."""
    db.with_values(
        f"""WITH item AS ({{values:url, {_TYPED_FACTS}}})
            UPDATE urls SET ({_FACTS}) = (item.name, item.type, item.listed_size, item.listed_time)
            FROM item WHERE urls.url = item.url AND via != 'seed' AND reason != 'forgotten'
                AND (urls.name IS NULL OR urls.listed_time != item.listed_time
                     OR urls.listed_size != item.listed_size)""",
        rows,
    )
