"""Finds furniture by its landmarks and its names. That is enough for a plain page."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import cast

from turbohtml import Element

from spinrag.extract.html.elements import outermost, select, text_length
from spinrag.extract.html.visible_text import HEADINGS
from spinrag.extract.markup.controls import HIDDEN
from spinrag.model.text import one_line

MAX_SHARE = 0.6  # of a page's text; more is its content, whatever it is called
MIN_LINK_SHARE = 0.5  # of the text of a menu
MAX_NAMES = 50  # each is tried on every element

_BOXES = ("div", "section", "aside", "header", "footer", "form", "ul", "p", "td")
# A whole name must match: "share-price" and "cookie-recipe" are content.
_FURNITURE = re.compile(
    r"""(?:(?:site|page|main|global|post|article|blog|primary)-)?
    (?: sidebar(?:-(?:left|right|primary|\d))? | footer
      | (?:cookies?|consent|gdpr)-(?:banner|bar|box|consent|notice|popup) | consent
      | (?:social-)?shar(?:e|ing)(?:-(?:bar|buttons|icons|links|this))?
      | social(?:-(?:icons|links|media))? | newsletter(?:-(?:box|form|signup))?
      | ads? | advert(?:isement)? | ad-(?:banner|slot|unit) | promo-(?:banner|box) | modal | popup
      | related-(?:articles|content|posts|products|stories)
    )(?:-(?:area|container|widget|wrap|wrapper))?""",
    re.VERBOSE,
)
_MENU = re.compile(r"(?:[a-z]+-)?(?:menu|nav|navbar|navigation|pager|pagination|related|tags)")
# This is in every name above, and rules out most others in a fraction of the time.
_CLUE = re.compile(
    "side|foot|cook|cons|gdpr|shar|soci|news|ad|promo|modal|pop|rela|menu|nav|pag|tags"
)
_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|[-_]+")
_IDENTIFIER = re.compile(r"[A-Za-z][\w-]{1,40}", re.ASCII)
_OWNERS = "article, section, blockquote, figure, li"  # of a header or a footer of their own
_NOTES = (
    "p + aside:has(+ p), aside:has(> blockquote), [role=note], [role^=doc-], :has([role^=doc-])"
)
_DIALOGS = "dialog, [role=dialog], [role=alertdialog], [role=tooltip]"
_UNFOLDS = re.compile(r"tab|pane|accordion|collaps|answer|faq|spoiler|more|detail|content", re.I)


def overlays(part: Element) -> list[Element]:
    """Return the dialogs, which no page shows as a part of its text."""
    return _minor(part, part.select(_DIALOGS))


def outer_landmarks(part: Element, title: str) -> list[Element]:
    """Return the header, the footer and the asides of the page, as against those of its text."""
    has_article = next(part.iter_elements("article"), None) is not None
    found = []
    for box in part.iter_elements(("header", "footer", "aside")):
        if box.closest(_OWNERS) or _has_title(box, title) or box.matches(_NOTES):
            continue
        if not box.closest("main") or is_mostly_links(box) or (has_article and box.tag == "aside"):
            found.append(box)
    return _minor(part, found)


def named_furniture(part: Element, classes: Iterable[str], title: str) -> list[Element]:
    return _minor(
        part, [box for box in _named(part, classes, _FURNITURE) if not _has_title(box, title)]
    )


def named_menus(part: Element, classes: Iterable[str]) -> list[Element]:
    return _minor(part, list(filter(is_mostly_links, _named(part, classes, _MENU))))


def hidden_blocks(part: Element) -> list[Element]:
    """Return what is hidden, unless there is a sign that a reader can unfold it."""
    return _minor(part, list(filter(_stays_hidden, part.select(f"{HIDDEN}, noscript"))))


def teasers(part: Element) -> list[Element]:
    """Return the boxes after the page's article that only announce other pages."""
    title = next(part.iter_elements("h1"), None)
    article = title and title.closest("article")
    boxes = (box for box in article.next_siblings if isinstance(box, Element)) if article else ()
    lists = [box for box in boxes if len(box.select(":is(h2, h3, h4) > a[href]")) > 1]
    return _minor(part, [box for box in lists if not box.select_one("h1, a[href^='#']")])


def is_mostly_links(element: Element) -> bool:
    in_links = sum(map(text_length, element.select("a[href]")))
    return in_links > MIN_LINK_SHARE * text_length(element)


def _named(part: Element, classes: Iterable[str], pattern: re.Pattern[str]) -> list[Element]:
    names = sorted(f".{name}" for name in classes if _matches(pattern, name))
    ids = cast(list[str], part.xpath(".//@id"))
    names += sorted({f"#{name}" for name in ids if _matches(pattern, name)})
    boxes = select(part, *names[:MAX_NAMES])
    return [box for box in boxes if box.tag in _BOXES and not _is_section(box)]


@lru_cache(maxsize=8192)
def _matches(pattern: re.Pattern[str], name: str) -> bool:
    if not (_CLUE.search(name.lower()) and _IDENTIFIER.fullmatch(name)):
        return False
    return pattern.fullmatch(_WORD_BREAK.sub("-", name).lower()) is not None


def _minor(part: Element, elements: list[Element]) -> list[Element]:
    """Return the outermost of those elements that cannot be the page's content.

    Boxes of one class count together, as the items of a listing may well be called "ad".
    """
    if not elements:
        return []
    limit = MAX_SHARE * text_length(part)
    has_title = cache(lambda: next(part.iter_elements("h1"), None) is not None)
    sizes: defaultdict[object, int] = defaultdict(int)
    for element in (elements := outermost(elements)):
        sizes[element.attr("class") or element] += text_length(element)
    return [
        element
        for element in elements
        if sizes[element.attr("class") or element] <= limit
        or (has_title() and not element.find("h1") and _is_plainly_furniture(element))
    ]


def _is_plainly_furniture(element: Element) -> bool:
    return element.matches(f"aside, footer, {_DIALOGS}") or is_mostly_links(element)


def _stays_hidden(element: Element) -> bool:
    if element.tag == "noscript":
        return "javascript" in element.text[:300].lower()
    is_named = element.attr("id") or _UNFOLDS.search(element.attr("class") or "")
    return not is_named and element.tag not in ("span", "tr", "td", "li")


def _is_section(box: Element) -> bool:
    """Return whether the box is a part of a manual whose id repeats its heading: "Modal"."""
    heading, id = next(box.iter_elements(HEADINGS), None), box.attr("id")
    if heading is None or not id or is_mostly_links(box):
        return False
    return re.findall("[a-z]+", id.lower()) == re.findall("[a-z]+", heading.text.lower())


def _has_title(box: Element, title: str) -> bool:
    """Return whether the box has the page's title. Without a known title, any h1 may be that."""
    heading = next(box.iter_elements("h1"), None)
    return heading is not None and (not title or title in one_line(heading.text))
