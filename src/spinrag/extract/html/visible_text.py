"""Extracts the visible text of a page, with its words apart where a browser sets them apart."""

from typing import cast

import turbohtml
from turbohtml import Element, Node, Text

from spinrag.model.text import one_line

HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
CELLS = ("td", "th", "button", "option")
"""These elements stand side by side on a line."""
PREFORMATTED = ("pre", "listing", "xmp")
FORMATTING = frozenset(("code", "span", "b", "i", "em", "strong", "tt"))

RARE_BLOCKS = tuple(
    "table caption tr center form fieldset legend dialog dir hgroup search marquee".split()
)
"""turbohtml runs these blocks into their neighbours or, in a table, pads them to any size."""

BLOCKS = (
    *RARE_BLOCKS,
    *HEADINGS,
    *"""address article aside blockquote br dd details div dl dt figcaption figure footer header hr
    li listing main menu nav ol p pre section summary ul xmp""".split(),
)

NEVER_SHOWN = ("script", "style", "svg", "iframe", "noembed", "select", "datalist", "textarea")
NAVIGATION_ROLES = ("navigation", "banner", "contentinfo", "search")

_LAYOUT = turbohtml.PlainText(layout="strict", bullet="")

_MISREAD = frozenset((*CELLS, *RARE_BLOCKS, *PREFORMATTED))
_BLOCK_PARENTS = frozenset((*BLOCKS, "body", "tbody", "thead"))
_TAGS_TO_FIX = tuple(_MISREAD.union(BLOCKS) - {"br", "li", "dt", "dd"})
_NOT_INLINE = tuple(_MISREAD.union(BLOCKS) - {"br"})
_SHOWN_TEXT = turbohtml.XPath(".//text()[not(parent::script or parent::style)]")


def fix_word_breaks(part: Element) -> None:
    """Change the elements whose words `to_text` would run together."""
    for element in part.iter_elements(_TAGS_TO_FIX, include_self=True):
        if (tag := element.tag) in _MISREAD:
            if tag in CELLS:
                if tag in ("button", "option") and element != part:  # these may follow text
                    element.insert_before(Text(" "))
                element.append(Text(" "))
                continue
            if tag in PREFORMATTED:
                _break_lines(element)
            else:
                element.tag = "div"
        # Inside an inline element, it starts a line at a block but does not end one.
        if getattr(element.parent, "tag", "div") not in _BLOCK_PARENTS:
            element.insert_after(Text(" "))


def element_line(element: Element, limit: int) -> str:
    """Return an element's text as one line. Call `fix_word_breaks` on the element first."""
    return _line(element.to_text(), limit)


def link_line(link: Element, limit: int) -> str:
    """Return a link's text as one line. This needs no `fix_word_breaks`, and changes nothing."""
    only: Node = link
    while len(only) == 1:  # most links hold one text, at most within `code` or the like
        if isinstance(only := only[0], Text):
            return _line(only.data, limit)
        if not isinstance(only, Element) or only.tag not in FORMATTING:
            break
    if next(link.iter_elements(_NOT_INLINE), None) is None:
        return _line(link.to_text(), limit)
    return _line(" ".join(cast(list[str], _SHOWN_TEXT(link))), limit)


def _line(text: str, limit: int) -> str:
    is_one_already = len(text) <= limit and text.isprintable() and "  " not in text
    return text.strip() if is_one_already else one_line(text, limit)


def text_of(part: turbohtml.Node) -> str:
    """Return the text with a line for each paragraph, row or item, not yet tidied."""
    return part.to_text(_LAYOUT)


def _break_lines(pre: Element) -> None:
    """Add newlines around the blocks in a `pre`, where `to_text` gives only the characters."""
    pre.tag = "pre"
    if pre.find() is None or next(pre.iter_elements(BLOCKS), None) is None:
        return
    if pre.parent is not None and pre.parent.closest("pre"):  # it was done with that one
        return
    for block in pre.iter_elements(BLOCKS):
        block.insert_before(Text("\n"))
        block.insert_after(Text("\n"))
