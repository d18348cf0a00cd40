"""Reads the text of a workbook: the name of each visible sheet, and then its rows."""

import re
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import product, repeat
from string import ascii_uppercase, digits
from xml.etree.ElementTree import Element

from spinrag.extract.documents.builder import DocumentBuilder
from spinrag.extract.documents.package import Package, text_of

SHEETS = "xl/worksheets/sheet"

_COLUMNS = {  # A to BZ, which is past the widest table
    "".join(name): n for n, name in enumerate(product(("", "A", "B"), ascii_uppercase))
}
_BUILT_IN_DATE_FORMATS = ("14", "15", "16", "17", "22")  # ECMA-376, part 1, 18.8.30
_LITERAL = re.compile(r'"[^"]*"|\[[^\]]*\]|\\.')
_ESCAPE = re.compile(r"_x00([01][0-9A-F])_")  # of a control character


def write(package: Package, main: str, builder: DocumentBuilder) -> None:
    cells = _CellReader(package, main)
    for name, part in _visible_sheets(package, main):
        builder.add(name, level=1)
        for row in package.elements(part, "row"):
            if builder.is_full:
                return
            builder.add_row(cells.of_row(row))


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
    """Reads the cells of one workbook, with its shared strings and date styles."""

    def __init__(self, package: Package, main: str) -> None:
        related = package.relationships(main)
        strings = related.target("sharedStrings", "xl/sharedStrings.xml")
        self._strings = [text_of(string) for string in package.elements(strings, "si")]
        self._date_styles = _date_styles(package, related.target("styles", "xl/styles.xml"))
        is_1904 = any(
            e.get("date1904") in ("1", "true") for e in package.elements(main, "workbookPr")
        )
        self._epoch = datetime(1904, 1, 1) if is_1904 else datetime(1899, 12, 30)

    def of_row(self, row: Element) -> list[str]:
        """Return the text in each column, including the empty cells that a file omits."""
        texts: list[str] = []
        for cell in row:
            column = _COLUMNS.get(cell.get("r", "").rstrip(digits), 0)
            texts += [*[""] * (column - len(texts)), _ESCAPE.sub(" ", self._text_of(cell))]
        return texts

    def _text_of(self, cell: Element) -> str:
        value = cell.findtext("v", "")
        with suppress(ValueError, IndexError, OverflowError):
            match cell.get("t", "n"):
                case "s":
                    return self._strings[int(value)]
                case "inlineStr":
                    return text_of(cell)
                case "b":
                    return "TRUE" if int(value) else "FALSE"
                case "n" if cell.get("s") in self._date_styles:
                    return (self._epoch + timedelta(float(value))).date().isoformat()
                case "n" if "." in value:
                    return f"{float(value):.15g}"  # 0.1 is stored as 0.10000000000000001
        return value


def _date_styles(package: Package, part: str) -> set[str]:
    """Return the numbers of the cell styles that show a number as a date."""
    formats = set(_BUILT_IN_DATE_FORMATS)
    styles: list[Element] = []
    for element in package.elements(part, "numFmt", "cellXfs"):
        if element.tag == "cellXfs":
            styles = list(element)
        elif re.search("[dy]", _LITERAL.sub("", element.get("formatCode", "")), re.IGNORECASE):
            formats.add(element.get("numFmtId", ""))
    return {str(number) for number, style in enumerate(styles) if style.get("numFmtId") in formats}
