"""Reads the text of a workbook: the name of each visible sheet, and then its visible rows."""

import re
from contextlib import suppress
from datetime import datetime, time, timedelta
from functools import cache, lru_cache
from itertools import repeat
from string import digits
from xml.etree.ElementTree import Element

from spinrag.extract.documents.builder import DocumentBuilder
from spinrag.extract.documents.number_formats import (
    BUILT_IN_FORMATS,
    EPOCH_1900,
    EPOCH_1904,
    NumberFormat,
)
from spinrag.extract.documents.package import Package, is_true, text_of

SHEETS = "xl/worksheets/sheet"
SHEET_COLUMNS = 16_384  # A to XFD
PADDED_COLUMNS = 78  # A to BZ, which is past the widest table
CACHED_FORMATS = 1024  # Excel allows a workbook about 250

_COLUMN_NAME = re.compile(r"[A-Z]{1,3}")
_ZERO = re.compile(r"0(?:\.0*)?")
_ESCAPE = re.compile(r"_x00([01][0-9A-F])_")  # of a control character


def write(package: Package, main: str, builder: DocumentBuilder) -> None:
    cells = _CellReader(package, main)
    for name, part in _visible_sheets(package, main):
        builder.add(name, level=1)
        hidden_columns = bytearray(SHEET_COLUMNS)  # it has a 1 for each
        for element in package.elements(part, "col", "row"):  # the columns come first
            if builder.is_full:
                return
            if element.tag == "col":
                if _is_hidden(element, "width", "customWidth"):
                    _hide_columns(element, hidden_columns)
            elif not _is_hidden(element, "ht", "customHeight"):
                builder.add_row(cells.of_row(element, hidden_columns))


def _is_hidden(line: Element, size: str, is_size_set: str) -> bool:
    """Return whether a row or a column is hidden, be it by hand, by a filter or by an outline."""
    has_no_size = is_true(line, is_size_set) and bool(_ZERO.fullmatch(line.get(size, "")))
    return has_no_size or is_true(line, "hidden")


def _hide_columns(columns: Element, hidden: bytearray) -> None:
    with suppress(ValueError):
        first = int(columns.get("min", ""))
        start, end = max(first - 1, 0), min(int(columns.get("max", first)), SHEET_COLUMNS)
        if start < end:
            hidden[start:end] = b"\1" * (end - start)


@cache
def _column_number(name: str) -> int:
    """Return the number of a column, where A is 0."""
    return sum((ord(letter) - 64) * 26**place for place, letter in enumerate(name[::-1])) - 1


def _visible_sheets(package: Package, main: str) -> list[tuple[str, str]]:
    """Return the name and the part of each visible sheet."""
    related, sheets = package.relationships(main), list(package.elements(main, "sheet"))
    parts = [related.target_of(sheet, "worksheet") for sheet in sheets]
    if not any(parts):
        parts = package.numbered(SHEETS)
    return [
        (sheet.get("name", ""), part)
        for sheet, part in zip(sheets or repeat(Element("sheet")), parts, strict=False)
        if sheet.get("state", "visible") == "visible"
    ]


class _CellReader:
    """Reads the cells of one workbook, with its shared strings and number formats."""

    def __init__(self, package: Package, main: str) -> None:
        related = package.relationships(main)
        strings = related.target("sharedStrings", "xl/sharedStrings.xml")
        self._strings = [text_of(string) for string in package.elements(strings, "si")]
        self._codes = _format_codes(package, related.target("styles", "xl/styles.xml"))
        is_1904 = any(is_true(e, "date1904") for e in package.elements(main, "workbookPr"))
        self._epoch = EPOCH_1904 if is_1904 else EPOCH_1900
        self._parse_format = lru_cache(CACHED_FORMATS)(NumberFormat)

    def of_row(self, row: Element, hidden_columns: bytearray) -> list[str]:
        """Return the text in each visible column, including the empty cells that a file omits."""
        texts: list[str] = []
        column = -1
        for cell in row:
            name = cell.get("r", "").rstrip(digits)
            column = _column_number(name) if _COLUMN_NAME.fullmatch(name) else column + 1
            if column < SHEET_COLUMNS and hidden_columns[column]:
                continue
            if column < PADDED_COLUMNS:
                texts += [""] * (hidden_columns.count(0, 0, column) - len(texts))
            texts.append(_ESCAPE.sub(" ", self._text_of(cell)))
        return texts

    def _text_of(self, cell: Element) -> str:
        value = cell.findtext("v", "")
        number_format = self._parse_format(self._codes.get(cell.get("s", "0"), ""), self._epoch)
        with suppress(ValueError, IndexError):
            match cell.get("t", "n"):
                case "s":
                    return number_format.format_text(self._strings[int(value)])
                case "inlineStr":
                    return number_format.format_text(text_of(cell))
                case "str":
                    return number_format.format_text(value)
                case "b":
                    return number_format.format_text("TRUE" if int(value) else "FALSE")
                case "d" if number_format.shows_dates:
                    return number_format.format_number(str(self._days_of(value)))
                case "n":
                    return number_format.format_number(value)
        return value

    def _days_of(self, iso: str) -> float:
        """Return the serial number of a date or a time that is stored in ISO 8601."""
        is_time = ":" in iso[:4]
        if is_time:
            moment = datetime.combine(self._epoch, time.fromisoformat(iso))
        else:
            moment = datetime.fromisoformat(iso)
        days = (moment.replace(tzinfo=None) - datetime.combine(self._epoch, time())) / timedelta(1)
        is_before_march_1900 = self._epoch == EPOCH_1900 and 2 <= days < 61
        return days - is_before_march_1900  # Excel counts a 29 February 1900


def _format_codes(package: Package, part: str) -> dict[str, str]:
    """Return the code of the number format of each cell style, by the number of the style."""
    codes = dict(BUILT_IN_FORMATS)
    styles: list[Element] = []
    # A numFmt outside numFmts belongs to conditional formatting, and may reuse an id.
    for element in package.elements(part, "numFmts", "cellXfs"):
        if element.tag == "cellXfs":
            styles = list(element)
        else:
            codes |= {entry.get("numFmtId", "0"): entry.get("formatCode", "") for entry in element}
    return {str(n): codes.get(style.get("numFmtId", "0"), "") for n, style in enumerate(styles)}
