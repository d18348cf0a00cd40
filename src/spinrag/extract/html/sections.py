"""Extracts the text of a page, and finds where its sections start."""

from collections.abc import Iterator, Sequence
from itertools import islice

from turbohtml import Element, Node, Text

from spinrag.extract.html.fragments import fragment_of
from spinrag.extract.html.visible_text import HEADINGS, element_line, text_of
from spinrag.extract.text import (
    FRAGMENT_CHARACTERS,
    MAX_TEXT_CHARACTERS,
    TITLE_CHARACTERS,
    TOO_MUCH_TEXT,
    normalise_text,
)
from spinrag.model.document import TERM, Heading
from spinrag.model.text import one_line

MAX_HEADINGS = 5_000
MAX_OUTLINE_CHARACTERS = 300_000  # of all headings and their ids: 60 for each

MARK = "\0"
"""It surrounds a heading's number in the text, to show its place. No parsed page holds one."""

_LEVELS = {tag: int(tag[1]) for tag in HEADINGS} | {"dt": TERM}


def find_headings(parts: Sequence[Node]) -> list[tuple[Element, Heading]]:
    """Return the headings, still without offsets, and the terms that can be linked to."""
    found = []
    room = MAX_OUTLINE_CHARACTERS
    for element, fragment in islice(_candidates(parts), MAX_HEADINGS):
        if text := element_line(element, TITLE_CHARACTERS).rstrip("¶ "):
            fragment = one_line(fragment, FRAGMENT_CHARACTERS)
            if (room := room - len(text) - len(fragment)) < 0:
                break
            found.append((element, Heading(_LEVELS[element.tag], text, fragment)))
    return found


def _candidates(parts: Sequence[Node]) -> Iterator[tuple[Element, str]]:
    for part in parts:
        for element in part.iter_elements(_LEVELS, include_self=True):
            if (fragment := fragment_of(element)) or element.tag != "dt":
                yield element, fragment


def sectioned_text(parts: Sequence[Node]) -> tuple[str, tuple[Heading, ...], str]:
    """Return the text of `parts`, the headings in it, and a remark if there was too much."""
    found = find_headings(parts)
    for number, (element, _) in enumerate(found):
        element.insert(0, Text(f"{MARK}{number}{MARK}"))
    pieces = "\n".join(map(text_of, parts)).split(MARK)
    sections: list[str] = []
    headings = []
    offset = 0
    for mark, piece in zip(["", *pieces[1::2]], pieces[::2], strict=True):
        if mark and offset < MAX_TEXT_CHARACTERS:
            level, words, fragment, _ = found[int(mark)][1]
            headings.append(Heading(level, words, fragment, offset))
        if section := normalise_text(piece)[0]:
            sections.append(section)
            offset += len(section) + 1
    text = "\n".join(sections)
    is_cut = max(len(text), *map(len, pieces)) > MAX_TEXT_CHARACTERS
    return text[:MAX_TEXT_CHARACTERS], tuple(headings), TOO_MUCH_TEXT if is_cut else ""
