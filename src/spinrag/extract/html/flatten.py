"""Rewrites any page as a small, shallow one with the same text, links, headings and landmarks.

The page passes through as tokens, so no tree is built. The result is one `<pre>`, with a newline
wherever a block began or ended.
"""

import codecs
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from turbohtml import Token, Tokenizer, TokenType, escape

from spinrag.extract.charset import decode_as
from spinrag.extract.html.visible_text import BLOCKS, CELLS, HEADINGS, NAVIGATION_ROLES, NEVER_SHOWN
from spinrag.extract.text import FRAGMENT_CHARACTERS, MAX_TEXT_CHARACTERS

MAX_OF_A_KIND = 100_000  # links, images or meta tags: twice the links that are kept, as they repeat
MAX_ATTRIBUTE_CHARACTERS = 8_000_000  # in the attributes of all those tags together

_MAX_VALUE_CHARACTERS = 10_000  # more than is read of any attribute
_MAX_SOURCE_CHARACTERS = MAX_TEXT_CHARACTERS * 5 // 4  # of text, before its spaces are closed up
_MAX_OUTLINE = 10_000  # headings and landmarks
_MAX_OPEN_LANDMARKS = 8  # real ones nest two or three deep
_CHUNK_BYTES = 64 * 1024
_CROWDED_SEPARATORS = _CHUNK_BYTES // 32  # twice as many as base64 has
_SEPARATOR = re.compile(r"""[\s/"']""")

_ATTRIBUTES = {
    "a": ("href", "rel", "aria-label", "title"),
    "area": ("href", "rel", "alt", "aria-label", "title"),
    "base": ("href",),
    "frame": ("src",),
    "html": ("lang", "xml:lang"),
    "iframe": ("src",),
    "img": ("src", "alt"),
    "link": ("href", "rel"),
    "meta": ("name", "property", "http-equiv", "content"),
}
_GAPS = dict.fromkeys((*CELLS, *NEVER_SHOWN), " ") | dict.fromkeys((*BLOCKS, "noframes"), "\n")
_FALLBACKS = ("noframes", "noscript")  # the tokenizer gives the markup in these as text
_HIDING = frozenset((*NEVER_SHOWN, *_FALLBACKS, "template", "title"))
_LANDMARKS = dict.fromkeys(("nav", *NAVIGATION_ROLES), "nav") | {"main": "main"}


def flatten(body: bytes, encoding: str) -> tuple[str, str]:
    """Return the new markup, and a remark if anything was left out."""
    writer = _Writer()
    writer.write(iter_tokens(body, encoding))
    return writer.markup(), writer.remark


def iter_tokens(body: bytes, encoding: str) -> Iterator[Token]:
    """Yield the tokens of a page, without building a tree."""
    if encoding != "UTF-8":
        return _tokens(_split_text(decode_as(encoding, body)))
    chunks = (body[i : i + _CHUNK_BYTES] for i in range(0, len(body), _CHUNK_BYTES))
    return _tokens(codecs.iterdecode(chunks, "utf-8-sig", "replace"))


def _split_text(text: str) -> Iterator[str]:
    return (text[i : i + _CHUNK_BYTES] for i in range(0, len(text), _CHUNK_BYTES))


def _tokens(chunks: Iterable[str]) -> Iterator[Token]:
    tokenizer = Tokenizer()
    for chunk in chunks:
        tokens = list(tokenizer.feed(chunk))
        yield from tokens
        if not tokens and len(_SEPARATOR.findall(chunk)) > _CROWDED_SEPARATORS:
            # An empty comment ends an endless list of attributes, and changes no text.
            yield from tokenizer.feed("<!>")
    yield from tokenizer.close()


@dataclass(slots=True)
class _Landmark:
    """An open `nav` or `main`. It counts once it is closed, so it cannot take in the whole page."""

    tag: str
    written_as: str
    position: int
    depth: int = 1


