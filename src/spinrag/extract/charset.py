"""From bytes to characters, by the WHATWG Encoding standard and a little more leniency."""

import codecs
import re
from functools import lru_cache

import turbohtml
from turbohtml.detect import detect

_MARKS = {
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_ANY_DECLARATION = re.compile(
    rb"""<(?:meta|\?xml)[^>]{0,200}?(?:charset|encoding)=["']?([\w-]+)""", re.I
)
_PRESCAN_BYTES = 1024


@lru_cache(maxsize=256)
def standard_name(label: str) -> str | None:
    """The WHATWG name of an encoding, or None for a label that browsers pass over."""
    try:
        return turbohtml.parse(b" ", encoding=label).encoding if label else None
    except (LookupError, ValueError):
        return None


def parse_html(body: bytes, charset: str) -> turbohtml.Document:
    """Decode by the byte-order mark, else `charset`, else a meta tag, else a guess."""

    def parse(encoding: str | None) -> turbohtml.Document:
        return turbohtml.parse(
            body,
            encoding=encoding,
            detect_encoding=True,
            positions=False,
            allow_declarative_shadow_roots=False,
        )

    tree = parse(standard_name(charset))
    guessed = tree.encoding_confidence == "tentative" and tree.encoding != "UTF-8"
    if (
        guessed
        and not body.isascii()
        and (hint := _ANY_DECLARATION.search(body, 0, _PRESCAN_BYTES))
    ):
        # A misspelt declaration still knows better than a guess from a few words.
        declared = standard_name(hint[1].decode())
        if declared and declared != tree.encoding and not declared.startswith("UTF"):
            return parse(declared)
    return tree


def decode(body: bytes, charset: str) -> str:
    for mark, codec in _MARKS.items():
        if body.startswith(mark):
            return body.decode(codec, "replace")
    if name := standard_name(charset):
        return body.decode(f"whatwg-{name}", "replace")
    try:
        return body.decode()
    except UnicodeDecodeError:
        return body.decode(detect(body).codec or "cp1252", "replace")


@lru_cache(maxsize=64)
def query_codec(encoding: str | None) -> str:
    """The Python codec in which a page of this encoding writes the queries of its links."""
    name = {"Shift_JIS": "cp932", "EUC-KR": "cp949", "windows-874": "cp874"}.get(encoding or "")
    try:
        codec = codecs.lookup(name or encoding or "utf-8").name
    except LookupError:
        return "utf-8"
    return "utf-8" if codec.startswith("utf") else codec
