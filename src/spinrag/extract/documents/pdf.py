"""Reading a PDF, with PDFium. Each page is a section, so that a hit can link to it."""

import ctypes
import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import islice

from pypdfium2 import PdfDocument, PdfiumError, PdfPage, PdfTextPage, raw

from spinrag.extract.documents.builder import MAX_LINKS, MAX_SECTIONS, DocumentBuilder
from spinrag.extract.documents.properties import Properties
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
        draft = DocumentBuilder()
        pages, bookmarks = _pages(pdf, draft), _bookmarks(pdf)
        reflow = Reflow(pages)
        for index, lines in enumerate(pages):
            draft.turn_page(f"page={index + 1}")
            for paragraph in reflow.paragraphs(lines, bookmarks[index]):
                draft.add(paragraph.text, paragraph.level)
        return draft.finish("pdf", _properties(pdf))


def _open(body: bytes) -> PdfDocument:
    """A file that has only an owner's password opens without one."""
    try:
        return PdfDocument(body)
    except PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise UnreadableError("a PDF with a password", Reason.ENCRYPTED) from None
        raise UnreadableError("it is no PDF, or is cut short", Reason.BROKEN) from None


def _pages(pdf: PdfDocument, draft: DocumentBuilder) -> list[list[PrintedLine]]:
    """The lines of each page. Links and remarks go to `draft`."""
    pages: list[list[PrintedLine]] = []
    room, damaged = MAX_TEXT_CHARACTERS, 0
    for index in range(len(pdf)):
        if room < 0:
            draft.remark = f"only the first {count(index, 'page')} are kept"
            break
        try:
            with closing(pdf[index]) as page, closing(page.get_textpage()) as text:
                lines = list(_lines(text))
                for href, words in islice(_links(pdf, page, text), MAX_LINKS):
                    draft.link(href, words)
        except PdfiumError:
            lines, damaged = [], damaged + 1
            draft.remark = f"{count(damaged, 'page')} could not be read"
        pages.append(lines)
        room -= sum(len(line.text) for line in lines)
    if not any(pages):
        if damaged:
            raise UnreadableError(draft.remark, Reason.BROKEN)
        draft.remark = "its pages hold only pictures, as those of a scan do"
    return pages


def _lines(page: PdfTextPage) -> Iterator[PrintedLine]:
    for found in _LINE.finditer(page.get_text_range().replace("\x02", BREAK)):
        text = _LIGATURE.sub(lambda letters: unicodedata.normalize("NFKC", letters[0]), found[0])
        yield PrintedLine(_LAST_HYPHEN.sub(BREAK, text.rstrip()), _type_size(page, found.start()))


def _type_size(page: PdfTextPage, position: int) -> float:
    """Some programs set all type in one point, and scale it."""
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
    """The outline, by the index of the page."""
    by_page = defaultdict(list)
    for bookmark in islice(pdf.get_toc(), MAX_SECTIONS):
        destination = bookmark.get_dest()
        title = one_line(_string(raw.FPDFBookmark_GetTitle, bookmark))
        if destination and title:
            by_page[destination.get_index()].append(PrintedLine(title, level=bookmark.level + 1))
    return by_page


def _properties(pdf: PdfDocument) -> Properties:
    def field(name: bytes) -> str:
        return _string(raw.FPDF_GetMetaText, pdf, name)

    return Properties(
        title=field(b"Title"),
        author=field(b"Author"),
        description=field(b"Subject"),
        keywords=field(b"Keywords"),
        modified=field(b"ModDate"),
        created=field(b"CreationDate"),
    )


def _string(getter: Callable[..., int], *arguments: object) -> str:
    """pypdfium2's own getters raise at half a surrogate pair, which would cost the whole file."""
    size = getter(*arguments, None, 0)
    buffer = ctypes.create_string_buffer(size)
    getter(*arguments, buffer, size)
    return buffer.raw[:-2].decode("utf-16-le", "ignore")
