"""Gopher URLs (RFC 4266): a server, one character for the item's type, and a selector.

A selector is opaque bytes and no path, so the rules of the web, which collapse dots and cut at
`?` and `#`, must never see it.
"""

from urllib.parse import quote, unquote_to_bytes

MENU_MEDIA_TYPE = "application/gopher-menu"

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
_WORDS = {character: word for word, characters in _TYPES.items() for character in characters}


def is_gopher(url: str) -> bool:
    return url.startswith("gopher:")


def type_word(character: str) -> str:
    return _WORDS.get(character, "binary")


def path_for(item: bytes) -> str:
    """The one way to write a type and its selector. The root menu is plain `/`."""
    return "/" if item == b"1" else "/" + quote(item, _LEFT_AS_IS)


def item_at(url: str) -> tuple[str, bytes]:
    """The type, as a word, and the selector."""
    item = unquote_to_bytes("".join(url.split("/", 3)[3:])) or b"1"
    return type_word(chr(item[0])), item[1:]
