"""Reads the entries of a stored FTP listing or Gopher menu, and the text files that they list."""

from dataclasses import dataclass

from spinrag.model.document import Document
from spinrag.model.text import printable
from spinrag.model.url import UrlResolver, is_web
from spinrag.store.db.database import Database
from spinrag.store.read import urls
from spinrag.store.read.listed_files import to_datetime
from spinrag.store.read.urls import UrlRecord


@dataclass(frozen=True, slots=True)
class PageItem:
    """One entry of a listing or menu. Its URL is empty if it is not a link."""

    url: str
    name: str
    type: str
    size: int | None
    date: str


def items_of(db: Database, entry: UrlRecord, page: Document) -> tuple[PageItem, ...]:
    """Return the entries of a listing or a menu. Any other page has none."""
    if not entry.digest or page.filetype not in ("folder", "menu"):
        return ()
    from spinrag.extract.formats import reader_for  # slow to load

    source, charset = urls.source(db, entry.digest)
    reader, resolve = reader_for(entry.content_type or "", source), UrlResolver(entry.url).resolve
    return tuple(
        PageItem((href and resolve(href)) or "", name, type, size, _day(modified))
        for href, name, type, size, modified, _ in (reader(source, charset).items if reader else ())
    )


def verbatim_of(db: Database, entry: UrlRecord, page: Document) -> str:
    """Return a text file from FTP or Gopher with its spaces and empty lines, if it is one."""
    if not entry.digest or page.filetype != "txt" or is_web(entry.url):
        return ""
    from spinrag.extract.charset import decode

    return printable(decode(*urls.source(db, entry.digest)).replace("\r\n", "\n"))


def _day(time: float | None) -> str:
    return "" if time is None else to_datetime(time).date().isoformat()
