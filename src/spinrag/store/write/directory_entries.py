"""What listings and menus say of the URLs in them.

A file that is only named costs one row: it has no visit and no content.
"""

from collections.abc import Sequence

from spinrag.model.job import Job, Listed
from spinrag.model.url import host_of
from spinrag.store.db.database import Database, Row
from spinrag.store.frontier.queue import REFUSED

_FACTS = "name, type, listed_size, listed_time"
_OWN_FACTS, _NEW_FACTS = (
    ", ".join(f"{row}.{fact}" for fact in (*_FACTS.split(", "), "reason"))
    for row in ("urls", "excluded")
)


def rows_of(listing: Job, found: Sequence[Listed]) -> list[Row]:
    way = (host_of(listing.url), listing.seed, listing.id, listing.depth + 1)
    return [
        (*item[:5], unread.reason.value, unread.detail, *way)
        if (unread := item.unread)
        else item[:5]
        for item in found
    ]


def write(db: Database, rows: Sequence[Row]) -> None:
    """After the sightings of their batch, which add the URLs that go the way of a link."""
    _add(db, [row for row in rows if len(row) > 5])
    _describe(db, [row for row in rows if len(row) == 5])


def _add(db: Database, rows: list[Row]) -> None:
    db.with_values(
        f"""WITH item (url, {_FACTS}, reason, detail, host, seed, parent, depth) AS ({{values}})
            INSERT INTO urls (id, url, {_FACTS}, reason, detail, host, seed, parent, depth,
                              kind, via, trail, barren, state)
            SELECT url_id(item.url), *, 'page', 'link', '', 0, 'indexed' FROM item WHERE TRUE
            ON CONFLICT (url) DO UPDATE
            SET ({_FACTS}, reason, detail, seed, parent, via, depth, state) =
                ({_NEW_FACTS}, excluded.detail, excluded.seed, excluded.parent, 'link',
                 excluded.depth, 'indexed')
            WHERE {REFUSED} AND (urls.state != 'indexed' OR (urls.parent = excluded.parent
                AND ({_OWN_FACTS}) IS DISTINCT FROM ({_NEW_FACTS})))""",
        rows,
    )


def _describe(db: Database, rows: list[Row]) -> None:
    """Of two menus that name one item, the first is believed."""
    db.with_values(
        f"""WITH item (url, {_FACTS}) AS ({{values}})
            UPDATE urls SET ({_FACTS}) = (item.name, item.type, item.listed_size, item.listed_time)
            FROM item WHERE urls.url = item.url AND via != 'seed' AND reason != 'forgotten'
                AND (urls.name IS NULL OR urls.listed_time != item.listed_time
                     OR urls.listed_size != item.listed_size)""",
        rows,
    )
