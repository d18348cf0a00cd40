"""Extracts the text of a page, and finds where its sections start."""

from collections.abc import Iterator, Sequence
from itertools import islice

from turbohtml import Element, Text

from spinrag.extract.html.fragments import fragment_of
from spinrag.extract.html.visible_text import HEADINGS, element_line, fix_word_breaks, text_of
from spinrag.extract.markup.icons import MAX_NAME_CHARACTERS, needs_name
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

_SPACE_IN_CODE = "\ufdd0"  # no text has this character, and tidying leaves it alone
_LEVELS = {tag: int(tag[1]) for tag in HEADINGS} | {"dt": TERM}


def find_headings(parts: Sequence[Element]) -> list[tuple[Element, Heading]]:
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


def _candidates(parts: Sequence[Element]) -> Iterator[tuple[Element, str]]:
    for part in parts:
        for element in part.iter_elements(_LEVELS, include_self=True):
            if (fragment := fragment_of(element)) or element.tag != "dt":
                yield element, fragment


def sectioned_text(parts: Sequence[Element]) -> tuple[str, tuple[Heading, ...], str]:
    """Return the text of `parts`, the headings in it, and a remark if there was too much."""
    for part in parts:
        _name_images(part)
        fix_word_breaks(part)
    found = find_headings(parts)
    for number, (element, _) in enumerate(found):
        element.insert(0, Text(f"{MARK}{number}{MARK}"))
    for part in parts:
        _keep_indentation(part)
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
    text = text[:MAX_TEXT_CHARACTERS].replace(_SPACE_IN_CODE, " ")
    return text, tuple(headings), TOO_MUCH_TEXT if is_cut else ""


def plain_text(part: Element) -> str:
    """Return the text of a part whose sections do not matter."""
    if not len(part):
        return ""
    fix_word_breaks(part)
    return normalise_text(text_of(part))[0]


def _name_images(part: Element) -> None:
    """Put the `alt` in the place of an image that stands for a word, such as a tick or an emoji."""
    for image in list(part.iter_elements("img")):
        if (name := image.attr("alt")) and needs_name(image):
            image.replace_with(Text(f" {one_line(name, MAX_NAME_CHARACTERS)} "))


def _keep_indentation(part: Element) -> None:
    for pre in part.iter_elements("pre", include_self=True):
        if len(pre) == 1 and isinstance(code := pre[0], Text) and pre.matches("[class]"):
            lines = code.data.expandtabs(4).split("\n")
            code.data = "\n".join(map(str.rstrip, lines)).replace(" ", _SPACE_IN_CODE)
