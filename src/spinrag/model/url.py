"""URLs, as plain strings in WHATWG form, with no fragment and no credentials.

A URL is requested as it was linked. Nothing here sorts, decodes or drops a part of it.
WHATWG knows neither ftps: nor gopher:, which get their one form here.
"""

import re
from functools import lru_cache
from urllib.parse import quote, unquote_to_bytes

import can_ada

from spinrag.model.errors import UsageError
from spinrag.model.schemes.gopher import OUTWARD_LINK, path_for, type_of

WEB_SCHEMES = ("http", "https")
FTP_SCHEMES = ("ftp", "ftps")
SCHEMES = (*WEB_SCHEMES, *FTP_SCHEMES, "gopher")
"""The protocols that are followed."""
DEFAULT_PORTS = {"http": 80, "https": 443, "ftp": 21, "ftps": 990, "gopher": 70}

MAX_URL_CHARACTERS = 2048
"""The limit of sitemaps. Of a longer link, just enough is kept to see that it is too long."""

_SCHEME = re.compile(  # neither host:port nor name:password@host
    r"(?:https?|mailto):|[a-z][a-z0-9+.-]*:(?!\d+(?:[/?#]|$)|[^/].*@)", re.IGNORECASE
)
_FILE = re.compile(
    r"/(?!/)|\\|~|\.\.?(?:[/\\]|$)|[a-z]:\\|[^/:]*\.(?:txt|[ct]sv|toml|xlsx?|html?)$", re.IGNORECASE
)
_WRAPPERS = ('""', "''", "<>", "``", "\u201c\u201d", "\u2018\u2019", "\u201e\u201c", "«»")
_NO_DESTINATION = ("javascript:", "data:", "blob:", "about:")
_MAX_HOST_CHARACTERS = 260  # DNS allows 253, and a port may follow; Punycode takes quadratic time
_ENDLESS_HOST = re.compile(
    rf"\s*+(?:[a-z]++:)?[/\\]{{2}}(?:[^/?#@]*+@)*+[^/?#]{{{_MAX_HOST_CHARACTERS}}}", re.IGNORECASE
)
_USERINFO = re.compile(r"^(\w+://)?.*@", re.DOTALL)  # generous: a password may hold anything
_AUTHORITY = re.compile(r"(?:.*@)?(?P<host>[^\\]+?)(?::(?P<port>[0-9]{0,5}))?")
_GOPHER = re.compile(r"(?:gopher:)?//(?P<authority>[^/?#]*)(?:/(?P<item>.*))?", re.IGNORECASE)
_IGNORED = dict.fromkeys(b"\t\r\n")  # anywhere in a link


class Base:
    """Resolves the links of one page as a browser does."""

    def __init__(self, url: str, encoding: str = "utf-8") -> None:
        """`encoding` is the Python codec of the page: browsers write queries in it."""
        self._base = can_ada.parse(url)
        self._encoding = encoding

    def resolve(self, href: str) -> str | None:
        """The URL that `href` leads to, or None if it is broken or leads nowhere."""
        if len(href) > _MAX_HOST_CHARACTERS and _ENDLESS_HOST.match(href):
            return None
        if self._encoding != "utf-8" and not href.isascii():
            path, mark, query = href.partition("?")
            escapes = {ord(c): _escape(c, self._encoding) for c in set(query) if not c.isascii()}
            href = path + mark + query.translate(escapes)
        try:
            parsed = self._base + href
            url: str = parsed.href
            if "@" in url or "#" in url:
                url = _plain(parsed)
            if url.startswith("http"):
                return url
            url = _settled(url, href)
        except (ValueError, TypeError):  # TypeError: a lone surrogate
            return None
        return None if url.startswith(_NO_DESTINATION) else url


@lru_cache(maxsize=4096)
def _escape(character: str, encoding: str) -> str:
    return quote(character.encode(encoding, "xmlcharrefreplace"), safe="")


def _plain(parsed: can_ada.URL) -> str:
    url = parsed.href
    if "@" in url and parsed.has_credentials():
        parsed.username = parsed.password = ""
        url = parsed.href
    return url.partition("#")[0]


def _settled(url: str, href: str) -> str:
    """Finish what WHATWG made of `href`. Raises ValueError."""
    if url.startswith("ftps:"):
        origin, target = split(url)
        return _origin("ftps", origin.removeprefix("ftps://")) + target
    if not url.startswith("gopher:"):
        return url
    href = href.strip().translate(_IGNORED)
    if href.startswith("/") and not href.startswith("//"):
        href = origin_of(url) + href
    return _gopher(href if _GOPHER.match(href) else url)


def _gopher(text: str) -> str:
    """Raises ValueError. A `#` belongs to the selector, unless the item can have fragments."""
    if not (parts := _GOPHER.match(text)):
        raise ValueError(text)
    written = (parts["item"] or "").encode("utf-8", "surrogateescape")
    item = unquote_to_bytes(written) or b"1"
    if item.startswith(b"#") or type_of(item) in ("html", "document"):
        item = unquote_to_bytes(written.partition(b"#")[0]) or b"1"
    if link := OUTWARD_LINK.match(item, 1):
        target = item[link.end() :]
        if OUTWARD_LINK.search(target):
            raise ValueError(text)
        return _absolute(target.decode(errors="replace"))
    return _origin("gopher", parts["authority"]) + path_for(item)


@lru_cache(maxsize=1024)
def _origin(scheme: str, authority: str) -> str:
    """With the host as the web would write it, and no default port. Raises ValueError."""
    parts = len(authority) <= _MAX_HOST_CHARACTERS and _AUTHORITY.fullmatch(authority)
    if not parts or (port := int(parts["port"] or DEFAULT_PORTS[scheme])) > 0xFFFF:
        raise ValueError(authority)
    host = can_ada.parse(f"http://{parts['host']}:80/").hostname
    return f"{scheme}://{host}" if port == DEFAULT_PORTS[scheme] else f"{scheme}://{host}:{port}"


def _absolute(text: str) -> str:
    if text.lower().startswith("gopher:"):  # it may hold bytes that are no characters
        return _gopher(text.translate(_IGNORED))
    return _settled(_plain(can_ada.parse(text)), text)


def unwrapped(text: str) -> str:
    """`text` without the spaces, quotes and angle brackets that people put around a URL."""
    text = text.strip()
    while len(text) > 1 and text[0] + text[-1] in _WRAPPERS:
        text = text[1:-1].strip()
    return text


def has_scheme(text: str) -> bool:
    return _SCHEME.match(unwrapped(text)) is not None


def parse_url(text: str, default_scheme: str = "https") -> str:
    """Read a URL as a person types it."""
    text = unwrapped(text)
    if _FILE.match(text):
        raise _not_a_url(text, "it looks like a file, and a list of URLs goes after --seeds")
    try:
        return _absolute(text if has_scheme(text) else f"{default_scheme}://{text}")
    except (ValueError, TypeError):
        raise _not_a_url(text, "one looks like https://example.org/") from None


def _not_a_url(text: str, advice: str) -> UsageError:
    shown = _USERINFO.sub(r"\1", text)
    return UsageError(f"{shown!r} is not a URL; {advice}")


def scheme_of(url: str) -> str:
    return url[: url.find(":")]


def is_web(url: str) -> bool:
    return url.startswith(("http:", "https:"))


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


@lru_cache(maxsize=2048)  # one URL is asked about many times in a row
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
