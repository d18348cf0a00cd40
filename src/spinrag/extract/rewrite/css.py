"""Finds the URLs in `url()`, `@import` and `image-set()`, by the tokenizer of CSS Syntax 3."""

import re
from collections.abc import Iterator
from typing import NamedTuple

MAX_TOKENS = 1_000_000  # strings, brackets and at-rules: a hundred times what a framework has

CHARSET_RULE = re.compile(r'\A@charset "([^"]{0,100})";')

_ESCAPE = r"\\(?:[0-9a-fA-F]{1,6}+(?:\r\n|[ \t\n\r\f])?+|\r\n|.|\Z)"
# What is no part of a name. Spelt the other way round, it takes 30 ms to compile.
_SIGNS = r"\x00-\x2c./:-@\[-^`{-\x7f"
_NAME = rf"(?:[^{_SIGNS}]++|{_ESCAPE})++"
_TOKEN = rf"""
    (?: (?:(?![\\"'()@/%s])[{_SIGNS}])++ | {_NAME}(?!\() | /\*.*?(?:\*/|\Z) | / )*+
    (?: (?P<string> (?P<quote>["'])
            (?P<text> (?:[^"'\\\n\r\f]++ | (?!(?P=quote))["'] | {_ESCAPE})*+ )
            (?P<closed> (?P=quote) | \Z )? )
      | (?P<rule>@(?:{_NAME})?) | (?P<open>(?:{_NAME})?\() | (?P<close>\)) | (?P<end>[;{{}}]) | \Z )
"""
_NEXT = re.compile(_TOKEN % "", re.X | re.S)
_NEXT_IN_PRELUDE = re.compile(_TOKEN % ";{}", re.X | re.S)
_BARE_URL = re.compile(
    rf"""[ \t\n\r\f]*+(?!["'])(?P<url>(?:[^ \t\n\r\f"'()\\]++|{_ESCAPE})*+)[ \t\n\r\f]*+
    (?P<rubbish>(?:[^)\\]++|{_ESCAPE})*+)\)?""",
    re.X | re.S,
)
_ESCAPES = re.compile(_ESCAPE, re.S)
_UNSAFE = re.compile(r"""["'\\<>&\x00-\x1f]""")  # in a string, or in the markup around it

_TAKE_STRINGS = ("url(", "image-set(", "-webkit-image-set(")


class UrlSpan(NamedTuple):
    """The place of an href in a text, and its value once its escapes are undone."""

    start: int
    end: int
    href: str


def find_css_urls(text: str) -> Iterator[UrlSpan]:
    """Yield the place of each URL, including its quotes if it has any."""
    functions: list[str] = []
    prelude, position = "", 0  # a URL in that of @namespace or @supports is not fetched
    for _ in range(MAX_TOKENS):
        token = (_NEXT_IN_PRELUDE if prelude else _NEXT).match(text, position)
        if not token or not (kind := token.lastgroup):
            return
        position, span = token.end(), None
        if kind == "string":
            is_url = functions[-1] in _TAKE_STRINGS if functions else prelude == "@import"
            if is_url and token["closed"] is not None:
                span = UrlSpan(*token.span(kind), _unescape(token["text"]))
        elif kind == "open":
            name = _unescape(token[kind]).lower()
            if name == "url(" and (bare := _BARE_URL.match(text, position)):
                position = bare.end()
                if not bare["rubbish"]:
                    span = UrlSpan(*bare.span("url"), _unescape(bare["url"]))
            else:
                functions.append(name)
        elif kind == "close":
            del functions[-1:]
        else:
            prelude = _unescape(token[kind]).lower() if kind == "rule" else ""
        if span and prelude in ("", "@import"):
            yield span
            prelude = prelude and "@supports"  # only conditions may follow


def css_string(href: str) -> str:
    return '"' + _UNSAFE.sub(lambda found: f"\\{ord(found[0]):x} ", href) + '"'


def _unescape(text: str) -> str:
    return _ESCAPES.sub(_character, text) if "\\" in text else text


def _character(escape: re.Match[str]) -> str:
    written = escape[0][1:]
    if not written or written[0] not in "0123456789abcdefABCDEF":
        return written.strip("\n\r\f")
    code = int(written, 16)
    return chr(code) if 0 < code <= 0x10FFFF and not 0xD800 <= code <= 0xDFFF else "\ufffd"
