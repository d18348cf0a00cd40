"""Which inputs of a search form are worth varying, as far as the form itself tells."""

import re

from spinrag.extensions.forms import keywords
from spinrag.extensions.forms.keywords import plain
from spinrag.extensions.forms.model import Control, Form, Part

MAX_BOXES = 3
MAX_MENUS = 8

_USUAL_SIZES = frozenset("5 10 12 15 20 24 25 30 36 40 48 50 60 75 96 100 200 250 500 1000".split())
_SCOPING = re.compile(r"type|db|collection|cat|section|scope|site|index|corpus|lang|source", re.I)
_NOT_FOR_WORDS = re.compile(r"\b(?:min|max|from|to|van|tot|price|prijs|year|jaar|date|datum|zip)\b")


def readied(form: Form) -> Form:
    """With empty boxes, the largest pages, and no option that sounds like a command."""
    return form._replace(controls=tuple(map(_readied, form.controls)))


def _readied(control: Control) -> Control:
    if control.part is Part.BOX:
        return control._replace(values=("",))
    if control.part is not Part.MENU:
        return control
    if sizes := _page_sizes(control):
        return control._replace(part=Part.FIXED, values=(max(sizes, key=int),), options=())
    options = (o for o in control.options if not keywords.ACTING.fullmatch(plain(o[0])))
    return control._replace(options=tuple(options))


def _page_sizes(menu: Control) -> list[str]:
    sizes = [value for value, _ in menu.options if re.fullmatch(r"[0-9]{1,4}", value)]
    if len(sizes) < max(2, len(menu.options) - 1):
        return []
    is_named = keywords.PAGE_SIZE.search(plain(f"{menu.name} {menu.label} {menu.options[-1][1]}"))
    shows_them = all(value in text for value, text in menu.options)
    return sizes if is_named or (shows_them and _USUAL_SIZES.issuperset(sizes)) else []


def boxes_of(form: Form) -> list[str]:
    """Their names, the likeliest first."""
    boxes = [box for box in form.parts(Part.BOX) if not _NOT_FOR_WORDS.search(plain(box.name))]
    return [box.name for box in sorted(boxes, key=lambda box: not _is_main(box))][:MAX_BOXES]


def _is_main(box: Control) -> bool:
    name = plain(box.name)
    is_named = keywords.QUERY_NAMES.fullmatch(name) or keywords.SEARCHING.search(name)
    return box.type == "search" or bool(is_named)


def menus_of(form: Form) -> dict[str, list[str]]:
    """By name, the values that each does not have already."""
    menus = {
        menu.name: [*dict.fromkeys(value for value, _ in menu.options if (value,) != menu.values)]
        for menu in form.parts(Part.MENU)
        if not is_sorting(menu)
    }
    return dict([(name, values) for name, values in menus.items() if values][:MAX_MENUS])


def is_sorting(menu: Control) -> bool:
    """A catalogue of beetles has a menu `order` too, but with more options, and others."""
    orders = sum(bool(keywords.SORTING.search(plain(f"{v} {text}"))) for v, text in menu.options)
    name = plain(f"{menu.name} {menu.label}")
    is_named = keywords.SORTING.search(name) and (
        orders or len(menu.options) <= 8 or "sort" in name
    )
    return bool(is_named) or orders * 2 > len(menu.options)


def identity_of(form: Form) -> tuple[str, str]:
    """What it has in common with its like at other URLs, and with the same form on other pages.

    Hidden fields often name the page that they stand on, so few of them count. A short and a long
    form with the same box are one.
    """
    inputs = boxes_of(form)[:1] or sorted(menus_of(form))
    scoping = [c for c in form.controls if c.type == "hidden" and _SCOPING.search(c.name)]
    return "&".join(inputs), "&".join([form.action, *(f"{c.name}={c.values[0]}" for c in scoping)])
