"""The text of an OpenDocument text file. A footnote follows its paragraph."""

from xml.etree.ElementTree import Element

from spinrag.extract.documents.builder import DocumentBuilder
from spinrag.extract.documents.package import Package

_CHARACTERS = {"s": " ", "tab": " ", "line-break": "\n"}
_UNREAD = ("tracked-changes", "annotation", "note", "binary-data", "title", "desc")


def write(package: Package, main: str, draft: DocumentBuilder) -> None:
    for block in package.elements(main, "h", "p", "table-row", "tracked-changes"):
        if draft.is_full:
            return
        if block.tag == "table-row":
            draft.add_row([text for cell in block for text in _columns(cell)])
        elif block.tag == "h":
            level = block.get("outline-level", "")
            draft.add(_text_of(block), int(level) if level.isdecimal() else 1)
        elif block.get("style-name") == "Title":
            draft.title = draft.title or _text_of(block).strip()
            draft.add(_text_of(block), level=1)
        else:
            draft.add(_text_of(block))
        for note in block.iter("note-body"):
            draft.add(_text_of(note))
        for link in block.iter("a"):
            # Its hrefs are relative to the file as if that were a folder.
            draft.link(link.get("href", "").removeprefix("../"), _text_of(link))


def _columns(cell: Element) -> list[str]:
    """One cell stands for several that are alike. Its text is kept once."""
    repeats = cell.get("number-columns-repeated", "")
    further = int(repeats) - 1 if repeats.isdecimal() and len(repeats) <= 2 else 0
    return [_text_of(cell), *[""] * further]


def _text_of(element: Element) -> str:
    if element.tag in _UNREAD:
        return ""
    text = _CHARACTERS.get(element.tag) or _spaced(element.text)
    text += "".join(_text_of(child) + _spaced(child.tail) for child in element)
    return f"\n{text}\n" if element.tag in ("p", "h") else text


def _spaced(text: str | None) -> str:
    return (text or "").replace("\n", " ")
