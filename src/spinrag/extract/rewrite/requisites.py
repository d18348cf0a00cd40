"""Finds the requisites of a page: the images, style sheets and scripts that it needs to display."""

import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, islice

import turbohtml

from spinrag.extract.charset import decode, decode_declared
from spinrag.extract.html.reader import read_html
from spinrag.extract.html.selectors import is_flattened
from spinrag.extract.rewrite.css import CHARSET_RULE, find_css_urls
from spinrag.extract.rewrite.tags import (
    FALLBACKS,
    MAX_NESTING,
    XML_ENCODING,
    Tag,
    decode_html,
    html_tags,
    normalise_newlines,
    xml_tags,
)
from spinrag.extract.rewrite.url_attributes import (
    CSS_ATTRIBUTES,
    IMPORT_MAP,
    REQUISITE_TAGS,
    is_import_map,
    url_attributes,
)
from spinrag.model.document import ParseResult, Selection
from spinrag.model.url import MAX_URL_CHARACTERS

SCRIPT_TYPES = (
    "text/javascript",
    "text/ecmascript",
    "application/javascript",
    "application/x-javascript",
    "application/ecmascript",
)
TYPES_WITH_REQUISITES = ("text/css", "image/svg+xml", *SCRIPT_TYPES)
"""Files of these media types can have requisites of their own."""

MAX_REQUISITES = 10_000  # different ones of one file: a long gallery, with every size of its images
MAX_EXAMINED = 200_000  # tags, and hrefs: they repeat
MAX_GUESSES = 20  # at the pictures of one script: a wrong one costs the site a request

_TAGS = (*REQUISITE_TAGS, "feImage", "style", "noembed")  # a tree has SVG's own case
_STYLED = ", ".join(f"[{name}*='(']" for name in CSS_ATTRIBUTES)
_NO_FILE = ("#", "data:", "blob:", "about:", "javascript:")
# A bare name, as in `import "lit"`, is no URL.
_IMPORT = re.compile(
    r"""(?:^|[;}]|\*/) [ \t]*+
    (?: import | (?:import|export) (?:\s++[\w$]++\s*+,?)? \s*+
                 (?:\{[^{}]*+\} | \*\s*+(?:as\s++[\w$]++)?)? \s*+ from ) \s*+
    ["']((?:\.{0,2}/|https?://)[^"'\s]{1,2000}+)["']""",
    re.X | re.M,
)
_DYNAMIC_IMPORT = re.compile(
    r"""\bimport\(\s*+["'`](\.{0,2}/[^"'`\s$]{1,2000}?\.m?js)["'`]\s*+\)"""
)
# A string, or the end of a template, that names a picture on the same server.
_PICTURE = re.compile(r"""["'`}]((?!//)[\w./][\w./-]{0,200}\.(?:png|gif|jpe?g|svg|webp))["'`]""")


def read_html_with_requisites(
    body: bytes, charset: str, selection: Selection | None = None
) -> ParseResult:
    return read_html(body, charset, selection, partial(page_requisites, body, charset))


def page_requisites(body: bytes, charset: str, tree: turbohtml.Document) -> tuple[str, ...]:
    """Return the hrefs that a page needs. `tree` is what `parse_page` made of `body`."""
    # Flattening keeps only what is searched.
    tags = html_tags(decode_html(body, charset)[0]) if is_flattened(tree) else _tags_of(tree)
    return _distinct(_in_tags(tags))


def find_requisites(media_type: str, body: bytes, charset: str) -> tuple[str, ...]:
    """Return the hrefs that a file other than a page needs, such as a style sheet."""
    if media_type == "text/css":
        return _distinct(_in_css(decode_declared(body, charset, CHARSET_RULE)))
    if media_type == "image/svg+xml":
        return _distinct(_in_tags(xml_tags(decode_declared(body, charset, XML_ENCODING))))
    if media_type in SCRIPT_TYPES:
        text = decode(body, charset)
        # Scripts swap icons that no markup names, and those mostly lie beside the script.
        pictures = _distinct(found[1] for found in _PICTURE.finditer(text))[:MAX_GUESSES]
        return _distinct(chain(_in_module(text), pictures))
    return ()


def _tags_of(tree: turbohtml.Document) -> Iterator[Tag]:
    for element in chain(tree.iter_elements(_TAGS), tree.select(_STYLED)):
        name = element.tag.lower()
        attributes = {key: element.attr(key) or "" for key in element.attrs}
        has_text = name in ("style", "script", "noembed")
        if attributes or has_text:
            yield Tag(name, attributes, 0, 0, element.text if has_text else "")


def _in_tags(tags: Iterable[Tag], depth: int = 0) -> Iterator[str]:
    for tag in islice(tags, MAX_EXAMINED):
        for name, syntax, is_needed in url_attributes(tag.name, tag.attributes):
            if is_needed:
                yield from (span.href for span in syntax.find_urls(tag.attributes[name]))
        inner = tag.text if tag.name in FALLBACKS else tag.attributes.get("srcdoc")
        if tag.name == "style":
            yield from _in_css(tag.text)
        elif tag.name == "script" and tag.attributes.get("type", "").lower() == "module":
            yield from _in_module(tag.text)
        elif is_import_map(tag.name, tag.attributes):
            yield from (span.href for span in IMPORT_MAP.find_urls(tag.text))
        elif inner and depth < MAX_NESTING:
            yield from _in_tags(html_tags(normalise_newlines(inner)), depth + 1)


def _in_css(text: str) -> Iterator[str]:
    return (span.href for span in find_css_urls(text))


def _in_module(text: str) -> Iterator[str]:
    return (found[1] for pattern in (_IMPORT, _DYNAMIC_IMPORT) for found in pattern.finditer(text))


def _distinct(hrefs: Iterable[str]) -> tuple[str, ...]:
    kept: dict[str, None] = {}
    for href in map(str.strip, islice(hrefs, MAX_EXAMINED)):
        if href and not href[:20].lower().startswith(_NO_FILE):
            kept[href.partition("#")[0][: MAX_URL_CHARACTERS + 1]] = None
            if len(kept) == MAX_REQUISITES:
                break
    return tuple(kept)
