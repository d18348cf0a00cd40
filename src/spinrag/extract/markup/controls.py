"""Removes controls, icons and hidden helpers, and keeps the names of things that have no text."""

import re

from turbohtml import Element, Text

from spinrag.extract.html.elements import cut, has_blocks, has_text, is_in_sentence, select
from spinrag.extract.html.visible_text import HEADINGS, NEVER_SHOWN
from spinrag.extract.markup.generators import Markup
from spinrag.model.text import one_line

MAX_NAME_CHARACTERS = 200
MAX_HELPER_CHARACTERS = 100  # more hidden text than this is the rest of a "read more"
MAX_ICONS = 3  # in one line
MAX_BUTTON_WORDS = 4  # a button with more is a question or a title that unfolds something

HIDDEN = "[hidden]:not([hidden=until-found]), [style*='display:none'], [style*='display: none']"

_LINES = ", ".join(("td, th, dd, dt, li, p", *HEADINGS))
_NAMED_LINES = frozenset(("td", "th", "dd", "dt", *HEADINGS))
_ICON_NAME = re.compile(r"[a-z_]+|\W+")


def remove_never_shown(root: Element) -> None:
    """Remove scripts, drawings and the fields of forms. A drawing may leave its name."""
    for element in reversed(list(root.iter_elements((*NEVER_SHOWN, "template")))):
        name = _name_of_drawing(element) if element.tag == "svg" else ""
        element.replace_with(Text(f" {name} " if name else " "))


def remove_controls(root: Element, markup: Markup) -> None:
    for element in reversed(select(root, markup.controls)):
        if element.tag in ("td", "th") or element.closest("pre"):
            element.extract()
        else:
            cut(element)
    for element in root.select(f"button, rt, rp, [aria-hidden=true], [role=img], {HIDDEN}"):
        _simplify(element)
    for element in select(root, markup.screen_reader_text):
        if not _stands_for_an_icon(element):
            cut(element)


def _simplify(element: Element) -> None:
    tag, text = element.tag, element.text.strip()
    if tag in ("rt", "rp"):  # a reading aid would split the word that it is written over
        element.extract()
    elif not text:
        if tag != "img" and (name := element.attr("aria-label")) and needs_name(element):
            element.text = f" {one_line(name, MAX_NAME_CHARACTERS)} "
    elif tag == "button":
        if _is_control(element, text):
            cut(element)
    elif len(text) <= MAX_HELPER_CHARACTERS and _is_helper(element, text):
        cut(element)


def _is_control(button: Element, text: str) -> bool:
    """Return False for a button that is part of a sentence, or the title of what it unfolds."""
    if button.closest("pre"):
        return True
    if is_in_sentence(button) or button.attr("role") == "tab":
        return False
    if (line := button.closest(_LINES)) and line.tag in _NAMED_LINES and line.text.strip() == text:
        return False
    return len(text.split()) <= MAX_BUTTON_WORDS and not text.endswith("?")


def _is_helper(element: Element, text: str) -> bool:
    """Return whether a short text is an icon's name or hidden. Blocks are judged later."""
    if element.tag not in ("span", "i", "a", "em", "b", "small", "label") or has_blocks(element):
        return False
    if element.matches(HIDDEN):
        return True
    if element.attr("aria-hidden") != "true" or not _ICON_NAME.fullmatch(text):
        return False
    # A tick may be all that a cell says, and animated text is hidden in many such pieces.
    line = element.closest(_LINES) or element.parent or element
    pieces = [e for e in line.select("[aria-hidden=true]")[: MAX_ICONS + 1] if has_text(e)]
    return len(pieces) <= MAX_ICONS and line.text.strip() != text


def _stands_for_an_icon(element: Element) -> bool:
    """Return whether text for screen readers is all that its cell or its heading says."""
    line = element.closest(_LINES)
    if line is None or line == element or line.tag not in _NAMED_LINES:
        return False
    return line.text.strip() == element.text.strip()


def _name_of_drawing(svg: Element) -> str:
    if svg.attr("aria-hidden") == "true":
        return ""
    title = svg.find("title")
    name = svg.attr("aria-label") or (title.text if title else "")
    return one_line(name, MAX_NAME_CHARACTERS) if name and needs_name(svg) else ""


def needs_name(element: Element) -> bool:
    """Return whether a picture stands for a word: alone in a cell or a heading, or in a sentence.

    Inside a link or a button, or beside the words of a heading, it only decorates them.
    """
    line = element.closest(_LINES)
    if line is None or element.closest("button, a[href^='#']"):
        return False
    if line.text.strip() == element.text.strip():
        return line.tag in _NAMED_LINES
    link = element.closest("a")
    is_decoration = line.tag in HEADINGS or (link and link.text.strip() != element.text.strip())
    return element.tag != "button" and not is_decoration
