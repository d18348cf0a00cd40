"""Reads a PDF with PDFium. Each page is a section, so that a search hit can link to it."""

import ctypes
import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import islice

from pypdfium2 import PdfDocument, PdfiumError, PdfPage, PdfTextPage, raw

from spinrag.extract.documents.builder import MAX_LINKS, MAX_SECTIONS, DocumentBuilder, Properties
from spinrag.extract.documents.reflow import BREAK, PrintedLine, Reflow
from spinrag.extract.text import MAX_TEXT_CHARACTERS
from spinrag.model.document import ParseResult, UnreadableError
from spinrag.model.text import count, one_line
from spinrag.model.verdict import Reason

_LINE = re.compile(rf"[^\s{BREAK}][^\r\n{BREAK}]*{BREAK}?")
_LAST_HYPHEN = re.compile(r"(?<=[^\W\d])[-\u2010\xad]$")  # those that PDFium did not mark
_LIGATURE = re.compile(r"[\ufb00-\ufb06]")


def read(body: bytes, charset: str) -> ParseResult:
    with closing(_open(body)) as pdf:
        builder = DocumentBuilder()
        pages, bookmarks = _read_pages(pdf, builder), _bookmarks(pdf)
        reflow = Reflow(pages)
        for index, lines in enumerate(pages):
            builder.start_page(f"page={index + 1}")
            for paragraph in reflow.paragraphs(lines, bookmarks[index]):
                builder.add(paragraph.text, paragraph.level)
        return builder.finish("pdf", _properties(pdf))


def _open(body: bytes) -> PdfDocument:
    """Open a PDF. One that has only an owner's password opens without it."""
    try:
        return PdfDocument(body)
    except PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise UnreadableError("a PDF with a password", Reason.ENCRYPTED) from None
        raise UnreadableError("it is not a PDF, or is cut short", Reason.BROKEN) from None


def _read_pages(pdf: PdfDocument, builder: DocumentBuilder) -> list[list[PrintedLine]]:
    """Return the lines of each page, and give links and remarks to `builder`."""
    pages: list[list[PrintedLine]] = []
    room, damaged = MAX_TEXT_CHARACTERS, 0
    for index in range(len(pdf)):
        if room < 0:
            builder.remark = f"only the first {count(index, 'page')} are kept"
            break
        try:
            with closing(pdf[index]) as page, closing(page.get_textpage()) as text:
                lines = list(_lines(text))
                for href, words in islice(_links(pdf, page, text), MAX_LINKS):
                    builder.add_link(href, words)
        except PdfiumError:
            lines, damaged = [], damaged + 1
            builder.remark = f"{count(damaged, 'page')} could not be read"
        pages.append(lines)
        room -= sum(len(line.text) for line in lines)
    if not any(pages):
        if damaged:
            raise UnreadableError(builder.remark, Reason.BROKEN)
        builder.remark = "its pages hold only pictures, as those of a scan do"
    return pages


def _lines(page: PdfTextPage) -> Iterator[PrintedLine]:
    for found in _LINE.finditer(page.get_text_range().replace("\x02", BREAK)):
        text = _LIGATURE.sub(lambda letters: unicodedata.normalize("NFKC", letters[0]), found[0])
        yield PrintedLine(_LAST_HYPHEN.sub(BREAK, text.rstrip()), _font_size(page, found.start()))


def _font_size(page: PdfTextPage, position: int) -> float:
    """Return the size as it is shown. Some programs set all text in one point, and scale it."""
    index, matrix = raw.FPDFText_GetCharIndexFromTextIndex(page, position), raw.FS_MATRIX()
    raw.FPDFText_GetMatrix(page, index, matrix)
    return float(raw.FPDFText_GetFontSize(page, index)) * math.hypot(matrix.c, matrix.d)


def _links(pdf: PdfDocument, page: PdfPage, text: PdfTextPage) -> Iterator[tuple[str, str]]:
    position, link, box = ctypes.c_int(), raw.FPDF_LINK(), raw.FS_RECTF()
    while raw.FPDFLink_Enumerate(page, position, ctypes.byref(link)):
        action = raw.FPDFLink_GetAction(link)
        if action and (size := raw.FPDFAction_GetURIPath(pdf, action, None, 0)):
            href = ctypes.create_string_buffer(size)
            raw.FPDFAction_GetURIPath(pdf, action, href, size)
            raw.FPDFLink_GetAnnotRect(link, box)
            bottom, top = sorted((box.bottom, box.top))
            words = text.get_text_bounded(box.left, bottom, box.right, top)
            yield href.value.decode(errors="replace"), words


def _bookmarks(pdf: PdfDocument) -> defaultdict[int, list[PrintedLine]]:
    """Return the entries of the outline, by the index of their page."""
    by_page = defaultdict(list)
    for bookmark in islice(pdf.get_toc(), MAX_SECTIONS):
        destination = bookmark.get_dest()
        title = one_line(_read_string(raw.FPDFBookmark_GetTitle, bookmark))
        if destination and title:
            by_page[destination.get_index()].append(PrintedLine(title, level=bookmark.level + 1))
    return by_page


def _properties(pdf: PdfDocument) -> Properties:
    def field(name: bytes) -> str:
        return _read_string(raw.FPDF_GetMetaText, pdf, name)

    return Properties(
        title=field(b"Title"),
        author=field(b"Author"),
        description=field(b"Subject"),
        keywords=field(b"Keywords"),
        modified=field(b"ModDate"),
        created=field(b"CreationDate"),
    )


def _read_string(getter: Callable[..., int], *arguments: object) -> str:
    """Call a getter of PDFium. Those of pypdfium2 raise at half a surrogate pair."""
    size = getter(*arguments, None, 0)
    buffer = ctypes.create_string_buffer(size)
    getter(*arguments, buffer, size)
    return buffer.raw[:-2].decode("utf-16-le", "ignore")
