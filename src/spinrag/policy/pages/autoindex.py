"""Recognises the directory listings that web servers generate."""

import re
from collections import Counter

from spinrag.model.document import Link
from spinrag.model.url import host_of
from spinrag.model.visit import ParsedPage
from spinrag.policy.traps.budget import MAX_COPIES
from spinrag.system.bounded import BoundedCache

REMEMBERED_LISTINGS = 100_000

_TITLE = re.compile(
    r"(?:index of|directory listing (?:for|of)|listing of|directory:) |\S+ - /|/", re.I
)
# Apache and nginx's fancyindex, whose owners may give a listing any title.
_COLUMN = re.compile(r"C=[NMSD][;&]O=[AD](?:[;&][FVP]=[^;&]*)*")
# Apache 1.3, Caddy and others.
_SORTING = re.compile(r"(?:(?:[CONMSDFV]|sort|order|layout)=\w+(?:[;&]|$))+")


def is_listing(url: str, page: ParsedPage) -> bool:
    return url.endswith("/") and bool(
        _TITLE.match(page.document.whole_title) or _query_links(url, page, _COLUMN)
    )


def sort_links(url: str, page: ParsedPage) -> list[Link]:
    """Return the links that show the same listing in another order."""
    if not url.endswith("/"):
        return []
    more = _query_links(url, page, _SORTING) if _TITLE.match(page.document.whole_title) else []
    return _query_links(url, page, _COLUMN) + more


def _query_links(url: str, page: ParsedPage, query: re.Pattern[str]) -> list[Link]:
    start = url + "?"
    return [k for k in page.links if k.url.startswith(start) and query.fullmatch(k.url, len(start))]


class TreeCopyDetector:
    """Tells the copies of a directory tree, such as one per language or release, from a loop.

    Neither has anything new to say, so the trap rules would block both.
    """

    def __init__(self) -> None:
        self._by_url = BoundedCache[str, int | None](REMEMBERED_LISTINGS)
        self._digests = BoundedCache[int, None](REMEMBERED_LISTINGS)
        self._copies = Counter[str]()

    def is_copy(self, url: str, page: ParsedPage, above: list[str]) -> bool:
        """Return whether the listing at `url` repeats one elsewhere, with no loop on its path."""
        beneath = (link.url.removeprefix(url) for link in page.links if link.url.startswith(url))
        names = frozenset(name for name in beneath if name and "?" not in name)
        is_known = hash(names) in self._digests
        self._digests[hash(names)] = None
        self._by_url[url] = hash(names) if len(names) > 1 else None  # src/ may hold only src/
        on_path = [digest for folder in (*above, url) if (digest := self._by_url.get(folder))]
        if not is_known or len(set(on_path)) < len(on_path):
            return False
        self._copies[host_of(url)] += 1
        return self._copies[host_of(url)] <= MAX_COPIES
