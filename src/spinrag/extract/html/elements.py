"""Small questions about elements, and small changes to them, that the readers of a page share."""

from collections.abc import Iterable

from turbohtml import Element, Node, Text

from spinrag.extract.html.visible_text import BLOCKS

_BLOCKS = frozenset(BLOCKS)


def select(root: Node, *selectors: str) -> list[Element]:
    """Return the elements that match any of the selectors, which may be empty."""
    joined = ", ".join(filter(None, selectors))
    return root.select(joined) if joined else []


def outermost(elements: Iterable[Element]) -> list[Element]:
    found = list(elements)
    known = set(found)
    return [element for element in found if known.isdisjoint(element.ancestors)]


def children_of(node: Node) -> list[Element]:
    return [child for child in node.children if isinstance(child, Element)]


def has_text(node: Node) -> bool:
    return next(node.stripped_strings, None) is not None


def has_blocks(element: Element) -> bool:
    return next(element.iter_elements(BLOCKS), None) is not None


def text_length(node: Node) -> int:
    """Count the characters of the text, without the white space around its pieces."""
    return sum(map(len, node.stripped_strings))


def is_in_sentence(element: Element) -> bool:
    """Return whether words stand directly before or after the element."""
    neighbours = (element.previous_sibling, element.next_sibling)
    return any(isinstance(node, Text) and node.data.strip() for node in neighbours)


def with_text(tag: str, text: str) -> Element:
    return Element(tag, children=[Text(text)])


def cut(element: Element) -> None:
    """Take an element out of the page, and keep the words on either side of it apart."""
    if (tag := element.tag) in ("td", "th", "html"):  # a table keeps its columns
        element.text = " "
    elif element.parent is not None:
        element.replace_with(Element("div") if tag in _BLOCKS else Text(" "))


def set_apart(element: Element) -> None:
    """Keep an element's words from running into those on either side of it."""
    if element.parent is None:
        return
    before, after = element.previous_sibling, element.next_sibling
    if before is not None and before.text[-1:].isalnum():
        element.insert_before(Text(" "))
    if after is not None and after.text[:1].isalnum():
        element.insert_after(Text(" "))
