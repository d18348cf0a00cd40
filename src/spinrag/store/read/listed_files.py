"""URLs that are found by their names: the files of FTP servers, and the items of Gopher menus."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from spinrag.model.document import Document
from spinrag.model.schemes.registry import scheme_for
from spinrag.store.db.database import Database

MAX_EXTENSION = 8

LISTING = """(SELECT {} FROM urls AS listing JOIN visits AS reading
              ON reading.id = coalesce(listing.visit, listing.hidden_visit)
              WHERE listing.id = urls.parent)"""
"""A column of the visit to the listing that named a URL."""

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_LATEST_SECOND = 253_402_300_799  # of the year 9999
_EARLIEST_SECOND = -62_135_596_800  # of the year 1
_SELF_TITLED = ("html", "pdf", "docx", "odt", "pptx", "xlsx", "md")


class ListedFile(NamedTuple):
    """Just what the index needs. There may be millions, so no more is read."""

    id: int
    url: str
    name: str
    type: str
    time: int
    """When it changed, or else when it was listed."""
    credentialed: bool


def unread(db: Database, ids: Sequence[int]) -> list[ListedFile]:
    """Those of `ids` that belong in search, though their text does not."""
    rows = db.rows_at_once(
        """item.id, item.url, item.name, item.type,
           {to_integer:coalesce(item.listed_time, at, 0)}, credentialed""",
        """urls AS item {sqlite:CROSS} JOIN urls AS listing ON listing.id = item.parent
           LEFT JOIN visits ON visits.id = coalesce(listing.visit, listing.hidden_visit)
           WHERE item.id {in_list} AND item.findable
             AND (item.content IS NULL OR {sqlite:+}item.state != 'indexed')""",
        list(ids),
    )
    return list(map(ListedFile._make, rows))


def extension_of(name: str) -> str:
    stem, _, extension = name.rpartition(".")
    is_one = stem and extension.isalnum() and len(extension) <= MAX_EXTENSION
    return extension.lower() if is_one else ""


def filetype_of(url: str, name: str, type: str) -> str:
    """Of what was not read. A Gopher item has a title where a file has its name."""
    if type in ("folder", "menu"):
        return type
    return extension_of(url.rpartition("/")[2] if scheme_for(url).has_titled_entries else name)


def moment_of(time: float) -> datetime:
    """Of a time in a listing or a sitemap, which may be any. On Windows, few are timestamps."""
    return _EPOCH + timedelta(seconds=min(max(time, _EARLIEST_SECOND), _LATEST_SECOND))


def as_listed(
    page: Document | None, url: str, name: str, type: str, time: float | None
) -> Document:
    """`page` with the title and date that its listing gives it, unless it has better ones."""
    page = page or Document("", filetype=filetype_of(url, name, type))
    is_titled = scheme_for(url).has_titled_entries
    has_title = page.title and page.filetype in _SELF_TITLED and not is_titled
    day = moment_of(time).date().isoformat() if time is not None else page.date
    return replace(page, title=page.title if has_title else name, date=day)
