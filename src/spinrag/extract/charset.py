"""From bytes to characters, by the WHATWG Encoding standard and a little more leniency."""

import codecs
import re
from functools import lru_cache

import turbohtml
from turbohtml.detect import detect

from spinrag.extract.dos_text import is_dos_text

UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)

_ANY_DECLARATION = re.compile(
    rb"""<(?:meta|\?xml)[^>]{0,200}?(?:charset|encoding)=["']?([\w-]+)""", re.I
)
_PRESCAN_BYTES = 1024
_SAMPLE_BYTES = 32 * 1024  # enough to judge an encoding by

_MULTIBYTE = ("GBK", "gb18030", "Big5", "EUC-JP", "EUC-KR", "Shift_JIS")
_CHANCE_CHARACTERS = 8  # this many, in a multibyte encoding, may be valid UTF-8 by chance


@lru_cache(maxsize=256)
def standard_name(label: str) -> str | None:
    """The WHATWG name of an encoding, or None for a label that browsers pass over."""
    try:
        return turbohtml.parse(b" ", encoding=label).encoding if label else None
    except (LookupError, ValueError):
        return None


def ascii_compatible(body: bytes, charset: str) -> tuple[bytes, str]:
    """The body without NULs and in UTF-8 if it was in UTF-16, and the charset that now holds."""
    name = standard_name(charset) or ""
    if body.startswith(codecs.BOM_UTF8):
        charset = "utf-8"
    elif body.startswith(UTF16_MARKS):
        body, charset = body.decode("utf-16", "replace").encode("utf-8-sig"), "utf-8"
    elif name.startswith("UTF-16"):
        if 0 in body:
            body, charset = body.decode(name, "replace").encode("utf-8-sig"), "utf-8"
        else:  # not even a space or a tag in that encoding: the label is wrong
            charset = ""
    return body.replace(b"\0", b"") if 0 in body else body, charset


def parse_html(body: bytes, charset: str) -> turbohtml.Document:
    """Decode by the byte-order mark, else `charset`, else a meta tag, else a guess."""

    def parse(encoding: str | None) -> turbohtml.Document:
        return turbohtml.parse(
            body,
            encoding=encoding,
            detect_encoding=not is_ascii,
            positions=False,
            allow_declarative_shadow_roots=False,
        )

    is_ascii = body.isascii() and 0x1B not in body  # ISO-2022-JP is ASCII with escapes
    tree = parse(standard_name(charset))
    if is_ascii:
        return tree
    encoding = tree.encoding or "UTF-8"
    if tree.encoding_confidence == "tentative" and encoding != "UTF-8":
        # A misspelt declaration still knows better than a guess from a few words.
        encoding = _loosely_declared(body) or encoding
    if charset or encoding not in _MULTIBYTE:  # a page that names one of those means it
        encoding = _corrected(encoding, body)
    return tree if encoding == tree.encoding else parse(encoding)


def html_encoding(body: bytes, charset: str) -> str:
    """What `parse_html` would choose, without the cost of parsing it all."""
    head, rest = body[:_SAMPLE_BYTES], body[_SAMPLE_BYTES:]
    excerpt = head + _sample(rest) if head.isascii() else head
    return parse_html(excerpt, charset).encoding or "UTF-8"


def decode(body: bytes, charset: str) -> str:
    """Text that is not HTML, so it may also be in code page 437, which browsers do not know."""
    body, charset = ascii_compatible(body, charset)
    named = standard_name(charset)
    encoding = _corrected(named or "UTF-8", body)
    if not named and encoding != "UTF-8" and is_dos_text(_sample(body)):
        return body.decode("cp437")
    return decode_as(encoding, body)


def decode_as(encoding: str, body: bytes) -> str:
    return body.decode("utf-8-sig" if encoding == "UTF-8" else f"whatwg-{encoding}", "replace")


@lru_cache(maxsize=64)
def query_codec(encoding: str | None) -> str:
    """The Python codec in which a page of this encoding writes the queries of its links."""
    name = {"Shift_JIS": "cp932", "EUC-KR": "cp949", "windows-874": "cp874"}.get(encoding or "")
    try:
        codec = codecs.lookup(name or encoding or "utf-8").name
    except LookupError:
        return "utf-8"
    return "utf-8" if codec.startswith("utf") else codec


def _loosely_declared(body: bytes) -> str | None:
    hint = _ANY_DECLARATION.search(body, 0, _PRESCAN_BYTES)
    name = standard_name(hint[1].decode()) if hint else None
    return None if name is None or name.startswith("UTF") else name


def _corrected(encoding: str, body: bytes) -> str:
    """`encoding`, unless the bytes plainly are UTF-8 when it is not, or the reverse."""
    if body.startswith((codecs.BOM_UTF8, *UTF16_MARKS)):
        return encoding
    sample = _sample(body)
    text, _ = codecs.utf_8_decode(sample, "replace", False)  # it may end within a character
    invalid = text.count("\ufffd") - sample.count("\ufffd".encode())
    if encoding == "UTF-8" and not invalid:
        return encoding
    valid = len(text) - len(text.encode("ascii", "ignore")) - invalid
    if encoding != "UTF-8":
        by_chance = _CHANCE_CHARACTERS if encoding in _MULTIBYTE else 0
        return "UTF-8" if valid > by_chance and not invalid else encoding
    if valid >= invalid:  # UTF-8 with a few stray bytes
        return encoding
    guess = _loosely_declared(body) or standard_name(detect(sample).encoding or "")
    return guess or "windows-1252"


def _sample(body: bytes) -> bytes:
    """The stretch where the bytes that are not ASCII begin."""
    try:
        body.decode("ascii")
    except UnicodeDecodeError as error:
        start = max(0, error.start - _PRESCAN_BYTES)
        return body[start : start + _SAMPLE_BYTES]
    return b""
