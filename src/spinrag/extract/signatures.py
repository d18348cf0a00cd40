"""Recognises file formats by the first bytes of a body."""

import re

import webencodings

from spinrag.extract.charset import has_utf16_bom

OLE_MAGIC = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"  # of old office files, and encrypted new ones
ZIP_MAGIC = b"PK\x03\x04"

PDF_HEADER = re.compile(rb"(?:\xef\xbb\xbf)?\s{0,100}%PDF-\d\.\d[ \t]*(?:[\r\n%]|\d+ \d+ obj)")
HTML_START = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*(?:<\?xml[^>]{0,200}>\s*)?"
    rb"<(?:!--|(?:(?P<root>!doctype\s+html|html)|head|body|title|meta|script|style|iframe|frameset"
    rb"|h1|div|font|table|a|b|br|p)[\s>])",
    re.IGNORECASE,
)

_IMAGE_SIGNATURES = {  # from the WHATWG's MIME Sniffing Standard
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF.{4}WEBPVP",
    "image/bmp": rb"BM.{4}\0{4}",
    "image/avif": rb".{4}ftypavif",
}
"""Only formats that cannot hold a script belong here, as the server shows them in a browser."""

_FIRST_NAME_OFFSET = 30  # in a ZIP file
_OFFICE_PART = re.compile(
    rb"\[Content_Types\]\.xml|\[trash\]/|(?:_rels|docProps|customXml|word|ppt|xl)[/\\]"
    rb"|(?:content|styles|meta|settings)\.xml|manifest\.rdf|(?:Configurations2|Thumbnails)/"
    rb"|META-INF/manifest\.xml|mimetype(?!.{0,100}application/(?!vnd.oasis.opendocument.text))",
    re.DOTALL,
)
_BINARY_BYTE = re.compile(rb"[\x00-\x08\x0b\x0e-\x1a\x1c-\x1f]")
_WORDS = re.compile(r"(?:\b[^\W\d_]{1,20}[,.]?\s){5}|[\u3040-\u30ff\u3400-\u9fff]{8}")

_TITLE_FIRST = re.compile(rb"(?:\xef\xbb\xbf)?\s{0,10}#{1,2} [^\n]{1,200}\n\r?\n[^#\s]")
_FRONT_MATTER = re.compile(rb"(?:---|\+\+\+)\r?\n\w+ ?[:=]")
_OTHER_LANGUAGE = re.compile(rb"\A#!|^\.\. [\w-]+::|^diff -|^#include ", re.MULTILINE)
_MARKDOWN_SIGNS = [  # each starts with a literal, which makes the search far quicker
    re.compile(sign)
    for sign in (
        rb"\n# \S",
        rb"\n\r?\n#{2,4} \w",
        rb"\n```",
        rb"\[(?<![\w\]]\[)[^\[\]\n]{1,200}\]\([^\s()]{1,500}\)",
        rb"\*(?<!\S\*)\*\w[^*\n]{0,100}\*\*",
        rb"\n\| ?:?-{3,}:? ?\|",
    )
]


def is_office_zip(start: bytes) -> bool:
    """Return whether this is a ZIP file whose first entry is usual for an office file."""
    return start.startswith(ZIP_MAGIC) and bool(_OFFICE_PART.match(start, _FIRST_NAME_OFFSET))


def image_type_of(start: bytes) -> str:
    """Return the media type of an image that starts with these bytes, or "" for anything else."""
    signatures = _IMAGE_SIGNATURES.items()
    return next((name for name, sign in signatures if re.match(sign, start, re.DOTALL)), "")


def is_binary(start: bytes) -> bool:
    if start.lstrip().startswith(b"<") or has_utf16_bom(start):
        return False
    return len(_BINARY_BYTE.findall(start)) > len(start) / 20 + 1


def is_prose(start: bytes) -> bool:
    """Return whether this is text for people, and not just free of control codes."""
    text, _ = webencodings.decode(start, "utf-8")
    is_data = text.lstrip().startswith(("<", "{", "%!", "/*")) or _BINARY_BYTE.search(text.encode())
    return not is_data and bool(_WORDS.search(text))


def is_markdown(start: bytes) -> bool:
    """Return whether this is Markdown. One sign is too few, as comments look like headings."""
    lines = b"\n" + start
    signs = [_FRONT_MATTER.match(start), *(sign.search(lines) for sign in _MARKDOWN_SIGNS)]
    looks_like_it = bool(_TITLE_FIRST.match(start)) or sum(map(bool, signs)) > 1
    return looks_like_it and not _OTHER_LANGUAGE.search(start)
