"""Turns a folder or a file, as a person names it, into the patterns that match it and no other."""

import re
from urllib.parse import quote, unquote_to_bytes

from spinrag.model.errors import UsageError

_UNESCAPED = ("!&'()+,:;=@[]", "!&'()+,:;=@", "!'()", "")
"""The characters that links leave unescaped, in four styles of escaping.

They are: by hand, encodeURI, encodeURIComponent and the strictest. To RFC 9309 these give different
paths, and to a server one file. `*` and `$` are always escaped, as they would be wildcards.
"""
_QUERY_SAFE = _UNESCAPED[0] + "/?%"

_CONTROL = re.compile(r"[\x00-\x1f\x7f]")
_URL = re.compile(r"(?:https?|ftps?)://[^/?#]*([^#]*)", re.IGNORECASE)
_ON_A_DRIVE = re.compile(r"[A-Za-z]:[\\/]")


def require_one_line(text: str) -> str:
    if _CONTROL.search(text):
        raise UsageError(f"{text!r} holds a line break or another control character")
    return text


def folder_patterns(text: str) -> list[str]:
    """Return patterns that end in a slash, since /shop would disallow /shopping too."""
    spellings, query = _parse(text)
    if query is not None:
        raise UsageError(f"{text!r} has a query, and a folder has none; a ? in its name is %3F")
    return [path.removesuffix("/") + "/" for path in spellings]


def file_patterns(text: str) -> list[str]:
    """Return patterns for the file, with any further parameters, but not for longer names."""
    spellings, query = _parse(text)
    if spellings == ["/robots.txt"]:
        raise UsageError("/robots.txt takes no rule: robots may always fetch it")
    endings = (f"?{query}$", f"?{query}&") if query else ("$", "?")
    return [path + ending for path in spellings for ending in endings]


def _parse(text: str) -> tuple[list[str], str | None]:
    """Return a path's spellings and its query. Escapes are read as in a URL.

    A `#` is part of the name, unless `text` is a full URL.
    """
    if not require_one_line(text).strip():
        raise UsageError("a path is empty; the whole site is /")
    if _ON_A_DRIVE.match(text):
        raise UsageError(f"{text!r} is on a disk; give the path as it is in a URL, such as /docs/")
    url = _URL.match(text)
    path, mark, query = (url[1] if url else text).partition("?")
    names = [unquote_to_bytes(_octets(name)) for name in path.removeprefix("/").split("/")]
    if b".." in names:
        raise UsageError(f"{text!r} has .. in it; give the path from the root of the site")
    names = [name for name in names if name != b"."]
    spellings = ("/" + "/".join(quote(name, safe) for name in names) for safe in _UNESCAPED)
    return list(dict.fromkeys(spellings)), quote(_octets(query), _QUERY_SAFE) if mark else None


def _octets(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")
