"""Parses the `srcset` attribute of an image, as the HTML standard does."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_CANDIDATE = re.compile(r"[\s,]*+(\S*[^\s,])(?:,++|((?:[^,(]++|\([^)]*+\)?)*+))|[\s,]++", re.A)


class ImageCandidate(NamedTuple):
    """One entry of a `srcset`. Its URL may have commas, but no spaces."""

    href: str
    start: int
    """This is the offset of `href` in the attribute."""
    descriptor: str
    """This is a width such as `300w`, a density such as `2x`, or empty."""


def parse_srcset(srcset: str) -> Iterator[ImageCandidate]:
    for found in _CANDIDATE.finditer(srcset):
        if found[1]:
            yield ImageCandidate(found[1], found.start(1), (found[2] or "").strip())
