"""The start tags of HTML or XML, with their places in the source. No tree is built."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from turbohtml import Token, TokenType, tokenize, unescape

from spinrag.extract.charset import ascii_compatible, decode, decode_as, html_encoding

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
    name: str
    """In lower case, as are the names of its attributes, and with no XML prefix."""
    attributes: dict[str, str]
    start: int
    end: int
    text: str = ""
    """What a style, a script or a fallback holds. In the source it runs from `end`."""
    text_end: int = 0


def decode_html(body: bytes, charset: str) -> tuple[str, str]:
    """The source, with its line ends as `html_tags` needs them, and the encoding that it had."""
    body, charset = ascii_compatible(body, charset)
    encoding = html_encoding(body, charset)
    return with_newlines(decode_as(encoding, body)), encoding


def decode_xml(body: bytes, charset: str) -> str:
    declared = XML_ENCODING.match(body[:200].decode("latin-1"))
    return decode(body, charset or (declared[1] if declared else ""))


def with_newlines(source: str) -> str:
    return source.replace("\r\n", "\n").replace("\r", "\n")


def html_tags(source: str) -> Iterator[Tag]:
    """Those with attributes or text. `source` holds no carriage returns."""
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
    """Processing instructions count as tags, with a name that starts with `?`."""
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
    """A file may give XLink any prefix."""
    name = attribute.lower()
    return "xlink:href" if name.endswith(":href") and not name.startswith("xmlns:") else name
