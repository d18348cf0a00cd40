"""Finds identifiers and file names, so that they match both whole and by their parts.

The analyzers split `max_depth` and `httpd.conf` but not `HashMap`. So the first kind is also
indexed whole, and the second kind is also indexed in parts. A joiner is one of `_.+#`.
"""

import re

_JOINERS = b"_.+#"
_SEPARATORS = bytes(b for b in range(128) if not (chr(b).isalnum() or b in _JOINERS))
_TO_TOKENS = bytes.maketrans(_SEPARATORS, b" " * len(_SEPARATORS))
_TO_WORDS = bytes.maketrans(_JOINERS, b" " * len(_JOINERS))
_HAS_JOINER = re.compile(rb"[_.+#]").search
_IS_NOT_NUMBER = b"A".__le__
_TYPOGRAPHY = re.compile("[\u00a0-\u00bf\u2000-\u2bff\u3000-\u3004\u3008-\u3020\uff01-\uff65]")

_CASE_BOUNDARY = re.compile(
    r"""(?=[A-Z\d])
        (?: (?<=[a-z\d]) (?=[A-Z][a-zA-Z])   # hash|Map
          | (?<=[A-Z]) (?=[A-Z][a-z]{2})     # HTTP|Server
          | (?<=[a-zA-Z]{3}) (?=\d)          # sha|256
        )""",
    re.VERBOSE,
)


def tokens_of(text: str) -> list[bytes]:
    """Split text into words and identifiers, without the full stops after them."""
    return (text.encode().translate(_TO_TOKENS) + b" ").replace(b". ", b"  ").split()


def identifiers_in(token: bytes) -> tuple[bytes, ...]:
    """Return the identifiers in a token: those with a joiner, in camel case or with digits."""
    if token.isalnum():
        return (token,) if _is_camel_case(token) else ()
    bare = tokens_of(_TYPOGRAPHY.sub(" ", token.decode()))
    joined = [name for name in bare if _HAS_JOINER(name) and _IS_NOT_NUMBER(name)]
    words = {*bare, *b" ".join(joined).translate(_TO_WORDS).split()}
    return (*joined, *filter(_is_camel_case, filter(bytes.isalnum, words)))


def _is_camel_case(word: bytes) -> bool:
    is_plain = word.isalpha() and (word.islower() or word.istitle() or word.isupper())
    return not is_plain and _IS_NOT_NUMBER(word)


def identifier_parts(name: bytes) -> list[bytes]:
    """Return the camel-case parts of an identifier, or nothing if it has a joiner."""
    return _CASE_BOUNDARY.sub(" ", name.decode()).encode().split() if name.isalnum() else []


def first_identifier(text: str) -> str | None:
    """Return the first identifier in `text` that has a joiner, spelt as in the index."""
    names = filter(_IS_NOT_NUMBER, filter(_HAS_JOINER, tokens_of(text.lower())))
    return next(map(bytes.decode, names), None)


def split_camel_case(word: str) -> list[str]:
    return _CASE_BOUNDARY.split(word)
