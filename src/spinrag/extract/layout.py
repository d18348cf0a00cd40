"""The text that a reader of a page sees, with its words apart where a browser sets them apart."""

import turbohtml
from turbohtml import Element, Text

from spinrag.extract.elements import BLOCKS, CELLS, NAVIGATION_ROLES, NEVER_SHOWN, RARE_BLOCKS
from spinrag.extract.text import tidy
from spinrag.model.text import one_line

_MAX_MAINS = 10  # nested in each other; a page with more has no one main part
_FORMATTING = "a, b, big, code, em, font, i, nobr, s, small, strike, strong, tt, u"
_LANDMARKS = f"nav, main, [role]:not({_FORMATTING})"  # the parser copies those, role and all
_PREFORMATTED = ("pre", "listing", "xmp")
_LAYOUT = turbohtml.PlainText(layout="strict", bullet="")

_MISREAD = frozenset((*CELLS, *RARE_BLOCKS, *_PREFORMATTED, "template"))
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
            if tag in _PREFORMATTED:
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


def main_text(tree: turbohtml.Document) -> tuple[turbohtml.Node, str, str]:
    """The main part of the page, its text and a remark. All else is cut from `tree`.

    That is its `main`, if it has one with any text, less navigation unless there is nothing else.
    """
    for element in reversed(list(tree.iter_elements(NEVER_SHOWN))):
        element.replace_with(Text(" "))
    landmarks = [(e, e.attr("role") or e.tag) for e in tree.select(_LANDMARKS)]
    navigation = [e for e, role in landmarks if role in NAVIGATION_ROLES or e.tag == "nav"]
    mains = [e for e, role in landmarks if role == "main" or e.tag == "main"]
    gaps = [(Element("br"), element) for element in navigation if element.tag != "html"]
    for gap, element in reversed(gaps):
        element.replace_with(gap)
    part, text, remark = _text_of(tree, mains)
    if text or not gaps:
        return part, text, remark
    for gap, element in gaps:
        gap.replace_with(element)
    return _text_of(tree, mains)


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


def _text_of(tree: turbohtml.Document, mains: list[Element]) -> tuple[turbohtml.Node, str, str]:
    mains = [main for main in mains[: _MAX_MAINS + 1] if tree in main.ancestors]
    if 0 < len(mains) <= _MAX_MAINS and all(mains[0] in other.ancestors for other in mains[1:]):
        text, remark = tidy(mains[0].to_text(_LAYOUT))
        if text:
            return mains[0], text, remark
    return tree, *tidy(tree.to_text(_LAYOUT))
