"""Lists the archived pages, for the page list of a WACZ."""

from collections.abc import Iterator
from typing import NamedTuple

from spinrag.store.archive import chronology
from spinrag.store.archive.captures import IS_VISIBLE, PAGE_ROWS
from spinrag.store.db.database import Database


class ArchivedPage(NamedTuple):
    record: str
    url: str
    at: float
    title: str


def list_archived_pages(db: Database, last_capture: int) -> Iterator[ArchivedPage]:
    """Yield the newest capture of each page that has text, or would have without --links-only."""
    rows = db.walk(
        f"""SELECT captures.id, record, captures.url, at, coalesce(nullif(title, ''), name, ''),
                   EXISTS (SELECT 1 FROM captures AS other
                           WHERE other.key = captures.key AND other.url = captures.url
                             AND other.id > captures.id AND other.status BETWEEN 200 AND 299)
            FROM captures {{sqlite:CROSS}} JOIN urls AS page ON page.url = captures.url
            LEFT JOIN contents ON contents.digest = page.content
            WHERE captures.id > ?1 AND captures.id <= ?2 AND status BETWEEN 200 AND 299
              AND (page.content IS NOT NULL OR page.reason = 'links-only') AND {IS_VISIBLE}
              AND NOT EXISTS (
                  SELECT 1 FROM captures AS later
                  WHERE later.key = captures.key AND later.url = captures.url
                    AND (later.at, later.id) > (captures.at, captures.id) AND later.id <= ?2
                    AND later.status BETWEEN 200 AND 299 AND NOT later.is_held)
            ORDER BY captures.id""",
        last_capture,
        size=PAGE_ROWS,
    )
    for _, record, url, at, title, is_out_of_order in rows:
        if is_out_of_order:  # the latest time may come from a wrong clock
            newest = chronology.newest_success(db, url, last_capture)
            [(record, at)] = db.rows("SELECT record, at FROM captures WHERE id = ?", newest)
        yield ArchivedPage(record, url, at, title)
