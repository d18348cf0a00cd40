"""A page's stored text, as headings and paragraphs again."""

from collections.abc import Sequence
from typing import NamedTuple

from spinrag.model.document import Heading

MAX_CHARACTERS = 300_000  # a hundred printed pages; more would only make a browser slow


class OutlineBlock(NamedTuple):
    text: str
    level: int
    """That of its heading, or 0 for a paragraph."""


def blocks(text: str, headings: Sequence[Heading]) -> list[OutlineBlock]:
    starts = {heading.offset: heading for heading in headings}
    found, offset = [], 0
    for line in text[:MAX_CHARACTERS].split("\n"):
        heading = starts.get(offset)
        # A section may start without a line for its heading, as a page of a PDF does.
        is_heading = heading and heading.text and line.startswith(heading.text)
        if line.strip():
            found.append(OutlineBlock(line, heading.level if heading and is_heading else 0))
        offset += len(line) + 1
    return found
