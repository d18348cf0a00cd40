"""Makes the SURT key under which a CDXJ index sorts a URL.

Replay tools look a URL up by a key of their own making, so ours must be the same to the byte. The
rules are those of the Wayback Machine, as pywb applies them.
"""

import re
from functools import lru_cache
from urllib.parse import quote_from_bytes, unquote_to_bytes

from spinrag.model.url import split

MAX_KEY_CHARACTERS = 2_500
"""Escaping can triple the length of a URL, and an index row of PostgreSQL holds 2,704 bytes."""

_LEFT_AS_IS = "!\"$&'()*+,-./:;<=>?@[\\]^_`{|}~"
_NEEDS_ESCAPING = re.compile(r"[^!\"$&-~]")
_WWW = re.compile(r"^www\d*\.")
_AUTHORITY = re.compile(r"\[?(?P<name>.*?)\]?(?P<port>:\d+)?")
_PATH_SESSIONS = [  # of ASP.NET
    re.compile(rf"(.*/)\({session}\)/([^?]+\.aspx.*)")
    for session in (r"(?:[a-z]\([0-9a-z]{24}\))+", "[0-9a-z]{24}")
]
_QUERY_SESSIONS = [
    re.compile(rf"(.*){session}(?:&(.*))?")
    for session in (
        *(f"{name}=[0-9a-z]{{32}}" for name in ("jsessionid", "phpsessid", "sid")),
        "aspsessionid[a-z]{8}=[a-z]{24}",
        "cfid=[^&]+&cftoken=[^&]+",
    )
]


def surt(url: str) -> str:
    """Return the key that the store keeps for `url`. Several URLs can have the same one."""
    return full_surt(url)[:MAX_KEY_CHARACTERS]


def may_be_truncated(key: str) -> bool:
    """Return whether a stored key may be only the start of the key that CDXJ needs."""
    return len(key) >= MAX_KEY_CHARACTERS


def full_surt(url: str) -> str:
    """Return `org,example)/a?b=1&c=2` for https://www.example.org/A/?c=2&b=1, without spaces."""
    origin, target = split(url)
    path, _, query = target.partition("?")
    query = query and _canonical_query(query)
    return f"{_reverse_host(origin)}){_canonical_path(path)}{query and '?'}{query}"


@lru_cache(maxsize=4096)
def _reverse_host(origin: str) -> str:
    """Return the labels of the host in reverse order, even those of an IP address."""
    parts = _AUTHORITY.fullmatch(origin.partition("//")[2])
    assert parts
    name = _WWW.sub("", parts["name"].replace("..", ".").strip("."))
    port = "" if parts["port"] in (None, ":0") else parts["port"]
    return ",".join(reversed(name.split("."))) + port


def _canonical_path(path: str) -> str:
    path = _normalise_escapes(path)
    if "/." in path or "//" in path:
        path = _resolve_dots(path)
    if "/(" in path:
        path = _strip_sessions(_PATH_SESSIONS, path)
    return path.removesuffix("/") or "/"


def _resolve_dots(path: str) -> str:
    kept: list[str] = []
    for segment in path.split("/")[1:]:
        if segment == ".." and kept:
            kept.pop()
        elif segment != ".":
            kept.append(segment)
    return "/" + "/".join([*filter(None, kept[:-1]), *kept[-1:]])


def _canonical_query(query: str) -> str:
    query = _normalise_escapes(query)
    if "id" in query:
        query = _strip_sessions(_QUERY_SESSIONS, query)
    return "&".join(sorted(query.split("&"), key=lambda pair: pair.split("=", 1)))


def _strip_sessions(sessions: list[re.Pattern[str]], text: str) -> str:
    for session in sessions:
        if around := session.fullmatch(text):
            text = around[1] + (around[2] or "")
    return text


def _normalise_escapes(text: str) -> str:
    """Return `text` in lower case, and percent-encoded exactly once."""
    if _NEEDS_ESCAPING.search(text):
        raw = text.encode()
        while (plainer := unquote_to_bytes(raw)) != raw:  # each turn shortens it
            raw = plainer
        text = quote_from_bytes(raw, _LEFT_AS_IS)
    return text.lower()
