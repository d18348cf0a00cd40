"""Names from code and file systems, which are found whole and by their parts.

The analyzers part `max_depth` and `httpd.conf` but not `HashMap`. So the first kind is also kept
whole, and the second also in parts. The work is done on bytes and sets, with no loop of our own:
a pattern that looked at every word would take longer than all the rest of indexing.
"""

import re
from collections.abc import Iterable
from itertools import filterfalse

_JOINERS = b"_.+#"
_SEPARATORS = bytes(b for b in range(128) if not (chr(b).isalnum() or b in _JOINERS))
_TO_TOKENS = bytes.maketrans(_SEPARATORS, b" " * len(_SEPARATORS))
_TO_WORDS = bytes.maketrans(_JOINERS, b" " * len(_JOINERS))
_HAS_JOINER = re.compile(rb"[_.+#]").search
_HAS_MARK = re.compile(rb"[_.+#\xc2\xe2\xe3\xef]").search  # a joiner, or how typography starts
_IS_NO_NUMBER = b"A".__le__
_TYPOGRAPHY = re.compile("[\u00a0-\u00bf\u2000-\u2bff\u3000-\u3004\u3008-\u3020\uff01-\uff65]")

_HUMP = re.compile(
    r"""(?=[A-Z\d])
        (?: (?<=[a-z\d]) (?=[A-Z][a-zA-Z])   # hash|Map
          | (?<=[A-Z]) (?=[A-Z][a-z]{2})     # HTTP|Server
          | (?<=[a-zA-Z]{3}) (?=\d)          # sha|256
        )""",
    re.VERBOSE,
)


def tokens_of(text: str) -> list[bytes]:
    """Words and identifiers, without the full stops after them."""
    return (text.encode().translate(_TO_TOKENS) + b" ").replace(b". ", b"  ").split()


def names_and_parts(tokens: Iterable[bytes]) -> tuple[str, str]:
    """The whole names among `tokens`, and the parts of those with humps: each once."""
    distinct = set(tokens)
    others = filterfalse(bytes.isalnum, distinct)  # with a joiner, an accent or a curly quote
    marked = b" ".join(filter(_HAS_MARK, others))
    bare = set(tokens_of(_TYPOGRAPHY.sub(" ", marked.decode())))
    distinct.update(bare)
    joined = _without_numbers(filter(_HAS_JOINER, bare))
    words = distinct.union(joined.translate(_TO_WORDS).split())
    mixed = filterfalse(
        bytes.isupper, filterfalse(bytes.istitle, filterfalse(bytes.islower, words))
    )
    numbered = filterfalse(bytes.isalpha, words)
    humped = _without_numbers(filter(bytes.isalnum, {*mixed, *numbered})).decode()
    return f"{joined.decode()} {humped}", _HUMP.sub(" ", humped)


def _without_numbers(tokens: Iterable[bytes]) -> bytes:
    names = filter(_IS_NO_NUMBER, tokens)
    return b" ".join(names)


def with_parts(text: str) -> str:
    return f"{text}\n{names_and_parts(tokens_of(text))[1]}"


def name_in(text: str) -> str | None:
    """The first name in `text` that holds a joiner, as the index spells it."""
    names = filter(_IS_NO_NUMBER, filter(_HAS_JOINER, tokens_of(text.lower())))
    return next(map(bytes.decode, names), None)


def humps_of(word: str) -> list[str]:
    return _HUMP.split(word)
