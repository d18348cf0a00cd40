"""Gives each image the URL that a browser would load in the end."""

import re
from collections.abc import Iterator
from itertools import islice

from turbohtml import Element

from spinrag.extract.srcset import parse_srcset

MAX_SOURCES = 10  # of a `picture`

_LAZY_SOURCES = ("data-src", "data-lazy-src", "data-original", "data-lazyload", "data-echo")
_LAZY_SOURCE_SETS = ("data-srcset", "data-lazy-srcset")
_MISSING_COMMA = re.compile(r"(?<!\S)(\S++(?<!,) [^\s,]++) (?!,)")  # as in `a.png 1x b.png 2x`


def load_lazy_images(root: Element) -> None:
    """Replace placeholders, and drop the copy that a page offers to browsers without scripts."""
    last = None
    for image in list(root.iter_elements("img")):
        source = next(filter(_is_real, _sources_of(image)), "")
        if source and source == last and image.closest("noscript"):
            image.extract()
        elif source:
            image.attrs["src"] = last = source
        elif (copy := image.next_sibling) and isinstance(copy, Element) and copy.tag == "noscript":
            image.extract()


def _is_real(source: str) -> bool:
    """Return False for a placeholder, and for a template such as `a_{width}x.jpg`."""
    return bool(source) and not source.startswith("data:") and "{" not in source


def _sources_of(image: Element) -> Iterator[str]:
    yield from (image.attr(name) or "" for name in _LAZY_SOURCES)
    yield from (_largest(image.attr(name) or "") for name in _LAZY_SOURCE_SETS)
    yield image.attr("src") or ""
    picture = image.closest("picture")
    for element in (
        image,
        *islice(picture.iter_elements("source") if picture else (), MAX_SOURCES),
    ):
        yield from (_largest(element.attr(name) or "") for name in ("srcset", *_LAZY_SOURCE_SETS))


def _largest(srcset: str) -> str:
    """Return the URL with the largest descriptor."""
    if not srcset:
        return ""
    sizes: dict[str, int] = {}
    for href, _, descriptor in parse_srcset(_MISSING_COMMA.sub(r"\1, ", " ".join(srcset.split()))):
        sizes[href] = _size_of(descriptor) if descriptor else sizes.get(href, 1)
    return max(sizes, key=sizes.__getitem__, default="")


def _size_of(descriptor: str) -> int:
    digits = descriptor.rstrip("wx").partition(".")[0]
    return int(digits) if digits.isdecimal() and len(digits) < 7 else 1
