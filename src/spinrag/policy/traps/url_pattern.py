"""Reduces a URL to its pattern, by masking the parts that tend to vary."""

import re
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote_plus

from spinrag.model.url import split

MAX_SEGMENTS = 5  # deeper paths share a pattern
MAX_NAMES = 6  # of the parameters of a query
MAX_NAME_CHARACTERS = 60  # the rest of a segment or a parameter's name is ignored

NUMBER = re.compile(r"\d+")
_ID = re.compile(r"(?=[\w-]*\d[a-z]+\d)[\w-]{8,}|[0-9a-f]{12,}|\d{11,}", re.IGNORECASE | re.ASCII)
# Most names fail this test, which is much quicker than the one above.
_MAY_BE_ID = re.compile(r"[0-9a-fA-F](?:(?<=\d)[a-zA-Z]++\d|[0-9a-fA-F]{10})", re.ASCII)
FILE_EXTENSION = re.compile(r"\.[a-z][a-z0-9]{1,4}$", re.IGNORECASE)  # intro.html, but not v1.2
_SEPARATOR = re.compile(r"[&;]")
_WORD = re.compile(r"[^\W\d_]+")


class UrlPattern(NamedTuple):
    """A URL with numbers and ids masked. Past its first two segments, names are masked too."""

    top: str
    folder: str
    """The second segment, if more follow."""
    rest: str
    query: str

    @property
    def generic(self) -> "UrlPattern":
        """The pattern without the names that differ from page to page on most sites."""
        top = self.top if self.rest else to_wildcard(self.top)
        return UrlPattern(top, to_wildcard(self.folder), self.rest, self.query)


def segments_of(url: str) -> tuple[str, ...]:
    return tuple(filter(None, split(url)[1].partition("?")[0].split("/")))


def is_id(text: str) -> bool:
    """Return whether `text` holds a machine-made identifier, such as a hash."""
    return _MAY_BE_ID.search(text) is not None and _ID.search(text) is not None


@lru_cache(maxsize=1024)  # the names of folders come up again and again
def _mask(segment: str) -> str:
    name = segment.partition(";")[0]
    return "{id}" if is_id(name) else NUMBER.sub("{n}", name[:MAX_NAME_CHARACTERS])


@lru_cache(maxsize=1024)
def _mask_name(segment: str) -> str:
    masked = _mask(segment)
    extension = FILE_EXTENSION.search(masked)
    return (to_wildcard(masked) or "*") + (extension[0] if extension else "")


@lru_cache(maxsize=4096)
def url_pattern_of(url: str) -> UrlPattern:
    top, *rest = segments_of(url) or [""]
    folder = _mask(rest.pop(0)) if len(rest) > 1 else ""
    kinds = [*map(_mask_name, rest)] if len(rest) + 2 <= MAX_SEGMENTS else ["**"]
    names = ""
    if query := url.partition("?")[2]:
        keys = {part.partition("=")[0] if "=" in part else "*" for part in _SEPARATOR.split(query)}
        names = "?" + "&".join(sorted({_mask(key) for key in keys})[:MAX_NAMES])
    return UrlPattern(_mask(top), folder, "/".join(["", *kinds]), names)


def to_wildcard(masked: str) -> str:
    return "{id}" if "{id}" in masked else "{n}" if "{n}" in masked else masked and "*"


def words_of(text: str) -> list[str]:
    return _WORD.findall(text.lower())


def words_from_url(url: str) -> frozenset[str]:
    """Return the words that a page could have copied from its own URL."""
    return frozenset(words_of(unquote_plus(url.partition("//")[2])))


def repeats_itself(url: str) -> bool:
    names = [segment for segment in segments_of(url) if not segment.isdecimal()]
    return len(names) - len(set(names)) > 1


def is_view_of(url: str, referrer: str) -> bool:
    """Return whether `url` is another view of its referrer: the same path and a related query."""
    path, _, query = url.partition("?")
    if not query or not referrer.startswith(path + "?"):
        return False
    before = referrer[len(path) + 1 :]
    shares_a_pair = not set(_SEPARATOR.split(query)).isdisjoint(_SEPARATOR.split(before))
    return shares_a_pair or set(words_of(query)) > set(words_of(before))


def is_plain_path(url: str, referrer: str) -> bool:
    """Return whether `url` looks like the name of a file, and not like one composed by a program.

    Composed URLs have a query or an id, repeat their own segments, or differ from their referrer in
    only one segment, as filters do.
    """
    segments = segments_of(url)
    if "?" in url or ";" in url or any(map(is_id, segments)) or repeats_itself(url):
        return False
    is_variation = len(segments) > 2 and len(set(segments) - set(segments_of(referrer))) < 2
    return not is_variation or FILE_EXTENSION.search(segments[-1]) is not None
