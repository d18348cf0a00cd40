"""The Gopher scheme (RFC 4266). The path of a URL is an item: a type character and a selector.

A selector is opaque bytes, so the rules for web paths, which collapse dots and cut at `?` and `#`,
must never be applied to it.
"""

import re
from urllib.parse import quote, unquote_to_bytes

from spinrag.model.schemes.scheme import Scheme
from spinrag.model.url import normalize_absolute, normalize_origin, origin_of
from spinrag.model.verdict import Reason, State, Verdict

MENU_MEDIA_TYPE = "application/gopher-menu"
OUTWARD_LINK = re.compile(rb"/?URL:(?=[a-z][a-z0-9+.-]*:)", re.IGNORECASE)
"""This starts a selector that holds a URL, and that is not meant to be sent."""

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
_READABLE = ("text", "html", "document")
_INTERACTIVE = ("search", "telnet", "phonebook")
_ENDS_A_REQUEST = re.compile(rb"[\r\n\0]")
_URL = re.compile(r"(?:gopher:)?//(?P<authority>[^/?#]*)(?:/(?P<item>.*))?", re.IGNORECASE)
_IGNORED = dict.fromkeys(b"\t\r\n")  # browsers drop these wherever they are in a link


def is_gopher(url: str) -> bool:
    return url.startswith("gopher:")


def type_of(item: bytes) -> str:
    """Return the type of an item as a word, such as menu or text."""
    return _WORDS.get(item[0], "binary")


def item_at(url: str) -> bytes:
    return unquote_to_bytes(url.split("/", 3)[3]) or b"1"


def path_for(item: bytes) -> str:
    """Return the normal form of an item as a URL path. The root menu is `/`."""
    return "/" if item == b"1" else "/" + quote(item, _LEFT_AS_IS)


def selector_paths(url: str) -> list[str]:
    """Return the selector as an escaped path, for the rules that work on folders.

    Older servers repeat the type, as in `0/docs/a`. That may mean /docs/a, so it gives two paths.
    """
    item = item_at(url)
    path = "/" + quote(item[1:].removeprefix(b"/"), _LEFT_AS_IS + "?")
    return [path[path.index("/", 1) :], path] if item[1:3] == item[:1] + b"/" else [path]


def _normalize(url: str, href: str) -> str:
    """Read the selector from the link as written. A `#` ends it only in HTML and documents."""
    text = href.strip().translate(_IGNORED)
    if text.startswith("/") and not text.startswith("//"):
        text = origin_of(url) + text
    if not (parts := _URL.match(text) or _URL.match(url.translate(_IGNORED))):
        raise ValueError(href)
    written = (parts["item"] or "").encode("utf-8", "surrogateescape")
    item = unquote_to_bytes(written) or b"1"
    if item.startswith(b"#") or type_of(item) in ("html", "document"):
        item = unquote_to_bytes(written.partition(b"#")[0]) or b"1"
    if link := OUTWARD_LINK.match(item, 1):
        target = item[link.end() :]
        if OUTWARD_LINK.search(target):
            raise ValueError(href)
        return normalize_absolute(target.decode(errors="replace"))
    return normalize_origin("gopher://" + parts["authority"]) + path_for(item)


def _refusal(url: str, names_only: bool) -> Verdict | None:
    """Refuse all items but menus, texts and documents."""
    item = item_at(url)
    type = type_of(item)
    if _ENDS_A_REQUEST.search(item):
        return Verdict(State.SKIPPED, Reason.UNSAFE, "its selector holds a line break or a NUL")
    if type in _INTERACTIVE:
        return Verdict(State.NOTED, Reason.INTERACTIVE, f"a {type} item")
    if b"\t" in item:
        return Verdict(State.NOTED, Reason.INTERACTIVE, "it holds a query")
    if type == "menu":
        return None
    if names_only:
        return Verdict(State.NOTED, Reason.NAMES_ONLY)
    return None if type in _READABLE else Verdict(State.NOTED, Reason.BINARY, f"of type {type}")


GOPHER = Scheme(
    default_port=70,
    client="spinrag.fetch.gopher.client:GopherClient",
    usual_ports=range(70, 79),
    # Veronica-2 asks for the first. The others are its spellings on servers that do not know it.
    robots_paths=("/0robots.txt", "/0/robots.txt", "/00/robots.txt"),
    has_opaque_paths=True,
    has_titled_entries=True,
    normalize=_normalize,
    refusal=_refusal,
    is_leaf=lambda url: type_of(item_at(url)) not in ("menu", "html"),
    rule_paths=selector_paths,
    folder_path=lambda path: path_for(b"1" + unquote_to_bytes(path)),
)
