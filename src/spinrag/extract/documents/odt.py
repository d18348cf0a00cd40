"""Reads the text of an OpenDocument text file. A footnote follows its paragraph."""

from xml.etree.ElementTree import Element

from spinrag.extract.documents.builder import DocumentBuilder
from spinrag.extract.documents.package import Package

_CHARACTERS = {"s": " ", "tab": " ", "line-break": "\n"}
_SKIPPED_TAGS = ("tracked-changes", "annotation", "note", "binary-data", "title", "desc")


def write(package: Package, main: str, builder: DocumentBuilder) -> None:
    for block in package.elements(main, "h", "p", "table-row", "tracked-changes"):
        if builder.is_full:
            return
        if block.tag == "table-row":
            builder.add_row([text for cell in block for text in _columns(cell)])
        elif block.tag == "h":
            level = block.get("outline-level", "")
            builder.add(_text_of(block), int(level) if level.isdecimal() else 1)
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
