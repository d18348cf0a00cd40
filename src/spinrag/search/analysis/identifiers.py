"""Names from code and file systems, which are found whole and by their parts.

The analyzers part `max_depth` and `httpd.conf` but not `HashMap`. So the first kind is also kept
whole, and the second also in parts.
"""

import re

_JOINERS = b"_.+#"
_SEPARATORS = bytes(b for b in range(128) if not (chr(b).isalnum() or b in _JOINERS))
_TO_TOKENS = bytes.maketrans(_SEPARATORS, b" " * len(_SEPARATORS))
_TO_WORDS = bytes.maketrans(_JOINERS, b" " * len(_JOINERS))
_HAS_JOINER = re.compile(rb"[_.+#]").search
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


def names_in(token: bytes) -> tuple[bytes, ...]:
    """Those with a joiner, and the words with humps or digits. Most tokens hold neither."""
    if token.isalnum():
        return (token,) if _is_humped(token) else ()
    bare = tokens_of(_TYPOGRAPHY.sub(" ", token.decode()))
    joined = [name for name in bare if _HAS_JOINER(name) and _IS_NO_NUMBER(name)]
    words = {*bare, *b" ".join(joined).translate(_TO_WORDS).split()}
    return (*joined, *filter(_is_humped, filter(bytes.isalnum, words)))


def _is_humped(word: bytes) -> bool:
    is_plain = word.isalpha() and (word.islower() or word.istitle() or word.isupper())
    return not is_plain and _IS_NO_NUMBER(word)


def parts_of(name: bytes) -> list[bytes]:
    """The humps of a name. One with a joiner has none of its own."""
    return _HUMP.sub(" ", name.decode()).encode().split() if name.isalnum() else []


def name_in(text: str) -> str | None:
    """The first name in `text` that holds a joiner, as the index spells it."""
    names = filter(_IS_NO_NUMBER, filter(_HAS_JOINER, tokens_of(text.lower())))
    return next(map(bytes.decode, names), None)


def humps_of(word: str) -> list[str]:
    return _HUMP.split(word)