class _Writer:
    def __init__(self) -> None:
        self.remark = ""
        self._parts: list[str] = []
        self._title = ""
        self._text_left = _MAX_SOURCE_CHARACTERS
        self._attributes_left = MAX_ATTRIBUTE_CHARACTERS
        self._outline_left = _MAX_OUTLINE
        self._written: Counter[str] = Counter()
        self._landmarks: list[_Landmark] = []
        self._hidden_by = ""
        self._hidden_depth = 0
        self._in_pre = self._in_link = self._in_fallback = False

    def markup(self) -> str:
        return "".join([f"<title>{escape(self._title)}</title><pre>", *self._parts])

    def write(self, tokens: Iterable[Token]) -> None:
        text, start, end = TokenType.TEXT, TokenType.START_TAG, TokenType.END_TAG
        for token in tokens:
            kind = token.type
            if kind is text:
                self._text(token)
            elif kind is start:
                self._start(token.tag or "", token)
            elif kind is end:
                self._end(token.tag or "")

    def _text(self, token: Token) -> None:
        if self._hidden_by:
            self._hidden_text(token)
        elif self._text_left:
            text = token.data or ""
            if not self._in_pre:
                text = " " if text.isspace() else text.replace("\n", " ").replace("\t", " ")
            if len(text) >= self._text_left:
                text = text[: self._text_left]
                self.remark = "only the start of the text is kept"
            self._text_left -= len(text)
            self._parts.append(escape(text, quote=False))

    def _hidden_text(self, token: Token) -> None:
        if self._hidden_by == "title":
            self._title = self._title or (token.data or "")[:_MAX_VALUE_CHARACTERS]
        elif self._hidden_by in _FALLBACKS and not self._in_fallback:
            self._hidden_by, self._in_fallback = "", True
            self.write(_tokens(_split_text(token.data or "")))
            self._hidden_by, self._in_fallback = "", False

    def _start(self, tag: str, token: Token) -> None:
        if self._hidden_by:
            self._hidden_depth += tag == self._hidden_by
            if self._hidden_by == "template":
                return
            if self._hidden_by == "svg" and tag in BLOCKS:  # its end tag was forgotten
                self._hidden_by = ""
        elif tag in _HIDING and not token.self_closing and not token.attr("shadowrootmode"):
            self._hidden_by, self._hidden_depth = tag, 1
        if tag in _ATTRIBUTES:
            self._copy(tag, token)
        if gap := _GAPS.get(tag):
            self._parts.append(gap)
            self._in_pre |= tag == "pre"
        for landmark in self._landmarks:
            landmark.depth += landmark.tag == tag
        if self._outline_left:
            self._outline(tag, token)

    def _end(self, tag: str) -> None:
        if self._hidden_by:
            self._hidden_depth -= tag == self._hidden_by
            if not self._hidden_depth:
                self._hidden_by = ""
            elif self._hidden_by == "template":
                return
        if tag == "a":
            self._end_link()
        elif gap := _GAPS.get(tag):
            self._parts.append("</h1>\n" if tag in HEADINGS else gap)  # </h1> ends any heading
            self._in_pre &= tag != "pre"
        if self._landmarks:
            self._close_landmarks(tag)

    def _copy(self, tag: str, token: Token) -> None:
        if tag == "a":
            self._end_link()
            if (token.attr("href") or "#").startswith("#"):
                return
        if self._written[tag] == MAX_OF_A_KIND or self._attributes_left <= 0:
            self.remark = self.remark or f"only the first {self._written[tag]:,} <{tag}> are read"
            return
        attributes = "".join(
            f' {name}="{escape(value[:_MAX_VALUE_CHARACTERS])}"'
            for name in _ATTRIBUTES[tag]
            if (value := token.attr(name)) and not value.startswith("data:")
        )
        self._written[tag] += 1
        self._attributes_left -= len(attributes)
        self._in_link |= tag == "a"
        is_frame = tag in ("frame", "iframe")
        self._parts.append(f"<iframe{attributes}></iframe>" if is_frame else f"<{tag}{attributes}>")

    def _end_link(self) -> None:
        if self._in_link:
            self._parts.append("</a>")
            self._in_link = False

    def _outline(self, tag: str, token: Token) -> None:
        if tag in HEADINGS:
            fragment = escape((token.attr("id") or "")[:FRAGMENT_CHARACTERS])
            self._parts.append(f'</h1><{tag} id="{fragment}">')
            self._outline_left -= 1
        elif name := _LANDMARKS.get(token.attr("role") or tag):
            if len(self._landmarks) < _MAX_OPEN_LANDMARKS:
                self._landmarks.append(_Landmark(tag, name, len(self._parts)))
                self._parts.append("")
                self._outline_left -= 1

    def _close_landmarks(self, tag: str) -> None:
        for index, landmark in enumerate(self._landmarks):
            landmark.depth -= landmark.tag == tag
            if not landmark.depth:
                self._parts[landmark.position] = f"<{landmark.written_as}><pre>"
                self._parts.append(f"</{landmark.written_as}>\n")
                del self._landmarks[index:]
                return
