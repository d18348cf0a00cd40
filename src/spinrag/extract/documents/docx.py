"""Reads the visible text of a Word document: its body, then its notes, headers and footers."""

import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from spinrag.extract.documents.builder import DocumentBuilder
from spinrag.extract.documents.package import (
    MAX_INHERITANCE,
    Package,
    Relationships,
    is_true,
    outermost,
    text_of,
)

_HEADING = re.compile(r"heading ?([1-9])")  # files name built-in styles in English, everywhere
_SPAN = re.compile(r"[0-9]{1,2}")  # Word allows 63 columns
_HYPERLINK_FIELD = re.compile(r'HYPERLINK\s+"([^"]+)"')
_HIDDEN_VML = re.compile(r"visibility: *hidden")
_NOTES = ("footnote", "endnote")


def write(package: Package, main: str, builder: DocumentBuilder) -> None:
    related = package.relationships(main)
    styles = _Styles(package, related.target("styles", "word/styles.xml"))
    hidden = _HiddenContent(styles)
    for part in (main, *related.targets("footnotes", "endnotes", "header", "footer")):
        links = package.relationships(part)
        for block in hidden.visible_blocks(package.elements(part, "p", "tr", *_NOTES)):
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
        self._by_id: dict[str | None, Element] = {}
        self._default_ids: dict[str, str] = {}  # by the type of the style
        self._hides_by_default = False
        for style in package.elements(part, "style", "rPrDefault"):
            if style.tag == "rPrDefault":
                self._hides_by_default = bool(_vanish_of(style))
                continue
            self._by_id[style.get("styleId")] = style
            if is_true(style, "default"):
                self._default_ids[style.get("type", "")] = style.get("styleId", "")
        self._hiding_ids = set(filter(self._sets_vanish, self._by_id))

    def _sets_vanish(self, id: str | None) -> bool:
        for _ in range(MAX_INHERITANCE):
            if (style := self._by_id.get(id)) is None:
                break
            if (vanish := _vanish_of(style)) is not None:
                return vanish
            id = _property_value(style, "basedOn")
        return False

    def hides(self, run: Element, paragraph_style: str) -> bool:
        """Return whether a run is hidden text. Each style toggles that (ECMA-376, 1, 17.7.3)."""
        if (vanish := _vanish_of(run)) is not None:
            return vanish
        if self._hides_by_default or not self._hiding_ids:
            return self._hides_by_default
        paragraph = paragraph_style or self._default_ids.get("paragraph", "")
        character = _property_value(run, "rPr/rStyle") or self._default_ids.get("character", "")
        return (paragraph in self._hiding_ids) != (character in self._hiding_ids)

    def name_of(self, id: str) -> str:
        style = self._by_id.get(id)
        return (id if style is None else _property_value(style, "name")).lower()

    def level_of(self, paragraph: Element) -> int:
        """Return the heading level that a paragraph or its style sets. Body text has 0."""
        holder, id = paragraph, _property_value(paragraph, "pPr/pStyle")
        for _ in range(MAX_INHERITANCE):
            if (outline := _property_value(holder, "pPr/outlineLvl")).isdecimal():
                return int(outline) + 1 if len(outline) == 1 and int(outline) < 9 else 0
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


class _HiddenContent:
    """Removes hidden text, hidden shapes and tracked deletions, and the notes that they cite."""

    def __init__(self, styles: _Styles) -> None:
        self._styles = styles
        self._hidden_notes: set[tuple[str, str | None]] = set()  # by tag and id

    def visible_blocks(self, elements: Iterator[Element]) -> Iterator[Element]:
        """Yield what is left of paragraphs and rows. The body must be read before the notes."""
        for element in elements:
            if (element.tag, element.get("id")) not in self._hidden_notes:
                if self._prune(element, paragraph_style=""):
                    yield from outermost(element, "p", "tr")

    def _prune(self, element: Element, paragraph_style: str) -> bool:
        """Remove what is hidden within an element. Return False if all of it is to be removed."""
        if self._is_hidden(element, paragraph_style):
            for note in _NOTES:
                references = element.iter(f"{note}Reference")
                self._hidden_notes.update((note, cited.get("id")) for cited in references)
            return False
        if not len(element) or element.tag in ("pPr", "rPr"):
            return True
        if element.tag == "p":
            paragraph_style = _property_value(element, "pPr/pStyle")
        element[:] = [child for child in element if self._prune(child, paragraph_style)]
        return len(element) > 0 or element.tag not in ("hyperlink", "fldSimple")

    def _is_hidden(self, element: Element, paragraph_style: str) -> bool:
        match element.tag:
            case "r":
                return self._styles.hides(element, paragraph_style)
            case "del" | "moveFrom":
                return True
            case "tr":
                return element.find("trPr/del") is not None
            case "tc":
                return element.find("tcPr/cellDel") is not None
            case "anchor" | "inline" | "wsp" | "grpSp":
                names = ("docPr", "cNvPr")
                return any(child.tag in names and is_true(child, "hidden") for child in element)
            case "shape" | "rect" | "roundrect" | "oval" | "group":
                return bool(_HIDDEN_VML.search(element.get("style", "")))
        return False


def _vanish_of(holder: Element) -> bool | None:
    """Return whether a run or a style turns hidden text on or off, or None if it does neither."""
    for properties in holder.findall("rPr"):  # a run of an equation has two
        if (vanish := properties.find("vanish")) is not None:
            return vanish.get("val") not in ("0", "false", "off")
    return None


def _property_value(element: Element, path: str) -> str:
    setting = element.find(path)
    return "" if setting is None else setting.get("val", "")
