"""Finds furniture by its landmarks and its names. That is enough for a plain page."""

import re
from functools import cache, lru_cache

from turbohtml import Element

from spinrag.extract.html.elements import outermost, text_length
from spinrag.extract.html.visible_text import HEADINGS
from spinrag.extract.markup.controls import HIDDEN

MAX_SHARE = 0.6  # of a page's text; more is its content, whatever it is called
MIN_LINK_SHARE = 0.5  # of the text of a menu

_BOXES = ("div", "section", "aside", "header", "footer", "form", "ul", "p", "td")
_WORD = re.compile(r"[A-Z]?[a-z]+")
_FURNITURE = frozenset(
    """ad ads advert advertisement consent cookie cookies footer modal newsletter popup promo share
    sharing sidebar social sponsor""".split()
)
_FURNITURE_IF_LINKS = frozenset("menu nav navbar navigation pager pagination related tags".split())
# With one of these, a class describes the layout around the content: "has-sidebar".
_OF_LAYOUT = frozenset("has with no without content".split())
_OWNERS = "main, article, section, blockquote, figure, li"  # of a header or a footer of their own
_DIALOGS = "dialog, [role=dialog], [role=alertdialog], [role=tooltip]"
_UNFOLDS = re.compile(r"tab|pane|accordion|collaps|answer|faq|spoiler|more|detail|content", re.I)


def overlays(part: Element) -> list[Element]:
    """Return the dialogs, which no page shows as a part of its text."""
    return _minor(part, part.select(_DIALOGS))


def page_frame(part: Element) -> list[Element]:
    """Return the header and the footer of the whole page, unless they have its title."""
    landmarks = part.iter_elements(("header", "footer")) if part.tag == "body" else ()
    outer = [e for e in landmarks if not e.closest(_OWNERS) and not e.find(["h1", "article"])]
    return _minor(part, outer)


def hidden_blocks(part: Element) -> list[Element]:
    """Return what is hidden, unless there is a sign that a reader can unfold it."""
    hidden = [e for e in part.select(f"{HIDDEN}, noscript") if _stays_hidden(e)]
    return _minor(part, hidden)


def named_furniture(part: Element) -> list[Element]:
    return _minor(part, [box for box in part.iter_elements(_BOXES) if _is_furniture(box, part)])


def _minor(part: Element, elements: list[Element]) -> list[Element]:
    """Return the outermost of those elements that cannot be the page's content."""
    if not elements:
        return []
    has_title, total = part.find("h1") is not None, cache(lambda: text_length(part))
    return outermost(
        element
        for element in elements
        if (has_title and not element.find(["h1", "h2"]))
        or text_length(element) <= MAX_SHARE * total()
    )


def _stays_hidden(element: Element) -> bool:
    if element.tag == "noscript":
        return "javascript" in element.text[:300].lower()
    is_named = element.attr("id") or _UNFOLDS.search(element.attr("class") or "")
    return not is_named and element.tag not in ("span", "tr", "td", "li")


def _is_furniture(box: Element, part: Element) -> bool:
    tag, classes, id = box.tag, box.attr("class"), box.attr("id")
    if tag in ("header", "footer", "aside") and not box.closest("article, section, blockquote"):
        return _is_outer_landmark(box, part)
    if not (classes or id):
        return False
    words = _words_in(classes, id)
    if not words.isdisjoint(_FURNITURE):
        is_furniture = words.isdisjoint(_OF_LAYOUT)
    else:
        is_furniture = not words.isdisjoint(_FURNITURE_IF_LINKS) and is_mostly_links(box)
    return is_furniture and not _is_section(box, words) and not _has_only_title(box, part)


@lru_cache(maxsize=1024)
def _words_in(classes: str | None, id: str | None) -> frozenset[str]:
    return frozenset(map(str.lower, _WORD.findall(f"{classes or ''} {id or ''}", 0, 200)))


def _is_outer_landmark(box: Element, part: Element) -> bool:
    if box.tag == "header":  # it may hold the title and the lead of the page
        titles = (h1 for h1 in part.iter_elements("h1") if box not in h1.ancestors)
        return not box.closest("main") and (any(titles) or is_mostly_links(box))
    is_note = box.tag == "aside" and box.matches("p + aside:has(+ p), [role=note], [role^=doc-]")
    return not is_note and not _has_only_title(box, part)


def _is_section(box: Element, words: frozenset[str]) -> bool:
    """Return whether the box is a part of a manual whose id repeats its heading: "Cookies"."""
    heading = next(box.iter_elements(HEADINGS), None)
    if heading is None or not box.attr("id") or is_mostly_links(box):
        return False
    return words - {"section", "sect"} <= set(re.findall("[a-z]+", heading.text.lower()))


def _has_only_title(box: Element, part: Element) -> bool:
    titles = box.select("h1")
    return bool(titles) and len(titles) == len(part.select("h1"))


def is_mostly_links(element: Element) -> bool:
    in_links = sum(map(text_length, element.select("a[href]")))
    return in_links > MIN_LINK_SHARE * text_length(element)
