"""Lists the attributes of HTML and SVG that hold URLs, their syntax, and which a page needs."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from urllib.parse import quote

from spinrag.extract.html.links import refresh_target
from spinrag.extract.rewrite.css import UrlSpan, css_string, find_css_urls
from spinrag.extract.srcset import parse_srcset

_ENDS_CANDIDATE = re.compile(r"\s|^,|,$", re.A)
_MAPPED_MODULE = re.compile(r':\s*+("(?:[^"\\\x00-\x1f]|\\/){1,4000}+")')
_IS_MODULE_URL = re.compile(r"\.{0,2}/|[a-z]++:")


@dataclass(frozen=True, slots=True)
class Syntax:
    """A way in which URLs are written in the value of an attribute."""

    find_urls: Callable[[str], Iterator[UrlSpan]]
    format_url: Callable[[str], str] = str
    """This returns the text that replaces a URL, given its new href."""


def _whole(value: str) -> Iterator[UrlSpan]:
    yield UrlSpan(0, len(value), value)


def _candidates(srcset: str) -> Iterator[UrlSpan]:
    return (UrlSpan(start, start + len(href), href) for href, start, _ in parse_srcset(srcset))


def _refreshed(content: str) -> Iterator[UrlSpan]:
    if href := refresh_target(content):
        start = content.rindex(href)
        yield UrlSpan(start, start + len(href), href)


def _mapped_modules(import_map: str) -> Iterator[UrlSpan]:
    """Yield the modules in an import map. A value that ends in a slash is only a prefix."""
    found = (
        UrlSpan(*one.span(1), json.loads(one[1])) for one in _MAPPED_MODULE.finditer(import_map)
    )
    return (span for span in found if _IS_MODULE_URL.match(span.href) and span.href[-1] != "/")


def _module_string(href: str) -> str:
    return json.dumps(href if _IS_MODULE_URL.match(href) else f"./{href}").replace("<", "\\u003c")


URL = Syntax(_whole)
IMPORT_MAP = Syntax(_mapped_modules, _module_string)
SRCSET = Syntax(_candidates, lambda href: _ENDS_CANDIDATE.sub(lambda c: quote(c[0]), href))
CSS = Syntax(find_css_urls, css_string)
REFRESH = Syntax(_refreshed, lambda href: href.replace("'", "%27").replace('"', "%22"))

_HREF = {"href": URL, "xlink:href": URL}
_SRC = {"src": URL}
_LAZY = {
    **dict.fromkeys(("src", "data-src", "data-lazy-src", "data-original"), URL),
    **dict.fromkeys(("srcset", "data-srcset", "data-lazy-srcset"), SRCSET),
}
_REQUISITE_ATTRIBUTES: dict[str, dict[str, Syntax]] = {
    **dict.fromkeys(("img", "source", "audio", "iframe"), _LAZY),
    **dict.fromkeys(("frame", "embed", "track", "input"), _SRC),
    **{tag: {"background": URL} for tag in ("body", "table", "thead", "tbody", "tr", "td", "th")},
    **dict.fromkeys(("use", "feimage"), _HREF),
    **dict.fromkeys(("image", "script"), _SRC | _HREF),
    "video": _LAZY | {"poster": URL, "data-poster": URL},
    "object": {"data": URL},
    "param": {"value": URL},
    "link": {"href": URL, "imagesrcset": SRCSET},
    "?xml-stylesheet": {"href": URL},
}
_LINK_ATTRIBUTES: dict[str, dict[str, Syntax]] = {
    **dict.fromkeys(("a", "area"), _HREF),
    **{tag: {"cite": URL} for tag in ("blockquote", "q", "ins", "del")},
    **{tag: {"formaction": URL} for tag in ("button", "input")},
    "form": {"action": URL},
    "meta": {"content": REFRESH},
}
CSS_ATTRIBUTES = ("style", "fill", "stroke", "filter", "mask", "clip-path")
"""These attributes hold CSS, on any element."""
REQUISITE_TAGS = tuple(_REQUISITE_ATTRIBUTES)

_NEEDED_RELATIONS = frozenset(
    """stylesheet icon apple-touch-icon apple-touch-icon-precomposed mask-icon manifest preload
    modulepreload""".split()
)
_HINTS = frozenset(("prefetch", "prerender", "preconnect", "dns-prefetch"))


def url_attributes(tag: str, attributes: Mapping[str, str]) -> Iterator[tuple[str, Syntax, bool]]:
    """Yield the name and syntax of each attribute with URLs, and whether they are requisites."""
    for name, value in attributes.items():
        if name in CSS_ATTRIBUTES:
            if "(" in value:
                yield name, CSS, True
        elif syntax := _REQUISITE_ATTRIBUTES.get(tag, {}).get(name):
            if tag != "param" or _word(attributes, "name") in ("movie", "src"):
                yield name, syntax, _is_loaded(tag, attributes)
        elif syntax := _LINK_ATTRIBUTES.get(tag, {}).get(name):
            if tag != "meta" or _word(attributes, "http-equiv") == "refresh":
                yield name, syntax, False


def is_requested_unasked(tag: str, attributes: Mapping[str, str]) -> bool:
    """Return whether a browser requests the tag's URL by itself, though it is no requisite."""
    is_hint = tag == "link" and not _HINTS.isdisjoint(_word(attributes, "rel").split())
    return is_hint or tag == "meta"


def is_import_map(tag: str, attributes: Mapping[str, str]) -> bool:
    return tag == "script" and _word(attributes, "type") == "importmap"


def _is_loaded(tag: str, attributes: Mapping[str, str]) -> bool:
    if tag == "link":
        return not _NEEDED_RELATIONS.isdisjoint(_word(attributes, "rel").split())
    return tag != "input" or _word(attributes, "type") == "image"


def _word(attributes: Mapping[str, str], name: str) -> str:
    return attributes.get(name, "").strip().lower()
