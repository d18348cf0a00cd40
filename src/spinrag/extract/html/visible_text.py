"""The text that a reader of a page sees, with its words apart where a browser sets them apart."""

import turbohtml
from turbohtml import Element, Text

from spinrag.extract.html.elements import BLOCKS, CELLS, PREFORMATTED, RARE_BLOCKS
from spinrag.model.text import one_line

_LAYOUT = turbohtml.PlainText(layout="strict", bullet="")

_MISREAD = frozenset((*CELLS, *RARE_BLOCKS, *PREFORMATTED, "template"))
_SOUND_PARENTS = frozenset((*BLOCKS, "body", "tbody", "thead"))
_TO_MEND = tuple(_MISREAD.union(BLOCKS) - {"br", "li", "dt", "dd"})


def mend(tree: turbohtml.Document) -> None:
    """Drop templates, and change the elements whose words `to_text` would run together."""
    templates = []
    for element in tree.iter_elements(_TO_MEND):
        if (tag := element.tag) in _MISREAD:
            if tag in CELLS:
                if tag in ("button", "option"):  # these may follow text
                    element.insert_before(Text(" "))
                element.append(Text(" "))
                continue
            if tag == "template":  # inert until a script uses it
                templates.append(element)
                continue
            if tag in PREFORMATTED:
                _break_lines(element)
            else:
                element.tag = "div"
        # Inside an inline element, it starts a line at a block but does not end one.
        if getattr(element.parent, "tag", "") not in _SOUND_PARENTS:
            element.insert_after(Text(" "))
    for template in reversed(templates):
        template.extract()


def line_of(element: Element, limit: int) -> str:
    """At most `limit` characters of the text of a link or a heading."""
    text = element.to_text()
    is_one_already = len(text) <= limit and text.isprintable() and "  " not in text
    return text.strip() if is_one_already else one_line(text, limit)


def text_of(part: turbohtml.Node) -> str:
    """A line for each paragraph, row or item, not yet tidied."""
    return part.to_text(_LAYOUT)


def _break_lines(pre: Element) -> None:
    """Of a `pre`, `to_text` gives the characters alone."""
    pre.tag = "pre"
    if next(pre.iter_elements(BLOCKS), None) is None:
        return
    if pre.parent is not None and pre.parent.closest("pre"):  # it was done with that one
        return
    for block in pre.iter_elements(BLOCKS):
        block.insert_before(Text("\n"))
        block.insert_after(Text("\n"))
