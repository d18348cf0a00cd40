"""Reads the visible text of an OpenDocument text file. A footnote follows its paragraph."""

import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from spinrag.extract.documents.builder import DocumentBuilder
from spinrag.extract.documents.package import MAX_INHERITANCE, Package, is_true, outermost

_CHARACTERS = {"s": " ", "tab": " ", "line-break": "\n"}
_SKIPPED_TAGS = ("note", "binary-data", "title", "desc")
_BLOCKS = ("h", "p", "table-row")
_STYLE_FAMILIES = {"h": "paragraph", "p": "paragraph", "span": "text", "a": "text"}
_ALWAYS_TRUE = re.compile(r"(?:\w+:)? *(?:true(?:\(\))?|1|1 *==? *1|none)? *", re.IGNORECASE)


def write(package: Package, main: str, builder: DocumentBuilder) -> None:
    for block in _visible_blocks(package, main):
        if builder.is_full:
            return
        if block.tag == "table-row":
            builder.add_row([text for cell in block for text in _columns(cell)])
        elif block.tag == "h":
            level = block.get("outline-level", "")
            builder.add(_text_of(block), int(level) if level.isdecimal() and len(level) <= 2 else 1)
        elif block.get("style-name") == "Title":
            builder.title = builder.title or _text_of(block).strip()
            builder.add(_text_of(block), level=1)
        else:
            builder.add(_text_of(block))
        for note in block.iter("note-body"):
            builder.add(_text_of(note))
        for link in block.iter("a"):
            # Its hrefs are relative to the file as if that were a folder.
            builder.add_link(link.get("href", "").removeprefix("../"), _text_of(link))


def _visible_blocks(package: Package, main: str) -> Iterator[Element]:
    """Yield the headings, paragraphs and rows, without what is hidden or deleted."""
    styles = _Styles()
    for style in package.elements("styles.xml", "style"):
        styles.add(style)
    # The styles of the main part come before its body.
    for element in package.elements(main, "style", "section", "tracked-changes", *_BLOCKS):
        if element.tag == "style":
            styles.add(element)
        else:
            _erase_hidden(element, styles, is_in_hidden_text=False)
            yield from outermost(element, *_BLOCKS)


class _Styles:
    """Knows which paragraph and character styles hide their text."""

    def __init__(self) -> None:
        self._by_family_and_name: dict[tuple[str, str], Element] = {}

    def add(self, style: Element) -> None:
        self._by_family_and_name[style.get("family", ""), style.get("name", "")] = style

    def hides(self, element: Element, inherited: bool) -> bool:
        """Return whether the style of an element hides its text, or `inherited` if it is silent."""
        family, name = _STYLE_FAMILIES[element.tag], element.get("style-name", "")
        for _ in range(MAX_INHERITANCE):
            if (style := self._by_family_and_name.get((family, name))) is None:
                break
            properties = style.find("text-properties")
            if properties is not None and "display" in properties.attrib:
                return _is_display_off(properties)
            name = style.get("parent-style-name", "")
        return inherited


def _erase_hidden(element: Element, styles: _Styles, is_in_hidden_text: bool) -> None:
    """Empty what is hidden. Within hidden text, only a span with its own style can be visible."""
    has_style = element.tag in _STYLE_FAMILIES
    if _is_hidden(element) or (is_in_hidden_text and not has_style):
        _erase(element)
        return
    is_hidden_text = has_style and styles.hides(element, is_in_hidden_text)
    for child in element:
        _erase_hidden(child, styles, is_hidden_text)
        if is_hidden_text:
            child.tail = None
    if is_hidden_text:
        element.text = None
        if not any(element.itertext()):
            _erase(element)


def _erase(element: Element) -> None:
    """Make an empty span of an element, which keeps the text that follows it."""
    tail = element.tail
    element.clear()
    element.tag, element.tail = "span", tail


def _is_hidden(element: Element) -> bool:
    match element.tag:
        case "tracked-changes" | "annotation":
            return True
        case "hidden-text":
            return _meets_condition(element)
        case "p" | "h":
            return _has_hiding_field(element)
        case "table-row":
            return element.get("visibility") in ("collapse", "filter")
    return _is_display_off(element)


def _has_hiding_field(parent: Element) -> bool:
    """Return whether a field hides this paragraph. One in a note or a frame hides another."""
    return any(
        _meets_condition(child)
        if child.tag == "hidden-paragraph"
        else child.tag in ("span", "a") and _has_hiding_field(child)
        for child in parent
    )


def _is_display_off(element: Element) -> bool:
    display = element.get("display")
    return display == "none" or (display == "condition" and _meets_condition(element))


def _meets_condition(element: Element) -> bool:
    """Return the stored result of the condition to hide. Without one, only a constant is known."""
    if "is-hidden" in element.attrib:
        return is_true(element, "is-hidden")
    return bool(_ALWAYS_TRUE.fullmatch(element.get("condition", "")[:100]))


def _columns(cell: Element) -> list[str]:
    """Return a text for each column that a repeated cell stands for. Only the first is filled."""
    repeats = cell.get("number-columns-repeated", "")
    further = int(repeats) - 1 if repeats.isdecimal() and len(repeats) <= 2 else 0
    return [_text_of(cell), *[""] * further]


def _text_of(element: Element) -> str:
    if element.tag in _SKIPPED_TAGS:
        return ""
    text = _CHARACTERS.get(element.tag) or _unwrap_lines(element.text)
    text += "".join(_text_of(child) + _unwrap_lines(child.tail) for child in element)
    return f"\n{text}\n" if element.tag in ("p", "h") else text


def _unwrap_lines(text: str | None) -> str:
    return (text or "").replace("\n", " ")
