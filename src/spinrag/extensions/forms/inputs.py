"""Choosing the inputs of a search form that are worth varying, from its markup alone."""

import re

from spinrag.extensions.forms import keywords
from spinrag.extensions.forms.keywords import normalize
from spinrag.extensions.forms.model import Control, ControlKind, Form

MAX_BOXES = 3
MAX_MENUS = 8

_USUAL_SIZES = frozenset("5 10 12 15 20 24 25 30 36 40 48 50 60 75 96 100 200 250 500 1000".split())
_SCOPING = re.compile(r"type|db|collection|cat|section|scope|site|index|corpus|lang|source", re.I)
_NOT_FOR_WORDS = re.compile(r"\b(?:min|max|from|to|van|tot|price|prijs|year|jaar|date|datum|zip)\b")


def prepare_form(form: Form) -> Form:
    """Empty the text boxes, choose the largest page size, and drop options that name an action."""
    return form._replace(controls=tuple(map(_prepare_control, form.controls)))


def _prepare_control(control: Control) -> Control:
    if control.kind is ControlKind.BOX:
        return control._replace(values=("",))
    if control.kind is not ControlKind.MENU:
        return control
    if sizes := _page_sizes(control):
        return control._replace(kind=ControlKind.FIXED, values=(max(sizes, key=int),), options=())
    options = (o for o in control.options if not keywords.ACTIONS.fullmatch(normalize(o[0])))
    return control._replace(options=tuple(options))


def _page_sizes(menu: Control) -> list[str]:
    sizes = [value for value, _ in menu.options if re.fullmatch(r"[0-9]{1,4}", value)]
    if len(sizes) < max(2, len(menu.options) - 1):
        return []
    words = normalize(f"{menu.name} {menu.label} {menu.options[-1][1]}")
    is_named = keywords.PAGE_SIZE.search(words)
    shows_them = all(value in text for value, text in menu.options)
    return sizes if is_named or (shows_them and _USUAL_SIZES.issuperset(sizes)) else []


def boxes_of(form: Form) -> list[str]:
    """Return the names of the text boxes, with the likeliest search box first."""
    boxes = [box for box in form.boxes if not _NOT_FOR_WORDS.search(normalize(box.name))]
    return [box.name for box in sorted(boxes, key=lambda box: not _is_main(box))][:MAX_BOXES]


def _is_main(box: Control) -> bool:
    name = normalize(box.name)
    is_named = keywords.QUERY_NAMES.fullmatch(name) or keywords.SEARCHING.search(name)
    return box.type == "search" or bool(is_named)


def menus_of(form: Form) -> dict[str, list[str]]:
    """Return the values of each menu that does not sort, other than its default."""
    menus = {
        menu.name: [*dict.fromkeys(value for value, _ in menu.options if (value,) != menu.values)]
        for menu in form.menus
        if not is_sorting(menu)
    }
    return dict([(name, values) for name, values in menus.items() if values][:MAX_MENUS])


def is_sorting(menu: Control) -> bool:
    """Return whether a menu sorts. A menu `order` of beetles has more options, and other ones."""
    orders = sum(bool(keywords.SORTING.search(normalize(" ".join(o)))) for o in menu.options)
    name = normalize(f"{menu.name} {menu.label}")
    is_named = keywords.SORTING.search(name) and (
        orders or len(menu.options) <= 8 or "sort" in name
    )
    return bool(is_named) or orders * 2 > len(menu.options)


def identity_of(form: Form) -> tuple[str, str]:
    """Return a key for the inputs of a form, and a key for the place that it searches.

    Hidden fields often name the page that they are on, so few of them count. A short and a long
    form with the same box are one.
    """
    inputs = boxes_of(form)[:1] or sorted(menus_of(form))
    scoping = [c for c in form.controls if c.type == "hidden" and _SCOPING.search(c.name)]
    return "&".join(inputs), "&".join([form.action, *(f"{c.name}={c.values[0]}" for c in scoping)])
