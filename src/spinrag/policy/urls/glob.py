"""URL patterns in which `*` matches anything, and every other character matches itself."""

import fnmatch
import re
from collections.abc import Callable
from contextlib import suppress
from urllib.parse import unquote

from spinrag.model.errors import UsageError
from spinrag.model.url import origin_of, parse_url

_ORIGIN = re.compile(r"(?P<scheme>[a-z*]+://)?(?P<host>[^/*]+)(?=/)", re.IGNORECASE)


def matcher(pattern: str) -> Callable[[str], bool]:
    """Return a test for URLs. The pattern may leave out the scheme and percent-encoding."""
    literal = re.sub(r"[?[]", r"[\g<0>]", _with_plain_origin(pattern))
    matches = re.compile(fnmatch.translate(literal)).match  # which never backtracks far

    def is_match(url: str) -> bool:
        forms = (url, unquote(url)) if "%" in url else (url,)
        return any(matches(form) or matches(form.split("://", 1)[-1]) for form in forms)

    return is_match


def _with_plain_origin(pattern: str) -> str:
    if (parts := _ORIGIN.match(pattern)) and (parts["scheme"] or "://" not in pattern):
        with suppress(UsageError):
            origin = origin_of(parse_url(parts[0] + "/"))
            start = origin if parts["scheme"] else origin.partition("://")[2]
            return start + pattern[parts.end() :]
    return pattern
