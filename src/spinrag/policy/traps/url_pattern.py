"""The pattern of a URL: what is left when all that tends to vary is masked."""

import re
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote_plus

from spinrag.model.url import split

MAX_SEGMENTS = 5  # deeper paths share a pattern
MAX_NAMES = 6

NUMBER = re.compile(r"\d+")
_ID = re.compile(r"(?=[\w-]*\d[a-z]+\d)[\w-]{8,}|[0-9a-f]{12,}|\d{11,}", re.IGNORECASE | re.ASCII)
_MAY_BE_ID = re.compile(r"[0-9a-fA-F](?:(?<=\d)[a-zA-Z]++\d|[0-9a-fA-F]{10})", re.ASCII)  # is quick
_EXTENSION = re.compile(r"\.[a-z][a-z0-9]{1,4}$", re.IGNORECASE)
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
        """Without the names that differ from page to page on most sites."""
        top = self.top if self.rest else unnamed(self.top)
        return UrlPattern(top, unnamed(self.folder), self.rest, self.query)


def segments_of(url: str) -> list[str]:
    return [segment for segment in split(url)[1].partition("?")[0].split("/") if segment]


def is_id(text: str) -> bool:
    """Whether `text` holds something that a machine made up, such as a hash."""
    return _MAY_BE_ID.search(text) is not None and _ID.search(text) is not None


@lru_cache(maxsize=1024)  # for the folders
def _mask(segment: str) -> str:
    name = segment.partition(";")[0]
    return "{id}" if is_id(name) else NUMBER.sub("{n}", name[:60])


def _kind(segment: str) -> str:
    masked = _mask(segment)
    extension = _EXTENSION.search(masked)
    return (unnamed(masked) or "*") + (extension[0] if extension else "")


@lru_cache(maxsize=4096)
def shape_of(url: str) -> UrlPattern:
    top, *rest = segments_of(url) or [""]
    folder = _mask(rest.pop(0)) if len(rest) > 1 else ""
    kinds = [*map(_kind, rest)] if len(rest) + 2 <= MAX_SEGMENTS else ["**"]
    names = ""
    if query := url.partition("?")[2]:
        keys = {part.partition("=")[0] if "=" in part else "*" for part in _SEPARATOR.split(query)}
        names = "?" + "&".join(sorted({_mask(key) for key in keys})[:MAX_NAMES])
    return UrlPattern(_mask(top), folder, "".join("/" + kind for kind in kinds), names)


def unnamed(masked: str) -> str:
    return "{id}" if "{id}" in masked else "{n}" if "{n}" in masked else masked and "*"


def words_of(text: str) -> list[str]:
    return _WORD.findall(text.lower())


def echo_of(url: str) -> frozenset[str]:
    """The words that a page could have copied from its own URL."""
    return frozenset(words_of(unquote_plus(url.partition("//")[2])))


def repeats_itself(url: str) -> bool:
    names = [segment for segment in segments_of(url) if not segment.isdecimal()]
    return len(names) - len(set(names)) > 1


def refines(url: str, referrer: str) -> bool:
    """Whether `url` is another view of its referrer: the same path, and some of the same query."""
    path, _, query = url.partition("?")
    if not query or not referrer.startswith(path + "?"):
        return False
    before = referrer[len(path) + 1 :]
    shares_a_pair = not set(_SEPARATOR.split(query)).isdisjoint(_SEPARATOR.split(before))
    return shares_a_pair or set(words_of(query)) > set(words_of(before))


def is_plain(url: str, referrer: str) -> bool:
    """Whether `url` looks like the name of a file, rather than something that was composed.

    Composed are queries, ids, paths that repeat themselves, and paths that only vary their
    referrer's by one part, as filters do.
    """
    segments = segments_of(url)
    if "?" in url or ";" in url or any(map(is_id, segments)) or repeats_itself(url):
        return False
    is_variation = len(segments) > 2 and len(set(segments) - set(segments_of(referrer))) < 2
    return not is_variation or _EXTENSION.search(segments[-1]) is not None
