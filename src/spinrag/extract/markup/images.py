"""Gives each image the URL that a browser would load in the end."""

import re

from turbohtml import Element

_LAZY_SOURCES = ("data-src", "data-lazy-src", "data-original", "data-lazyload", "data-echo")
_SOURCE_SETS = ("srcset", "data-srcset", "data-lazy-srcset")
_CANDIDATE = re.compile(r"[\s,]*+(\S+?)(?:,(?=\s|$)|(?:\s++(\d{1,6})[\d.]*+[wx])?\s*+(?:,|$))")


def load_lazy_images(root: Element) -> None:
    """Replace placeholders, and drop the copy that a page offers to browsers without scripts."""
    last = None
    for image in list(root.iter_elements("img")):
        source = _source_of(image)
        if source and source == last and image.closest("noscript"):
            image.extract()
        elif source:
            image.attrs["src"] = last = source
        elif (copy := image.next_sibling) and isinstance(copy, Element) and copy.tag == "noscript":
            image.extract()


def _source_of(image: Element) -> str:
    for source in map(image.attr, (*_LAZY_SOURCES, "src")):
        if source and not source.startswith("data:"):
            return source
    picture = image.closest("picture")
    for element in (image, *(picture.select("source") if picture else ())):
        for sources in filter(None, map(element.attr, _SOURCE_SETS)):
            if not sources.startswith("data:") and (found := _CANDIDATE.findall(sources[:5000])):
                return str(max(found, key=lambda candidate: int(candidate[1] or 1))[0])
    return ""
