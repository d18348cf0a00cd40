"""The pages that a mirror makes itself: FTP folders, Gopher menus and the front page."""

from collections.abc import Callable, Iterable
from html import escape
from urllib.parse import unquote

from spinrag.extract.charset import decode
from spinrag.extract.listings.ftp_listing import read_ftp_listing
from spinrag.extract.listings.gopher_menu import read_menu
from spinrag.model.document import DirectoryEntry, UnreadableError
from spinrag.model.schemes.ftp import LIST_TYPE, MLSD_TYPE
from spinrag.model.schemes.gopher import MENU_MEDIA_TYPE
from spinrag.model.text import byte_size, count, printable
from spinrag.model.url import SCHEMES, Base, scheme_of, split
from spinrag.store.read.listed_files import moment_of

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

Place = Callable[[str], str]


def listing_page(media_type: str, body: bytes, url: str, place: Place) -> bytes:
    resolve = Base(url).resolve

    def link(href: str, name: str) -> str:
        target = resolve(href) if href else None
        is_link = target and scheme_of(target) in _LINKED_SCHEMES
        return _anchor(place(target), name) if target and is_link else _text(name)

    if media_type == MENU_MEDIA_TYPE:
        lines = (link(item.href, item.name) for item in read_menu(body, "").items)
        return _page(unquote(url), _pre(lines))
    try:
        items = read_ftp_listing(body, "").items
    except UnreadableError:
        return _page(unquote(url), _pre([_text(decode(body, ""))]))
    up = [DirectoryEntry("../", "..", "folder")] if split(url)[1] != "/" else []
    rows = (
        (link(item.href, item.name + "/" * (item.type == "folder")), *_facts(item))
        for item in (*up, *items)
    )
    return _page(unquote(url), _table(rows))


def front_page(starts: Iterable[str], place: Place, missing: int) -> bytes:
    """`missing` counts the URLs that have no file because the archive could not be read."""
    table = _table([_anchor(place(url), unquote(url))] for url in starts)
    if not missing:
        return _page("A copy of these sites", table)
    notice = f"<p>It lacks {count(missing, 'URL')} that could not be read from the archive.</p>"
    return _page("An incomplete copy of these sites", f"{notice}\n{table}")


def _facts(item: DirectoryEntry) -> tuple[str, str]:
    has_size = item.size is not None and item.type != "folder"
    return (
        byte_size(item.size or 0) if has_size else "",
        "" if item.modified is None else f"{moment_of(item.modified):%Y-%m-%d %H:%M}",
    )


def _page(title: str, content: str) -> bytes:
    return _PAGE.format(title=_text(title), content=content).encode()


def _table(rows: Iterable[Iterable[str]]) -> str:
    return "\n".join(["<table>", *("<tr><td>" + "<td>".join(row) for row in rows), "</table>"])


def _pre(lines: Iterable[str]) -> str:
    return "\n".join(["<pre>", *lines, "</pre>"])


def _anchor(href: str, name: str) -> str:
    return f'<a href="{escape(href)}">{_text(name)}</a>'


def _text(text: str) -> str:
    return escape(printable(text))
