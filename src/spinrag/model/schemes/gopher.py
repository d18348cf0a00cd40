"""What a Gopher URL holds past its server (RFC 4266): a character for the type, and a selector.

A selector is opaque bytes and no path, so the rules of the web, which collapse dots and cut at
`?` and `#`, must never see it.
"""

import re
from urllib.parse import quote, unquote_to_bytes

MENU_MEDIA_TYPE = "application/gopher-menu"
OUTWARD_LINK = re.compile(rb"/?URL:(?=[a-z][a-z0-9+.-]*:)", re.IGNORECASE)
"""The start of a selector that holds a URL, and is not meant to be sent."""

_LEFT_AS_IS = "/!$&'()*+,;=:@"
_TYPES = {
    "menu": "1",
    "text": "0cMmx",  # also calendars, mail and XML
    "html": "hH",
    "document": "dDPpr",
    "image": "gI:",
    "sound": "sS<",
    "video": ";",
    "search": "7",
    "telnet": "8T",
    "phonebook": "2",
    "error": "3",
    "info": "i",
}
_WORDS = {ord(code): word for word, codes in _TYPES.items() for code in codes}


def is_gopher(url: str) -> bool:
    return url.startswith("gopher:")


def type_of(item: bytes) -> str:
    """As a word. An `item` is a type character with its selector, here and below."""
    return _WORDS.get(item[0], "binary")


def item_at(url: str) -> bytes:
    return unquote_to_bytes(url.split("/", 3)[3]) or b"1"


def path_for(item: bytes) -> str:
    """The one way to write an item in a URL. The root menu is plain `/`."""
    return "/" if item == b"1" else "/" + quote(item, _LEFT_AS_IS)


def selector_paths(url: str) -> list[str]:
    """The selector, escaped and from a slash, for the rules that go by folders.

    Older servers repeat the type, as in `0/docs/a`. That may be /docs/a, and so gives two paths.
    """
    item = item_at(url)
    path = "/" + quote(item[1:].removeprefix(b"/"), _LEFT_AS_IS + "?")
    return [path[path.index("/", 1) :], path] if item[1:3] == item[:1] + b"/" else [path]
