"""A URL a line, as `export` writes it and `--seeds` reads it."""

import re
from difflib import get_close_matches
from functools import lru_cache

from spinrag.model.url import MAX_URL_CHARACTERS, SCHEMES, has_scheme

LIKENESS = 0.65  # of a scheme to one that is followed, from which it is taken for a typo

_FOLLOWED = tuple(f"{scheme}://" for scheme in SCHEMES)
_SCHEME = re.compile(r"([a-z][a-z0-9+-]{1,39}):")  # with a dot, it is more likely a host
_FAMILIAR = re.compile(
    r"(?:mailto|tel|fax|sms|callto|skype|sips?|xmpp|ircs?|s?news|nntp|telnet|tn3270|magnet|urn"
    r"|geo|doi|webcal|rtsp|rsync|gemini|finger):\S",
    re.IGNORECASE,
)
_SOUND_AUTHORITY = re.compile(r"\w+://[^/,;\"']+/")


def is_followed(line: str) -> bool:
    return line.startswith(_FOLLOWED)


def has_sound_host(url: str) -> bool:
    """WHATWG allows commas, semicolons and quotes there, which no real host has."""
    return bool(_SOUND_AUTHORITY.match(url))


def is_too_long(line: str) -> bool:
    return is_followed(line) and len(line) > MAX_URL_CHARACTERS


def is_familiar(line: str) -> bool:
    """Whether it starts with a scheme that is common in links, and is not followed."""
    return bool(_FAMILIAR.match(line))


def is_foreign(line: str) -> bool:
    """Whether it is plainly of another protocol: no typo, nor a host and its port."""
    if is_familiar(line):
        return True
    scheme = _SCHEME.match(line)
    return bool(scheme and has_scheme(line) and not _is_like_ours(scheme[1]))


@lru_cache(maxsize=256)
def _is_like_ours(scheme: str) -> bool:
    return bool(get_close_matches(scheme, SCHEMES, 1, LIKENESS))


def line_for(url: str) -> str:
    """A broken link becomes a comment, as a reader would take it for a mistake or another URL."""
    is_plain = has_sound_host(url) if is_followed(url) else is_foreign(url)
    return url if is_plain else f"# {url}"
