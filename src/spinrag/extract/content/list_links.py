"""Notes the links in the main content of a page that may be a list of other pages.

One page cannot show that it is a list, since its excerpts look like any other text. The links are
stored so that `policy/pages/list_pages.py` can compare the page with their targets. Most pages are
ruled out here after a few links, and store nothing.
"""

import json
import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from typing import NamedTuple

from turbohtml import Element, Node, Text

from spinrag.extract.html.links import resolve_base
from spinrag.extract.html.sections import MARK
from spinrag.extract.html.visible_text import FORMATTING, HEADINGS, link_line, text_of
from spinrag.extract.text import ANCHOR_CHARACTERS
from spinrag.model.document import Document
from spinrag.model.text import one_line
from spinrag.model.url import MAX_URL_CHARACTERS, UrlResolver

MAX_OWN_CHARACTERS = 2_000  # of a list's introduction
EXCERPT_CHARACTERS = 600  # each entry accounts for so much text, and a linked heading for any
MAX_LABEL_LINE_CHARACTERS = 120  # beside a link; one in the middle of a longer line is a citation
MAX_MISSES = 5  # so many links in a row lie past the text that the entries account for
MAX_LINKS = 5_000

# Before an entry stand only bullets and numbers, or a date with the names of a day and a month.
_LINE_START = re.compile(r"[\W\d]*+|(?=.{,30}\d)(?:[\W\d]*+[^\W\d]{1,12}+){1,3}[\W\d]++")
_HEADING = ", ".join(HEADINGS)

_to_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


class ListLink(NamedTuple):
    """A link that may stand for an entry of a list."""

    url: str
    label: str
    """It is empty if the link has no words, as when it covers a card."""
    offset: int
    """This is where the label starts in the text of the page."""
    is_entry: bool
    """It heads its line or fills a cell of a table. Other links are labels, such as a tag."""
    is_heading: bool


_list_link = partial(tuple.__new__, ListLink)  # thrice as fast, and a page may have thousands


def note_list_links(content: Sequence[Element], text: str, base: str) -> str:
    """Return the value of `Document.list_links`, which is empty if the page cannot be a list.

    `text` is what `sectioned_text` has made of `content`.
    """
    links = []  # each has the fields of ListLink, and a plain tuple is faster to make and to dump
    cursor, reach, misses, entries = 0, MAX_OWN_CHARACTERS, 0, 0
    start = end = -1  # these bound the line of the latest link
    last_entry = -1  # this is the offset of the last of `links`, if that is an entry
    has_heading = False
    for anchor, href in islice(_anchors(content), MAX_LINKS):
        plain = _plain_label(anchor)
        label = plain or _first_line(anchor)
        if (offset := text.find(label, cursor, reach + len(label))) < 0:
            if (misses := misses + 1) == MAX_MISSES:
                break
            continue
        if offset > end:
            start, end = text.rfind("\n", 0, offset) + 1, text.find("\n", offset) % (len(text) + 1)
        is_short_line = end - start - len(label) <= MAX_LABEL_LINE_CHARACTERS
        if label:
            before = cursor if last_entry >= start else start
            is_entry = (
                before == offset
                or _LINE_START.fullmatch(text, before, offset) is not None
                or (is_short_line and _fills_cell(anchor, label))
            )
        else:
            is_entry = _is_beside_heading(anchor)
        cursor, misses = offset + len(label), 0
        if is_entry:
            is_heading = bool(anchor.closest(_HEADING) or (not plain and _holds_heading(anchor)))
            links.append((href, label, offset, True, is_heading))
            entries, last_entry, has_heading = entries + 1, offset, has_heading or is_heading
            reach = len(text) if is_heading else reach + len(label) + EXCERPT_CHARACTERS
        elif label and is_short_line:
            links.append((href, label, offset, False, False))
            last_entry = -1
    may_list_one = len(text) < EXCERPT_CHARACTERS or has_heading
    may_be_list = reach >= len(text) and entries >= (1 if may_list_one else 2)
    return _to_json([base, links]) if may_be_list else ""


def list_links_of(url: str, page: Document) -> list[ListLink]:
    """Return the noted links of a page at `url`, resolved, without those to the page itself."""
    base, noted = json.loads(page.list_links or '["", []]')
    resolve = UrlResolver(resolve_base(url, base)).resolve
    targets = {href: resolve(href) or url for href in {link[0] for link in noted}}
    return [
        _list_link((targets[href], label, offset, is_entry, is_heading))
        for href, label, offset, is_entry, is_heading in noted
        if targets[href] != url
    ]


def _anchors(content: Sequence[Element]) -> Iterator[tuple[Element, str]]:
    for part in content:
        for anchor in part.iter_elements("a"):
            href = (anchor.attr("href") or "").partition("#")[0]
            if 0 < len(href) <= MAX_URL_CHARACTERS:
                yield anchor, href


def _plain_label(anchor: Element) -> str | None:
    """Return the text of a link that holds one short line, as most do, or else None."""
    node: Node = anchor
    while len(node) == 1:
        if isinstance(node := node[0], Text):
            text = node.data
            is_tidy = len(text) <= ANCHOR_CHARACTERS and text.isprintable() and "  " not in text
            return text.strip() if is_tidy else None
        if not (isinstance(node, Element) and node.tag in FORMATTING):
            break
    return None


def _first_line(anchor: Element) -> str:
    """Return the text of any link, or its first line if the link is a whole card."""
    if len(anchor) > 1 or (len(anchor) and isinstance(anchor[0], Element)):
        first_line = text_of(anchor).strip().partition("\n")[0]
        return one_line(first_line.rpartition(MARK)[2], ANCHOR_CHARACTERS)
    return link_line(anchor, ANCHOR_CHARACTERS)


def _fills_cell(anchor: Element, label: str) -> bool:
    cell = anchor.closest("td")
    return cell is not None and one_line(cell.text, ANCHOR_CHARACTERS) == label


def _holds_heading(anchor: Element) -> bool:
    return bool(anchor.find(list(HEADINGS)))


def _is_beside_heading(anchor: Element) -> bool:
    """Return whether a link without words is that of a card, as against a logo or an arrow."""
    box = anchor.closest("article, li") or anchor.parent
    return isinstance(box, Element) and box.tag != "body" and bool(box.find(list(HEADINGS[1:])))
