"""Which reader, if any, understands a body."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module

from spinrag.extract import signatures
from spinrag.extract.html.reader import read_html
from spinrag.extract.listings.ftp_listing import read_ftp_listing
from spinrag.extract.listings.gopher_menu import read_menu
from spinrag.extract.plain import read_plain
from spinrag.model.document import ParseResult
from spinrag.model.media_types import OFFICE_TYPES
from spinrag.model.schemes.ftp import LIST_TYPE, MLSD_TYPE
from spinrag.model.schemes.gopher import MENU_MEDIA_TYPE
from spinrag.model.url import is_web

Reader = Callable[[bytes, str], ParseResult]
"""Takes a body and the charset that its header names. May raise UnreadableError."""


@dataclass(frozen=True, slots=True)
class Isolated:
    """A reader that a crawl calls only in a process that it can kill. It is imported there."""

    module: str

    def load(self) -> Reader:
        reader: Reader = import_module(f"spinrag.extract.documents.{self.module}").read
        return reader

    def __call__(self, body: bytes, charset: str) -> ParseResult:
        return self.load()(body, charset)


read_pdf = Isolated("pdf")
read_office = Isolated("office")
read_markdown = Isolated("markdown")

_BY_TYPE: dict[str, Reader] = {
    "text/html": read_html,
    "application/xhtml+xml": read_html,
    "text/plain": read_plain,
    "text/csv": read_plain,
    "text/tab-separated-values": read_plain,
    "text/x-rst": read_plain,
    "text/prs.fallenstein.rst": read_plain,
    "text/markdown": read_markdown,
    "text/x-markdown": read_markdown,
    "text/x-web-markdown": read_markdown,
    "application/pdf": read_pdf,
    **dict.fromkeys(OFFICE_TYPES.values(), read_office),
}
_OURS: dict[str, Reader] = {
    LIST_TYPE: read_ftp_listing,
    MLSD_TYPE: read_ftp_listing,
    MENU_MEDIA_TYPE: read_menu,
}
"""Types that our own clients give, knowing what they asked for. Nothing in a body overrules one."""
# What servers say when they do not know.
_VAGUE = {
    *("application/octet-stream", "binary/octet-stream", "application/unknown", "unknown/unknown"),
    *("application/download", "application/x-download", "application/force-download"),
    *("*/*", "text/*"),
}
_OLD_OFFICE_TYPES = ("application/msword", "application/vnd.ms-", "application/x-ms")

_OFFICE_NAMES = tuple(f".{extension}" for extension in OFFICE_TYPES)
_OLD_OFFICE_NAMES = (".doc", ".ppt", ".xls")
_MARKDOWN_NAMES = (".md", ".markdown")
_TEXT_NAMES = (".txt", ".rst", ".csv", ".tsv")

_SNIFF_BYTES = 1024
_MARKDOWN_SNIFF_BYTES = 4096


def reader_for(media_type: str, body: bytes, url: str = "") -> Reader | None:
    """The first bytes of `body` decide, else the media type, and the name where both are vague."""
    if media_type in _OURS and not is_web(url):
        return _OURS[media_type]
    start, name = body[:_SNIFF_BYTES], url.partition("?")[0].lower()
    labelled = _BY_TYPE.get(media_type)
    if start.startswith((signatures.ZIP_MAGIC, signatures.OLE_MAGIC)):
        is_announced = labelled is read_office or name.endswith(_OFFICE_NAMES)
        return read_office if is_announced or _may_be_office(media_type, start, name) else None
    # A PDF may have anything before its header, but a text may quote one.
    find = (
        signatures.PDF_HEADER.search
        if labelled in (None, read_pdf)
        else signatures.PDF_HEADER.match
    )
    if find(start):
        return read_pdf
    if labelled in (read_pdf, read_office):  # a login page, or else a broken file
        return read_html if signatures.HTML_START.match(start) else labelled
    if is_xml(media_type) and b"http://www.w3.org/1999/xhtml" in start and b"<html" in start:
        return read_html
    if signatures.is_binary(start):
        return None
    if media_type == "text/plain":
        return _text_reader(body, name)
    if "/" not in media_type or media_type in _VAGUE:
        return _unlabelled_reader(media_type, body, name)
    return labelled


def _may_be_office(media_type: str, start: bytes, name: str) -> bool:
    if start.startswith(signatures.OLE_MAGIC):  # only its end tells whether it is encrypted or old
        return not (media_type.startswith(_OLD_OFFICE_TYPES) or name.endswith(_OLD_OFFICE_NAMES))
    return signatures.is_office_zip(start)


def _text_reader(body: bytes, name: str) -> Reader:
    if name.endswith(_MARKDOWN_NAMES) or signatures.is_markdown(body[:_MARKDOWN_SNIFF_BYTES]):
        return read_markdown
    return read_plain


def _unlabelled_reader(media_type: str, body: bytes, name: str) -> Reader | None:
    start = body[:_SNIFF_BYTES]
    html = signatures.HTML_START.match(start)
    if html and (html["root"] or not name.endswith(_MARKDOWN_NAMES)):  # a README may open with tags
        return read_html
    reader = _text_reader(body, name)
    is_text = media_type not in _VAGUE or name.endswith(_TEXT_NAMES) or signatures.is_prose(start)
    return reader if is_text or reader is read_markdown else None


def is_xml(media_type: str) -> bool:
    return media_type.endswith(("/xml", "+xml")) and not media_type.startswith("image/")


def is_worth_reading(media_type: str, start: bytes, url: str = "") -> bool:
    """Whether a body that starts like this may be a page, a document, a feed or a sitemap."""
    if reader_for(media_type, start, url) or is_xml(media_type):
        return True
    too_early_to_tell = not start.strip() or start.lstrip().startswith(b"<")
    return media_type in _VAGUE and too_early_to_tell
