"""Finds the short lines around a page's heading, where its author and its date are shown."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from turbohtml import Document, Element, Node, Text

_NODES_AFTER, _TEXTS_AFTER = 200, 20
_NODES_BEFORE, _TEXTS_BEFORE = 30, 4
_LINE_CHARACTERS = 120  # a longer text is prose
_PARAGRAPH_CHARACTERS = 160  # and so is a longer paragraph
_MAX_CHARACTERS = 500  # enough for a summary above the byline
_MAX_MARKED = 10  # elements that are marked as an author's

# These write reference manuals, which have no bylines.
_MANUAL_GENERATORS = ("docutils", "javadoc", "rustdoc", "docbook", "doxygen", "mkdocs")
_OTHER_CONTENT = """nav, aside, blockquote, figcaption, body > header, #header, [role=banner],
    [class*=comment i], [id*=comment i], [class*=related i], [class*=teaser], [class*=sidebar],
    [class*=testimonial], [class^=review], [itemprop=review], .event, [class^=event-],
    [itemtype$=Event], [itemtype$=Comment]"""
_AUTHOR_NAME = ".author, .username, [class*=author][class*=name], [rel~=author]"
_LINKED_HEADING = "h2 a, h3 a, h4 a, a h2, a h3, a h4"


class BylineText(NamedTuple):
    """A short text near the heading, and the element that it is in."""

    text: str
    element: Element


class Byline:
    """The surroundings of the heading, which are read only if they are asked for."""

    def __init__(self, tree: Document, heading: Element | None, generator: str) -> None:
        self._tree = tree
        self._heading = heading
        self._is_manual = generator.startswith(_MANUAL_GENERATORS)
        self._texts: list[BylineText] | None = [] if self._is_manual else None

    def distant_authors(self, is_dated: bool) -> Iterator[Element]:
        """Yield the elements anywhere on the page that are marked as those of its author.

        This takes a pass over the tree, so it is done only for what may be a post or a thread.
        """
        if not self._is_manual and (is_dated or self._heading is None):
            for element in self._tree.select("[class*=author], .username")[:_MAX_MARKED]:
                if self.box_around(element, _AUTHOR_NAME) and self.is_about_the_page(element):
                    yield element

    def texts(self) -> list[BylineText]:
        """Return the short texts after the heading, and then those before it."""
        if self._texts is None and self._heading is not None:
            after = _short_texts(islice(self._heading.following, _NODES_AFTER), _TEXTS_AFTER)
            before = _short_texts(islice(self._heading.preceding, _NODES_BEFORE), _TEXTS_BEFORE)
            self._texts = after + before[::-1]
        return self._texts or []

    def is_about_the_page(self, element: Element) -> bool:
        """Return False for an element of prose, a comment, a review, an event or a teaser."""
        if self.box_around(element, _OTHER_CONTENT):
            return False
        paragraph = element.closest("p")
        if paragraph and len(paragraph.text.strip()) > _PARAGRAPH_CHARACTERS:
            return False
        card = self.box_around(element, "article, li, [class*=card]")
        return not (card and card.select_one(_LINKED_HEADING))

    def box_around(self, element: Element, selector: str) -> Element | None:
        """Return the closest match of the selector, unless it has the heading in it too."""
        box = element.closest(selector)
        if box is None or box.tag in ("body", "html"):
            return None
        return None if self._heading and box in self._heading.ancestors else box


def _short_texts(nodes: Iterator[Node], limit: int) -> list[BylineText]:
    texts, room = [], _MAX_CHARACTERS
    for node in nodes:
        if type(node) is Text and (text := node.data.strip()):
            parent = node.parent
            if type(parent) is Element and parent.tag not in ("script", "style", "title"):
                if len(text) <= _LINE_CHARACTERS:
                    texts.append(BylineText(text, parent))
                room -= len(text)
                if len(texts) == limit or room < 0:
                    break
    return texts
