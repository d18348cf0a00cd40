"""Recognises a page that is there only to send its readers on with a meta refresh."""

import re
from collections.abc import Iterable

from spinrag.model.document import Document, Link
from spinrag.model.job import Via
from spinrag.model.url import UrlResolver

REDIRECT_PAGE_CHARACTERS = 300  # A page with this much text has content of its own.
SEARCHED_BYTES = 8_192  # The script of a redirect stands near the start of its page.

_SCRIPT = re.compile(r"<script\b[^>]*+>([^<]*+)", re.IGNORECASE)
_STRING = re.compile(r"""["'`]([^"'`\s]++)["'`]""")


def is_short(document: Document) -> bool:
    """Return whether a page has so little text that it may be a redirect."""
    return len(document.whole_text) < REDIRECT_PAGE_CHARACTERS


def redirect_target(url: str, links: Iterable[Link], body: bytes) -> str:
    """Return the URL to which the meta refresh of a short page sends all readers, or "".

    A refresh in `<noscript>` often leads to a request to enable scripts. So on a page with that
    element, it counts only if a script sends the other readers to the same URL.
    """
    target = next((link.url for link in links if link.via is Via.REFRESH), "")
    if target and b"<noscript" in body.lower() and target not in _script_targets(url, body):
        return ""
    return target


def _script_targets(url: str, body: bytes) -> set[str | None]:
    """Resolve the strings of those scripts that use `location`."""
    scripts = _SCRIPT.findall(body[:SEARCHED_BYTES].decode(errors="replace"))
    strings = (text for code in scripts if "location" in code for text in _STRING.findall(code))
    return set(map(UrlResolver(url).resolve, strings))
