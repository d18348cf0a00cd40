"""The text of a paragraph or a cell, which DOCX, PPTX and XLSX all write as runs."""

from xml.etree.ElementTree import Element

_CHARACTERS = {"tab": " ", "ptab": " ", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
# Formatting, tracked removals, pronunciation guides, and copies for older programs.
_UNREAD = frozenset(("pPr", "rPr", "del", "moveFrom", "rt", "rPh", "Fallback"))


def text_of(element: Element) -> str:
    if element.tag == "t":
        return element.text or ""
    if element.tag in _UNREAD:
        return ""
    text = _CHARACTERS.get(element.tag) or "".join(map(text_of, element))
    return f"\n{text}\n" if element.tag == "p" else text
