"""Finds the start tags of HTML or XML, with their places in the source. It builds no tree."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from turbohtml import Token, TokenType, tokenize, unescape

from spinrag.extract.charset import ascii_compatible, decode_as, html_encoding

FALLBACKS = ("noscript", "noframes", "noembed")
"""In HTML their content is markup that the tokenizer gives as text."""
MAX_NESTING = 3  # of those and of srcdoc in each other

XML_ENCODING = re.compile(r"""\A\s*<\?xml[^>]{0,100}?encoding\s*=\s*["']([\w.:-]+)""")
ATTRIBUTE = re.compile(
    r"""(?P<name>[^\s/>][^\s/>=]*+)(?:\s*+=\s*+(?P<value>"[^"]*+"|'[^']*+'|[^\s>]*+))?""", re.A
)

_WITH_TEXT = ("style", "script", *FALLBACKS)
_CDATA = r"<!\[CDATA\[(.*?)(?:]]>|\Z)"
_COMMENT = r"<!--.*?(?:-->|\Z)"
_XML_TAG = re.compile(
    rf"""{_COMMENT}|{_CDATA}|<(?P<name>\??[\w:.-]++)(?:[^<>"']++|"[^<"]*+"|'[^<']*+')*+>""", re.S
)
_XML_TEXT = re.compile(rf"{_CDATA}|{_COMMENT}|([^<]++)", re.S)


class Tag(NamedTuple):
    """A start tag, and its place in the source."""

    name: str
    """It is in lower case, as are the names of the attributes, and has no XML prefix."""
    attributes: dict[str, str]
    start: int
    end: int
    text: str = ""
    """This is the content of a style, script or fallback. In the source it starts at `end`."""
    text_end: int = 0


def decode_html(body: bytes, charset: str) -> tuple[str, str]:
    """Return the source with plain newlines, as `html_tags` needs it, and its encoding."""
    body, charset = ascii_compatible(body, charset)
    encoding = html_encoding(body, charset)
    return normalise_newlines(decode_as(encoding, body)), encoding


def normalise_newlines(source: str) -> str:
    return source.replace("\r\n", "\n").replace("\r", "\n")


def html_tags(source: str) -> Iterator[Tag]:
    """Yield the tags that have attributes or text. `source` must hold no carriage returns."""
    line, line_start = 1, 0

    def offset(token: Token) -> int:
        nonlocal line, line_start
        for _ in range(token.line - line):
            line_start = source.index("\n", line_start) + 1
        line = token.line
        return line_start + token.col

    opened: Tag | None = None
    texts: list[str] = []
    for token in tokenize(source, capture_source=True):
        kind = token.type
        if opened:
            if kind is TokenType.TEXT:
                texts.append(token.data or "")
                continue
            yield opened._replace(text="".join(texts), text_end=offset(token))
            opened, texts = None, []
        if kind is TokenType.START_TAG:
            name, attributes = token.tag or "", dict(token.attrs or ())
            if attributes or name in _WITH_TEXT:
                start = offset(token)
                tag = Tag(name, attributes, start, start + len(token.source or ""))
                if name in _WITH_TEXT:
                    opened = tag
                else:
                    yield tag
    if opened:
        yield opened._replace(text="".join(texts), text_end=len(source))


def xml_tags(source: str) -> Iterator[Tag]:
    """Yield the tags. A processing instruction counts as one whose name starts with `?`."""
    for found in _XML_TAG.finditer(source):
        if not found["name"]:
            continue
        attributes = {
            xml_name(attribute["name"]): unescape(attribute["value"][1:-1])
            for attribute in ATTRIBUTE.finditer(source, found.end("name"), found.end())
            if attribute["value"]
        }
        tag = Tag(found["name"].rpartition(":")[2].lower(), attributes, *found.span())
        if tag.name in ("style", "script") and not found[0].endswith("/>"):
            texts, end = [], tag.end
            while part := _XML_TEXT.match(source, end):
                texts.append(part[1] or unescape(part[2] or ""))
                end = part.end()
            tag = tag._replace(text="".join(texts), text_end=end)
        yield tag


def xml_name(attribute: str) -> str:
    """Return the name of an attribute in lower case, with `xlink` for any prefix of XLink."""
    name = attribute.lower()
    return "xlink:href" if name.endswith(":href") and not name.startswith("xmlns:") else name
