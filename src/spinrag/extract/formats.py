"""Lists the document formats, and chooses the reader for a body."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import NamedTuple

from spinrag.extract import signatures
from spinrag.extract.html.reader import read_html
from spinrag.extract.listings.ftp_listing import read_ftp_listing
from spinrag.extract.listings.gopher_menu import read_menu
from spinrag.extract.text import read_plain
from spinrag.model.document import OFFICE_TYPES, ParseResult
from spinrag.model.schemes.ftp import LIST_TYPE, MLSD_TYPE
from spinrag.model.schemes.gopher import MENU_MEDIA_TYPE
from spinrag.model.url import is_web

EXTRACTOR_VERSION = 1
"""Raise it when HTML or office files give another Document. Stored ones are then read again."""

Reader = Callable[[bytes, str], ParseResult]
"""A reader takes a body and the charset that its header names. It may raise UnreadableError."""


@dataclass(frozen=True, slots=True)
class Isolated:
    """A reader that a crawl imports and calls only in a child process, which it can kill."""

    module: str
    """The full name of a module whose function `read` is a Reader."""

    def load(self) -> Reader:
        reader: Reader = import_module(self.module).read
        return reader

    def __call__(self, body: bytes, charset: str) -> ParseResult:
        return self.load()(body, charset)


class DocumentFormat(NamedTuple):
    """A kind of file that spinrag can read, with the media types that servers give it."""

    reader: Reader
    media_types: Sequence[str]


read_pdf = Isolated("spinrag.extract.documents.pdf")
read_office = Isolated("spinrag.extract.documents.office")
read_markdown = Isolated("spinrag.extract.documents.markdown")

FORMATS = {
    "html": DocumentFormat(read_html, ["text/html", "application/xhtml+xml"]),
    "txt": DocumentFormat(read_plain, ["text/plain"]),
    "csv": DocumentFormat(read_plain, ["text/csv"]),
    "tsv": DocumentFormat(read_plain, ["text/tab-separated-values"]),
    "rst": DocumentFormat(read_plain, ["text/x-rst", "text/prs.fallenstein.rst"]),
    "md": DocumentFormat(
        read_markdown, ["text/markdown", "text/x-markdown", "text/x-web-markdown"]
    ),
    "pdf": DocumentFormat(read_pdf, ["application/pdf"]),
    **{name: DocumentFormat(read_office, [type]) for name, type in OFFICE_TYPES.items()},
}
"""The formats by their file extension. A new format needs one line here and no other change."""

# `_sniff_reader` recognizes these by their content. Any other is chosen by media type or extension.
_SNIFFED_READERS = (read_html, read_plain, read_markdown, read_pdf, read_office)
# Only our own clients give these types, and they know what they asked for, so no body is sniffed.
_LISTING_READERS: dict[str, Reader] = {
    LIST_TYPE: read_ftp_listing,
    MLSD_TYPE: read_ftp_listing,
    MENU_MEDIA_TYPE: read_menu,
}
_VAGUE = frozenset(  # servers give these types when they do not know
    """application/octet-stream binary/octet-stream application/unknown unknown/unknown */* text/*
    application/download application/x-download application/force-download""".split()
)
_OLD_OFFICE_TYPES = ("application/msword", "application/vnd.ms-", "application/x-ms")

_OFFICE_NAMES = tuple(f".{extension}" for extension in OFFICE_TYPES)
_OLD_OFFICE_NAMES = (".doc", ".ppt", ".xls")
_MARKDOWN_NAMES = (".md", ".markdown")
_TEXT_NAMES = (".txt", ".rst", ".csv", ".tsv")

_SNIFF_BYTES = 1024
_MARKDOWN_SNIFF_BYTES = 4096


def reader_for(media_type: str, body: bytes, url: str = "") -> Reader | None:
    """Return the reader for a body, or None if it is in no format that spinrag can read."""
    if media_type in _LISTING_READERS and not is_web(url):
        return _LISTING_READERS[media_type]
    name = url.partition("?")[0].lower()
    labelled = next((f.reader for f in FORMATS.values() if media_type in f.media_types), None)
    named = FORMATS.get(name.rpartition(".")[2])
    announced = named.reader if named and labelled in (None, read_plain) else labelled
    if announced and announced not in _SNIFFED_READERS:
        return announced
    return _sniff_reader(labelled, media_type, body, name)


def _sniff_reader(
    labelled: Reader | None, media_type: str, body: bytes, name: str
) -> Reader | None:
    """Choose by the first bytes, else by the media type, and by the name if both are vague."""
    start = body[:_SNIFF_BYTES]
    if start.startswith((signatures.ZIP_MAGIC, signatures.OLE_MAGIC)):
        is_announced = labelled is read_office or name.endswith(_OFFICE_NAMES)
        return read_office if is_announced or _may_be_office(media_type, start, name) else None
    # A PDF may have anything before its header, but a text may quote one.
    pdf_header = signatures.PDF_HEADER
    if pdf_header.search(start) if labelled in (None, read_pdf) else pdf_header.match(start):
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
    """Return whether a body that starts so may be a page, a document, a feed or a sitemap."""
    if reader_for(media_type, start, url) or is_xml(media_type):
        return True
    too_early_to_tell = not start.strip() or start.lstrip().startswith(b"<")
    return media_type in _VAGUE and too_early_to_tell
