"""Which reader, if any, understands a body."""

import re
from collections.abc import Callable

from spinrag.extract.html import read_html
from spinrag.extract.plain import read_plain
from spinrag.model.document import Reading

Reader = Callable[[bytes, str], Reading]
"""Takes a body and the charset that its header names. May raise UnreadableError."""

_READERS: dict[str, Reader] = {
    "text/html": read_html,
    "application/xhtml+xml": read_html,
    "text/plain": read_plain,
}

# What servers say when they do not know.
_VAGUE = {"application/octet-stream", "application/unknown", "unknown/unknown", "*/*", "text/*"}
_HTML_START = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*(?:<\?xml[^>]{0,200}>\s*)?"
    rb"<(?:!--|(?:!doctype\s+html|html|head|body|title|meta|script|style|iframe|frameset"
    rb"|h1|div|font|table|a|b|br|p)[\s>])",
    re.IGNORECASE,
)
_BINARY_BYTE = re.compile(rb"[\x00-\x08\x0b\x0e-\x1a\x1c-\x1f]")
_UTF16_MARKS = (b"\xff\xfe", b"\xfe\xff")
_SNIFF_BYTES = 1024


def reader_for(media_type: str, start: bytes) -> Reader | None:
    """Trust the media type, unless it is missing, vague or plainly wrong."""
    start = start[:_SNIFF_BYTES]
    unlabelled = "/" not in media_type
    if (unlabelled or media_type in _VAGUE) and _HTML_START.match(start):
        return read_html
    if is_xml(media_type) and b"http://www.w3.org/1999/xhtml" in start and b"<html" in start:
        return read_html
    reader = read_plain if unlabelled else _READERS.get(media_type)
    is_binary = len(_BINARY_BYTE.findall(start)) > len(start) / 20 + 1
    if is_binary and not start.startswith(_UTF16_MARKS) and not start.lstrip().startswith(b"<"):
        return None
    return reader


def is_xml(media_type: str) -> bool:
    return media_type.endswith(("/xml", "+xml")) and not media_type.startswith("image/")


def is_worth_reading(media_type: str, start: bytes) -> bool:
    """Whether a body that starts like this may be a page, a feed or a sitemap."""
    if reader_for(media_type, start) or is_xml(media_type):
        return True
    too_early_to_tell = not start.strip() or start.lstrip().startswith(b"<")
    return media_type in _VAGUE and too_early_to_tell
