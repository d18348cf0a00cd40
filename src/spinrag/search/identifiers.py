"""Names from code and file systems, which are found whole and by their parts.

The analyzers part `max_depth` and `httpd.conf` but not `HashMap`. So the first kind is also kept
whole, and the second also in parts.
"""

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import filterfalse

from spinrag.search.analysis import MAX_WORD_BYTES

_JOINERS = b"_.+#"
_SEPARATORS = bytes(b for b in range(128) if not (chr(b).isalnum() or b in _JOINERS))
_TO_SPACES = bytes.maketrans(_SEPARATORS, b" " * len(_SEPARATORS))

_NAME = re.compile(r"[^\W\d_]\w*(?:\+\+|#)(?!\w)|\.?\w+(?:\.\w+)*")
_WORD = re.compile(r"[^\W_]+")
_HUMP = re.compile(
    r"(?<=[a-z\d])(?=[A-Z][a-zA-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})|(?<=[a-zA-Z]{3})(?=\d)"
)


def tokens_of(text: str) -> list[bytes]:
    """Words and identifiers. As bytes, which split several times as fast as a pattern matches."""
    return text.encode().translate(_TO_SPACES).split()


def names_and_parts(tokens: Iterable[bytes]) -> tuple[str, str]:
    """The whole names among `tokens`, and the parts of those with humps: each once."""
    distinct = set(tokens)
    capitalised = filterfalse(bytes.istitle, filterfalse(bytes.islower, distinct))
    found = list(map(_taken_apart, {*filterfalse(bytes.isalpha, distinct), *capitalised}))
    names = {name for some, _ in found for name in some}
    return " ".join(names), " ".join({parts for _, parts in found})


def with_parts(text: str) -> str:
    return f"{text}\n{names_and_parts(tokens_of(text))[1]}"


def names_in(text: str) -> list[str]:
    names = _NAME.findall(text.lower())
    return [n for n in names if not n.isalnum() and any(map(str.isalpha, n))]


def humps_of(word: str) -> list[str]:
    return _HUMP.split(word)


@lru_cache(maxsize=30_000)
def _taken_apart(token: bytes) -> tuple[tuple[str, ...], str]:
    if len(token) > 2 * MAX_WORD_BYTES:
        return (), ""
    text = token.decode()
    humped = [parts for word in _WORD.findall(text) if len(parts := humps_of(word)) > 1]
    names = (*names_in(text), *("".join(parts).lower() for parts in humped))
    return names, " ".join(map(" ".join, humped))
