"""Finds the URLs in one line of a list, or in one cell of a table.

A message never quotes the line, which may hold a password.
"""

import re

from spinrag.model.errors import UsageError
from spinrag.model.schemes.registry import SCHEMES
from spinrag.model.url import has_scheme, parse_url, scheme_of, strip_wrappers
from spinrag.model.url_list import has_valid_host

_BULLET = re.compile(r"^(?:[-*+>\u2013\u2014]\s+|[•◦▪‣·●]\s*|\d{1,6}[.)]\s+)(?:\[[ xX]\]\s+)?")
_COMMENT = re.compile(r"(?:^|\s)(?:#|//\s).*", re.DOTALL)  # within a word, # starts a fragment
_MARKDOWN_LINK = re.compile(r"\[[^\[\]]*\]\((\S+)\)")
_NEXT_URL = re.compile(rf"""[,;|](?=["'<\u201c\u2018]?(?:{"|".join(SCHEMES)})://)""", re.IGNORECASE)
_SCHEME_AND_SLASH = re.compile(r"[a-z][a-z0-9+-]+:/|mailto:", re.IGNORECASE)
_HOST = re.compile(
    r"""(?://)?(?:[^\s/:@,;]+:[^\s/@]*@)?
    (?: localhost | \d{1,3}(?:\.\d{1,3}){3} | \[[\da-f:.]+\] | (?:[\w-]+\.)+[^\W\d_][\w-]+\.?
      | [^\W\d_][\w-]*(?=:\d) )
    (?::\d+)?(?:[/?\#]|$)""",
    re.IGNORECASE | re.VERBOSE,
)


def is_url(word: str) -> bool:
    """Return whether `word` is meant as a URL: it starts with a scheme or a host name."""
    return bool(_SCHEME_AND_SLASH.match(word) or _HOST.match(word))


def split_words(line: str) -> list[str]:
    """Return the words of a line, without its bullet, comment, quotes and separators."""
    line = _COMMENT.sub("", _BULLET.sub("", line.strip())).strip()
    line = _MARKDOWN_LINK.sub(r"\1", line)
    inner = strip_wrappers(line)
    if inner != line and is_url(inner) and inner.count("//") == 1 and '"' not in inner:
        return [inner]  # quotes keep a URL whole, spaces and all
    parts = (part for word in line.split() for part in _split(word))
    return [word for part in parts if (word := strip_wrappers(part.strip(",;|")))]


def parse_seed_line(line: str) -> list[str]:
    """Return the seeds as written. A bare host name gets its scheme when its server is asked."""
    words = split_words(line)
    if not all(map(is_url, words)):
        if any(map(is_url, words)):
            raise UsageError("there is text beside the URL; put # before a comment")
        raise UsageError("this is not a URL such as https://example.org/; put # before a comment")
    if len(words) > 1 and has_scheme(words[0]) and not all(map(has_scheme, words)):
        raise UsageError("is this one URL or several? Write a space as %20, or use a line for each")
    return [validate_seed(word) for word in words]


def validate_seed(seed: str) -> str:
    try:
        url = parse_url(seed)
    except UsageError:
        raise UsageError("this is not a valid URL; one looks like https://example.org/") from None
    if scheme_of(url) not in SCHEMES:
        known = " or ".join(f"{scheme}://" for scheme in SCHEMES)
        raise UsageError(f"cannot crawl {scheme_of(url)}: URLs; a seed starts with {known}")
    if not has_valid_host(url):
        raise UsageError("the host name has a comma, a semicolon or a quote in it")
    return seed


def _split(word: str) -> list[str]:
    """Split a word at a comma or a semicolon, but only where that stands between two URLs."""
    if "/" not in word and "@" not in word:
        return re.split("[,;|]", word)
    parts = _NEXT_URL.split(word)
    is_in_query = any("?" in part and not part.endswith('"') for part in parts[:-1])
    return [word] if is_in_query else parts
