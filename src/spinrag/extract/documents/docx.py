"""Reads the text of a Word document: its body, then its notes, headers and footers."""

import re
from xml.etree.ElementTree import Element

from spinrag.extract.documents.builder import DocumentBuilder
from spinrag.extract.documents.package import Package, Relationships, text_of

MAX_INHERITANCE = 10  # styles may be based on each other in a circle

_HEADING = re.compile(r"heading ?([1-9])")  # files name built-in styles in English, everywhere
_SPAN = re.compile(r"[0-9]{1,2}")  # Word allows 63 columns
_HYPERLINK_FIELD = re.compile(r'HYPERLINK\s+"([^"]+)"')


def write(package: Package, main: str, builder: DocumentBuilder) -> None:
    related = package.relationships(main)
    styles = _Styles(package, related.target("styles", "word/styles.xml"))
    for part in (main, *related.targets("footnotes", "endnotes", "header", "footer")):
        links = package.relationships(part)
        for block in package.elements(part, "p", "tr"):
            if builder.is_full:
                return
            if block.tag == "tr":
                builder.add_row(_cells(block))
            else:
                text, style = text_of(block), _property_value(block, "pPr/pStyle")
                if styles.name_of(style) == "title":
                    builder.title = builder.title or text.strip()
                builder.add(text, styles.level_of(block) if part == main else 0)
            _write_links(block, links, builder)


def _cells(row: Element) -> list[str]:
    """Return the cells of a row. A merged cell is followed by an empty one for each column more."""
    cells = []
    for cell in row:
        if cell.find(".//p") is not None:
            span = _property_value(cell, "tcPr/gridSpan")
            cells += [text_of(cell), *[""] * (int(span) - 1 if _SPAN.fullmatch(span) else 0)]
    return cells


def _write_links(block: Element, links: Relationships, builder: DocumentBuilder) -> None:
    for link in block.iter("hyperlink"):
        builder.add_link(links.target_of(link, "hyperlink"), text_of(link))
    fields = [code.text or "" for code in block.iter("instrText")]
    fields += [field.get("instr", "") for field in block.iter("fldSimple")]
    for href in _HYPERLINK_FIELD.findall("".join(fields)):
        builder.add_link(href, "")


class _Styles:
    def __init__(self, package: Package, part: str) -> None:
        self._by_id = {style.get("styleId"): style for style in package.elements(part, "style")}

    def name_of(self, id: str) -> str:
        style = self._by_id.get(id)
        return (id if style is None else _property_value(style, "name")).lower()

    def level_of(self, paragraph: Element) -> int:
        """Return the heading level that a paragraph or its style sets. Body text has 0."""
        holder, id = paragraph, _property_value(paragraph, "pPr/pStyle")
        for _ in range(MAX_INHERITANCE):
            if (outline := _property_value(holder, "pPr/outlineLvl")).isdecimal():
                return int(outline) + 1 if int(outline) < 9 else 0
            name = self.name_of(id)
            if heading := _HEADING.fullmatch(name):
                return int(heading[1])
            if name == "title":
                return 1
            if id not in self._by_id:
                break
            holder = self._by_id[id]
            id = _property_value(holder, "basedOn")
        return 0


def _property_value(element: Element, path: str) -> str:
    setting = element.find(path)
    return "" if setting is None else setting.get("val", "")
