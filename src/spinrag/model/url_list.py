"""Lists with one URL on each line, as `export` writes them and `--seeds` reads them."""

import re
from difflib import get_close_matches
from functools import lru_cache

from spinrag.model.schemes.registry import SCHEMES
from spinrag.model.url import MAX_URL_CHARACTERS, has_scheme

TYPO_SIMILARITY = 0.65  # a scheme this similar to a followed one is taken for a typo

_SCHEME = re.compile(r"([a-z][a-z0-9+-]{1,39}):")  # with a dot, it is more likely a host
_COMMON_SCHEMES = re.compile(
    r"(?:mailto|tel|fax|sms|callto|skype|sips?|xmpp|ircs?|s?news|nntp|telnet|tn3270|magnet|urn"
    r"|geo|doi|webcal|rtsp|rsync|gemini|finger):\S",
    re.IGNORECASE,
)
_VALID_AUTHORITY = re.compile(r"\w+://[^/,;\"']+/")


def is_followed(line: str) -> bool:
    scheme, separator, _ = line.partition("://")
    return bool(separator) and scheme in SCHEMES


def has_valid_host(url: str) -> bool:
    """Return whether the host is free of commas, semicolons and quotes, which WHATWG allows."""
    return bool(_VALID_AUTHORITY.match(url))


def is_too_long(line: str) -> bool:
    return is_followed(line) and len(line) > MAX_URL_CHARACTERS


def has_common_unfollowed_scheme(line: str) -> bool:
    """Return whether the line starts with a scheme that is common in links but not followed."""
    return bool(_COMMON_SCHEMES.match(line)) and not is_followed(line)


def is_other_protocol(line: str) -> bool:
    """Return whether the line is a URL of another protocol, and not a typo or a host and port."""
    if has_common_unfollowed_scheme(line):
        return True
    scheme = _SCHEME.match(line)
    return bool(scheme and has_scheme(line) and not _looks_like_typo(scheme[1]))


@lru_cache(maxsize=256)
def _looks_like_typo(scheme: str) -> bool:
    return bool(get_close_matches(scheme, SCHEMES, 1, TYPO_SIMILARITY))


def line_for(url: str) -> str:
    """Return the line for a URL. A broken link becomes a comment, so that it is not misread."""
    is_plain = has_valid_host(url) if is_followed(url) else is_other_protocol(url)
    return url if is_plain else f"# {url}"
