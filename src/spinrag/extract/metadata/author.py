"""Finds the author of a page."""

import re
from collections.abc import Iterator, Mapping
from itertools import chain, islice

from spinrag.extract.metadata.byline import Byline
from spinrag.extract.metadata.structured_data import StructuredData
from spinrag.model.text import one_line

_NAME_CHARACTERS = 80
_MAX_NAME_WORDS = 8

_TAGS = """author article:author citation_author dc.creator dcterms.creator parsely-author
    sailthru.author byl""".split()
_MARKED = """[class*=author i]:not([class*=authori i]), [class*=byline i], [rel~=author],
    a[href*="/author"], [class*=username i]"""
_BY = r"(?:(?:written|posted|published|article|started) )?by|authors?(?=:|$)|von|par|por"
_PREFIX = re.compile(rf"(?:{_BY})(?:\s?:\s*+|\s++|$)", re.IGNORECASE)
_END_OF_NAME = re.compile(
    r" [-\u2013\u2014/] |[|•·»]| (?:on|in|at|updated|published)\b"
    r"|,? \w+ \d\d?,"  # the start of a date
)
_NOT_A_NAME = re.compile(
    r"[/<>{}@:?!]|www\.|\b\d{1,4}\b"
    r"|\b(?:by|(?:the|topic|post) author|ago|posted|published|updated|reviewed)\b"
    r"|^(?:author|about|share|follow|view|meet|admin|webmaster|unknown|undefined|null|none|and)\b",
    re.IGNORECASE,
)


def find_author(
    meta: Mapping[str, str], data: StructuredData, byline: Byline, is_dated: bool
) -> str:
    """Return the names of the authors, joined by commas."""
    for texts in _candidates(meta, data, byline, is_dated):
        if author := ", ".join(dict.fromkeys(filter(None, map(_name, texts)))):
            if author != meta.get("og:site_name"):
                return author
    # Many sites name themselves on every page, so that counts only in structured data, and last.
    return next(filter(None, map(_name, chain.from_iterable(data.authors()))), "")


def _candidates(
    meta: Mapping[str, str], data: StructuredData, byline: Byline, is_dated: bool
) -> Iterator[list[str]]:
    """Yield the lists of authors that a page states, the most reliable first."""
    yield from data.authors()
    yield from ([meta[name]] for name in _TAGS if name in meta)
    follows_by = False
    for text, element in byline.texts():
        prefix = _PREFIX.match(text)
        name = text[prefix.end() :] if prefix else text
        is_named = (prefix or follows_by) and name[:1].isupper()
        if (is_named or byline.box_around(element, _MARKED)) and byline.is_about_the_page(element):
            yield [name]
        follows_by = not name
    for element in byline.distant_authors(is_dated):
        yield from ([text] for text in islice(element.stripped_strings, 2))


def _name(text: str) -> str:
    """Return the name that the text starts with, or nothing if it does not look like a name."""
    text = one_line(text, 200)
    if prefix := _PREFIX.match(text):
        text = text[prefix.end() :]
    name = _END_OF_NAME.split(text, maxsplit=1)[0].strip(" ,;-")
    if len(name) > _NAME_CHARACTERS or name.count(" ") >= _MAX_NAME_WORDS:
        return ""
    if sum(map(str.isalpha, name)) < 2 or _NOT_A_NAME.search(name):
        return ""
    return name.replace(", and ", ", ").replace(" and ", ", ")
