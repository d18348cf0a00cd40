"""Generate a mirror's own HTML pages: FTP folders, Gopher menus and the front page."""

from collections.abc import Callable, Iterable
from html import escape
from urllib.parse import unquote

from spinrag.extract.charset import decode
from spinrag.extract.listings.ftp_listing import read_ftp_listing
from spinrag.extract.listings.gopher_menu import read_menu
from spinrag.model.document import DirectoryEntry, UnreadableError
from spinrag.model.schemes.ftp import LIST_TYPE, MLSD_TYPE
from spinrag.model.schemes.gopher import MENU_MEDIA_TYPE
from spinrag.model.schemes.registry import SCHEMES
from spinrag.model.text import byte_size, count, printable
from spinrag.model.url import UrlResolver, scheme_of, split
from spinrag.store.read.listed_files import to_datetime

LISTING_TYPES = (LIST_TYPE, MLSD_TYPE, MENU_MEDIA_TYPE)

_LINKED_SCHEMES = (*SCHEMES, "mailto")
_PAGE = """<!doctype html>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<title>{title}</title>
<style>
:root {{ color-scheme: light dark; font-family: system-ui, sans-serif }}
h1 {{ font-size: 1.3em; overflow-wrap: anywhere }}
td {{ padding: .15em 2em .15em 0 }}
</style>
<h1>{title}</h1>
{content}
"""

LinkResolver = Callable[[str], str]


def listing_page(media_type: str, body: bytes, url: str, href_for: LinkResolver) -> bytes:
    resolve = UrlResolver(url).resolve

    def link(href: str, name: str) -> str:
        target = resolve(href) if href else None
        is_link = target and scheme_of(target) in _LINKED_SCHEMES
        return _anchor(href_for(target), name) if target and is_link else _escape(name)

    if media_type == MENU_MEDIA_TYPE:
        lines = (link(item.href, item.name) for item in read_menu(body, "").items)
        return _page(unquote(url), _pre(lines))
    try:
        items = read_ftp_listing(body, "").items
    except UnreadableError:
        return _page(unquote(url), _pre([_escape(decode(body, ""))]))
    up = [DirectoryEntry("../", "..", "folder")] if split(url)[1] != "/" else []
    rows = (
        (link(item.href, item.name + "/" * (item.type == "folder")), *_size_and_date(item))
        for item in (*up, *items)
    )
    return _page(unquote(url), _table(rows))


def front_page(start_urls: Iterable[str], href_for: LinkResolver, missing: int) -> bytes:
    """Return the front page. `missing` counts the URLs that could not be read from the archive."""
    table = _table([_anchor(href_for(url), unquote(url))] for url in start_urls)
    if not missing:
        return _page("A copy of these sites", table)
    notice = f"<p>It lacks {count(missing, 'URL')} that could not be read from the archive.</p>"
    return _page("An incomplete copy of these sites", f"{notice}\n{table}")


def _size_and_date(item: DirectoryEntry) -> tuple[str, str]:
    has_size = item.size is not None and item.type != "folder"
    return (
        byte_size(item.size or 0) if has_size else "",
        "" if item.modified is None else f"{to_datetime(item.modified):%Y-%m-%d %H:%M}",
    )


def _page(title: str, content: str) -> bytes:
    return _PAGE.format(title=_escape(title), content=content).encode()


def _table(rows: Iterable[Iterable[str]]) -> str:
    return "\n".join(["<table>", *("<tr><td>" + "<td>".join(row) for row in rows), "</table>"])


def _pre(lines: Iterable[str]) -> str:
    return "\n".join(["<pre>", *lines, "</pre>"])


def _anchor(href: str, name: str) -> str:
    return f'<a href="{escape(href)}">{_escape(name)}</a>'


def _escape(text: str) -> str:
    return escape(printable(text))
