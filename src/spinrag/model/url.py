"""URLs, as plain strings in WHATWG form, with no fragment and no credentials.

A URL is requested as it was linked. Nothing here sorts, decodes or drops a part of it.
"""

import re
from functools import lru_cache
from urllib.parse import quote

import can_ada

from spinrag.model.errors import UsageError

SCHEMES = ("http", "https")
"""The protocols that are followed."""

MAX_URL_CHARACTERS = 2048
"""The limit of sitemaps. Of a longer link, just enough is kept to see that it is too long."""

_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*:(?!\d+(?:[/?#]|$))", re.IGNORECASE)  # not host:port
_NO_DESTINATION = ("javascript:", "data:", "blob:", "about:")
_NON_ASCII = re.compile(r"[^\x00-\x7f]")
_USERINFO = re.compile(r"(^|//)[^/?#]*@")


class Base:
    """Resolves the links of one page as a browser does."""

    def __init__(self, url: str, encoding: str = "utf-8") -> None:
        """`encoding` is the Python codec of the page: browsers write queries in it."""
        self._base = can_ada.parse(url)
        self._encoding = encoding

    def resolve(self, href: str) -> str | None:
        """The URL that `href` leads to, or None if it is broken or leads nowhere."""
        if self._encoding != "utf-8" and not href.isascii():
            path, mark, query = href.partition("?")
            href = path + mark + _NON_ASCII.sub(self._escape, query)
        try:
            url = _plain(self._base + href)
        except (ValueError, TypeError):  # TypeError: a lone surrogate
            return None
        return None if url.startswith(_NO_DESTINATION) else url

    def _escape(self, character: re.Match[str]) -> str:
        return quote(character[0].encode(self._encoding, "xmlcharrefreplace"), safe="")


def _plain(parsed: can_ada.URL) -> str:
    url = parsed.href
    if "@" in url and parsed.has_credentials():
        parsed.username = parsed.password = ""
        url = parsed.href
    return url.partition("#")[0]


def has_scheme(text: str) -> bool:
    return _SCHEME.match(text.strip()) is not None


def parse_url(text: str, default_scheme: str = "https") -> str:
    """Read a URL as a person types it."""
    text = text.strip()
    try:
        parsed = can_ada.parse(text if has_scheme(text) else f"{default_scheme}://{text}")
    except (ValueError, TypeError):
        shown = _USERINFO.sub(r"\1", text)
        raise UsageError(f"{shown!r} is not a URL; one looks like https://example.org/") from None
    return _plain(parsed)


def scheme_of(url: str) -> str:
    return url[: url.find(":")]


def split(url: str) -> tuple[str, str]:
    """The origin, and the path with its query. A URL such as mailto: has an empty origin."""
    colon = url.find(":")
    if not url.startswith("//", colon + 1):
        return "", url
    slash = url.find("/", colon + 3)
    return (url, "/") if slash < 0 else (url[:slash], url[slash:])


def origin_of(url: str) -> str:
    return split(url)[0]


def site_of(url: str) -> str:
    """Name and port, with the `www.` and http/https twins as one."""
    return _site(split(url)[0])


def host_of(url: str) -> str:
    """The unit of politeness: a hostname with its `www.` twin and all its ports."""
    return _host(split(url)[0])


@lru_cache(maxsize=4096)
def _site(origin: str) -> str:
    site = origin.partition("//")[2].lower()
    return site.removeprefix("www.") if site.count(".") > 1 else site


@lru_cache(maxsize=4096)
def _host(origin: str) -> str:
    return re.sub(r"\.?(:\d+)?$", "", _site(origin), count=1)
