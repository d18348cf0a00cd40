"""Keeps inline markup from fusing words and numbers, and writes out what it means."""

import re

from turbohtml import Element, Text

from spinrag.extract.html.elements import set_apart
from spinrag.extract.markup.verbatim import verbatim

_ORDINAL = re.compile(r"st|nd|rd|th|er|re|ère|ème|de|ste")
_SIMPLE_EXPONENT = re.compile(r"[-+\u2212]?[\w.]+")
_BOXES = ("a", "span", "label", "time", "small", "data")
_TASKS = "li > input[type=checkbox], li > :is(p, label, span) > input[type=checkbox]"


def simplify_inline(root: Element) -> None:
    for element in list(root.iter_elements(("sup", "sub", "del", "s", "strike", "ins", "input"))):
        if (tag := element.tag) == "input":
            _mark_task(element)
        elif tag in ("sup", "sub"):
            _write_script(element)
        elif _is_whole_word(element):
            set_apart(element)
    for element in root.select(f":is({', '.join(_BOXES)}) + :is({', '.join(_BOXES)})"):
        _separate_boxes(element)


def _mark_task(box: Element) -> None:
    """Write the tick of a task list. The check boxes of a form can be changed, and say nothing."""
    if box.matches(_TASKS) and (box.matches("[disabled]") or box.closest("[class*=task]")):
        box.replace_with(verbatim("[x]" if box.checked else "[ ]"), Text(" "))


def _write_script(element: Element) -> None:
    """Write 2^10 and x_i. H2O, 1st and a trade mark stay as they are typed."""
    text, before, after = element.text.strip(), element.previous_sibling, element.next_sibling
    base = before.text[-1:] if before is not None else ""
    is_raised, is_followed = element.tag == "sup", after is not None and after.text[:1].isalnum()
    element.tag = "span"
    if not any(map(str.isalnum, text)) or not (base.isalnum() or base in (")", "]")):
        if is_followed and text[-1:].isalnum():
            element.insert_after(Text(" "))
    elif element.find("a") or text.startswith("[") or text in ("TM", "SM"):  # a note's mark
        set_apart(element)
    elif not _is_part_of_word(base, text, is_raised):
        is_simple = _SIMPLE_EXPONENT.fullmatch(text) and not is_followed
        sign = "^" if is_raised else "_"
        element.text = f"{sign}{text}" if is_simple else f"{sign}({text})"


def _is_part_of_word(base: str, text: str, is_raised: bool) -> bool:
    if is_raised:
        return base.isdigit() and _ORDINAL.fullmatch(text) is not None
    return not base.isdigit() and text.isdigit()


def _is_whole_word(change: Element) -> bool:
    """Return False for a correction within a word, such as colo<ins>u</ins>r."""
    neighbours = (change.previous_sibling, change.next_sibling)
    is_paired = any(isinstance(n, Element) and n.tag in ("del", "ins") for n in neighbours)
    return change.tag != "ins" or is_paired or not change.text.isalpha()


def _separate_boxes(element: Element) -> None:
    """Put a space between two links or labels that only a style sheet sets apart."""
    before = element.previous_sibling
    if not isinstance(before, Element):
        return
    left, right = before.text[-1:], element.text[:1]
    if not (left.isalnum() and (right.isalnum() or right in ("$", "€", "£"))):
        return
    if before.tag == element.tag == "a":
        is_apart = before.attr("href") != element.attr("href")
    else:  # a word may be split between equal spans, or have its first letter in one of its own
        is_styled = (before.tag, before.attr("class")) != (element.tag, element.attr("class"))
        is_apart = (left.islower() and right.isupper()) or (is_styled and len(before.text) > 1)
    if is_apart and not element.closest("code, kbd, samp, tt, .sig"):
        element.insert_before(Text(" "))
