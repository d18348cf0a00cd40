"""Separates the main content of a page from the navigation around it."""

from collections.abc import Sequence

import turbohtml
from turbohtml import Element, Node, Text

from spinrag.extract.html.selectors import SelectedElements
from spinrag.extract.html.visible_text import BLOCKS, CELLS, NAVIGATION_ROLES, NEVER_SHOWN

_MAX_MAINS = 10  # nested in each other; a page with more has no one main part
_MAX_NAMED_CHARACTERS = 1000
_FORMATTING = "a, b, big, code, em, font, i, nobr, s, small, strike, strong, tt, u"
_LANDMARKS = f"nav, main, [role]:not({_FORMATTING})"  # the parser copies those, role and all
# What pages from before `nav` call it. A menu or a sidebar may be content.
_NAMED_NAVIGATION = "div.navheader, div.navfooter, div.navbar, .breadcrumb, .breadcrumbs, ul.docnav"


def main_parts(tree: turbohtml.Document, chosen: SelectedElements) -> Sequence[Node]:
    """Return the main content, with everything else cut out of it.

    It is the chosen elements. Failing those it is the page's `main`, if it has one with any text,
    less navigation unless there is nothing else.
    """
    for element in reversed(list(tree.iter_elements(NEVER_SHOWN))):
        element.replace_with(Text(" "))
    for element in chosen.drop:
        if element.tag in (*CELLS, "html"):  # a table keeps its columns
            element.text = " "
        elif element.parent is not None:
            element.replace_with(Element("br") if element.tag in BLOCKS else Text(" "))
    if chosen.content:
        return [element for element in chosen.content if tree in element.ancestors]

    landmarks = [(e, e.attr("role") or e.tag) for e in tree.select(_LANDMARKS)]
    navigation = [e for e, role in landmarks if role in NAVIGATION_ROLES or e.tag == "nav"]
    navigation += [e for e in tree.select(_NAMED_NAVIGATION) if _is_only_navigation(e)]
    mains = [e for e, role in landmarks if role == "main" or e.tag == "main"]
    gaps = [(Element("br"), e) for e in dict.fromkeys(navigation) if e.tag != "html"]
    for gap, element in reversed(gaps):
        element.replace_with(gap)
    if part := _with_text(tree, mains):
        return [part]
    for gap, element in gaps:
        gap.replace_with(element)
    return [_with_text(tree, mains) or tree]


def _is_only_navigation(element: Element) -> bool:
    """Check the size too, since a forgotten end tag can put the whole page inside the element."""
    return element.tag in BLOCKS and len(element.text) < _MAX_NAMED_CHARACTERS


def has_text(node: Node) -> bool:
    return next(node.stripped_strings, None) is not None


def _with_text(tree: turbohtml.Document, mains: list[Element]) -> Element | None:
    mains = [main for main in mains[: _MAX_MAINS + 1] if tree in main.ancestors]
    if 0 < len(mains) <= _MAX_MAINS and all(mains[0] in other.ancestors for other in mains[1:]):
        if has_text(mains[0]):
            return mains[0]
    return next(filter(has_text, tree.iter_elements("body")), None)
