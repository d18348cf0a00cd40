"""Splits the stored text of a page into headings and paragraphs for display."""

from collections.abc import Sequence
from typing import NamedTuple

from spinrag.model.document import Heading

MAX_CHARACTERS = 300_000  # this is a hundred printed pages, and more would make a browser slow


class OutlineBlock(NamedTuple):
    """A heading with its level, or a paragraph, which has level 0."""

    text: str
    level: int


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
