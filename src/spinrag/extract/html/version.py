"""Reads a stored page in order to compare it with another version of itself."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from turbohtml import Element, Node

from spinrag.extract.charset import query_codec
from spinrag.extract.html.links import MAX_LINKS, find_base_href, resolve_base
from spinrag.extract.html.main_content import main_parts
from spinrag.extract.html.selectors import apply_selectors
from spinrag.extract.html.tree import parse_page
from spinrag.extract.html.visible_text import element_line, fix_word_breaks, text_of
from spinrag.extract.text import ANCHOR_CHARACTERS, normalise_text
from spinrag.model.change import ComparedVersion, ShownLink
from spinrag.model.dates import parse_timestamp
from spinrag.model.document import Selection
from spinrag.model.text import one_line
from spinrag.model.url import MAX_URL_CHARACTERS, UrlResolver
from spinrag.model.visit import Content

MAX_TIME_CHARACTERS = 60  # an element with more text says more than a time

# A page may draw the host of an image at random from 0.example.org, 1.example.org and so on.
_NUMBERED_MIRROR = re.compile(r"(?<=://)\d(?=\.[a-z])")
_TIMES = "time, [datetime]:not(ins, del), :is(span, abbr):is([data-timestamp], [title])"


def read_version(url: str, content: Content, selection: Selection) -> ComparedVersion:
    """Return what `content` says at `url`, with each time replaced by the moment it stands for.

    So "3 hours ago" and "4 hours ago" are the same while the markup names the same moment.
    """
    page = content.document
    head = (page.title, page.description)
    if page.filetype != "html":
        return ComparedVersion((*head, *page.text.split("\n")))
    tree, encoding, _ = parse_page(content.source, content.charset)
    chosen = apply_selectors(tree, selection)
    fix_word_breaks(tree)
    base = UrlResolver(resolve_base(url, find_base_href(tree)), query_codec(encoding))
    parts = main_parts(tree, chosen)
    for part in parts:
        for element in part.select(_TIMES):
            if len(element.text.strip()) <= MAX_TIME_CHARACTERS and (moment := _moment(element)):
                element.text = moment
    text, _ = normalise_text("\n".join(map(text_of, parts)))
    links = dict.fromkeys(islice(_shown_links(parts, base), MAX_LINKS))
    return ComparedVersion((*head, *text.split("\n")), tuple(links))


def _moment(element: Element) -> str:
    """Return the moment that an element shows, or nothing if it is to be read as it stands."""
    if stated := element.attr("datetime") or element.attr("data-timestamp"):
        return one_line(stated, MAX_TIME_CHARACTERS)
    title = element.attr("title") or ""
    if ":" in title and parse_timestamp(title) is not None:
        return title
    # HTML lets a `time` do without `datetime` only if its text is a date or a time in figures.
    is_in_words = element.tag == "time" and any(c.isalpha() for c in element.text.strip("TZ \n"))
    return "(a time)" if is_in_words and parse_timestamp(element.text) is None else ""


def _shown_links(parts: Sequence[Node], base: UrlResolver) -> Iterator[ShownLink]:
    for part in parts:
        for element in part.iter_elements(("a", "img"), include_self=True):
            if element.tag == "img":
                href, label = element.attr("src"), element.attr("alt") or ""
            else:
                href, label = element.attr("href"), element_line(element, ANCHOR_CHARACTERS)
                if not label and element.find("img") is None:  # a reader cannot see it
                    continue
            if href and not href.startswith("#") and (url := base.resolve(href)):
                label = one_line(label, ANCHOR_CHARACTERS)
                url = _NUMBERED_MIRROR.sub("0", url) if element.tag == "img" else url
                yield ShownLink(label, url[:MAX_URL_CHARACTERS], element.tag == "img")
