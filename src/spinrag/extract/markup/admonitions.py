"""Turns admonitions into block quotations whose first line says their kind and their title."""

import re

from turbohtml import Element

from spinrag.extract.html.elements import has_blocks, select, with_text
from spinrag.extract.markup.generators import Markup
from spinrag.model.text import one_line

_KINDS = frozenset(
    """abstract attention bug caution danger error example failure hint important info
    note question success tip todo warning""".split()
)
_WORD = re.compile(r"[a-z]+")


def simplify_admonitions(root: Element, markup: Markup) -> None:
    for box in select(root, markup.admonitions):
        if box.tag not in ("div", "aside", "details", "blockquote"):
            continue
        kind = next((w for w in _WORD.findall(box.attr("class") or "") if w in _KINDS), "")
        title = _take_title(box, markup)
        if not (kind or title) and "information" in (box.attr("class") or ""):
            kind = "info"  # Confluence has this word in the class of every kind
        if kind not in title.lower():
            title = f"{kind.capitalize()}: {title}".removesuffix(": ")
        if title:
            box.tag = "blockquote"
            box.insert(0, Element("p", children=[with_text("strong", title)]))


def simplify_summaries(root: Element) -> None:
    """Set the summary of a folded part in bold, so that it reads as that part's title."""
    for summary in list(root.iter_elements("summary")):
        if not has_blocks(summary) and not summary.find(["b", "strong"]):
            summary.wrap_children(Element("strong"))


def _take_title(box: Element, markup: Markup) -> str:
    """Remove the title and return its text. A title stands before all other text of its box."""
    for title in select(box, "summary", markup.admonition_titles)[:1]:
        if next(box.stripped_strings, "") == next(title.stripped_strings, None):
            return one_line(title.extract().text)
    return ""
