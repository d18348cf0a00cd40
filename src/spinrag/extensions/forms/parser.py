"""Parsing the forms of an HTML page, with the controls that a browser would submit."""

import re
from collections.abc import Iterator
from itertools import islice

import turbohtml
from turbohtml import Element

from spinrag.extensions.forms.model import Control, ControlKind, Form, Pair
from spinrag.extract.charset import query_codec, standard_name
from spinrag.extract.html.links import find_base_href, resolve_base
from spinrag.extract.html.tree import parse_page
from spinrag.extract.html.visible_text import HEADINGS
from spinrag.model.document import UnreadableError
from spinrag.model.text import one_line
from spinrag.model.url import MAX_URL_CHARACTERS, UrlResolver

MAX_FORMS = 100  # of a page
MAX_CONTROLS = 2_000  # of a page
MAX_OPTIONS = 2_000  # of a menu
LABEL_CHARACTERS = 100

_FORM = re.compile(rb"<\0?f\0?o\0?r\0?m\0?[\s>]", re.IGNORECASE)  # also in UTF-16
_PERSONAL = ("password", "file", "email", "tel", "url", "textarea")
_FIXED = ("hidden", "number", "range", "color", "date", "datetime-local", "month", "week", "time")
_ICON = re.compile(r"delete|remove|trash|cart|subscribe|upload")  # in the class of a bare button
_CHECKABLE = ("radio", "checkbox")


def parse_forms(url: str, body: bytes, charset: str) -> list[Form]:
    if not _FORM.search(body):
        return []
    try:
        tree, encoding, _ = parse_page(body, charset)
    except UnreadableError:
        return []
    for template in reversed(list(tree.iter_elements("template"))):
        template.extract()
    page = _FormParser(url, tree)
    return [
        form
        for element, fields in _with_fields(tree)
        if (form := page.form(element, fields, encoding or "UTF-8"))
    ]


def _with_fields(tree: turbohtml.Document) -> list[tuple[Element, list[Element]]]:
    owned: dict[Element, list[Element]] = {e: [] for e in _first(tree, "form", MAX_FORMS)}
    by_id = {form.attr("id"): form for form in reversed(owned)}
    unclosed = None
    tags = ("form", "input", "select", "textarea", "button")
    for element in islice(tree.iter_elements(tags), MAX_CONTROLS):
        if element.tag == "form":  # Between the rows of a table, the parser leaves it empty.
            is_in_table = getattr(element.parent, "tag", "") in ("table", "tbody", "thead", "tr")
            unclosed = element if is_in_table else None
            continue
        named = element.attr("form")
        owner = (element.closest("form") or unclosed) if named is None else by_id.get(named)
        if owner in owned and not _has(element, "disabled"):
            if not element.closest("fieldset[disabled], datalist"):
                owned[owner].append(element)
    return list(owned.items())


class _FormParser:
    def __init__(self, url: str, tree: turbohtml.Document) -> None:
        self._url = url
        self._base = UrlResolver(resolve_base(url, find_base_href(tree)))
        self._labels = {e.attr("for"): e for e in _first(tree, "label", MAX_CONTROLS)}

    def form(self, element: Element, fields: list[Element], encoding: str) -> Form | None:
        if not (action := self._action(element.attr("action") or "")):
            return None
        accepted = (element.attr("accept-charset") or "")[:200].replace(",", " ").split()
        encoding = next(filter(None, map(standard_name, accepted)), encoding)
        controls = _grouped(c for field in fields if (c := self._control(field, encoding)))
        names = _attrs(element, "role", "id", "class", "name", "aria-label", "title")
        legend = element.find("legend")
        role = "search" if element.closest("search, [role=search]") else ""
        return Form(
            action,
            _method(element.attr("method") or ""),
            query_codec(encoding),
            one_line(f"{role} {names} {legend.text if legend else ''}", 3 * LABEL_CHARACTERS),
            controls,
            "nofollow" in (element.attr("rel") or "").lower(),
            _heading_of(element),
        )

    def _action(self, href: str) -> str:
        """Resolve an action. An empty one means the page itself, whatever its base URL."""
        url = self._base.resolve(href) if href.strip() else self._url
        return url.partition("?")[0] if url and len(url) <= MAX_URL_CHARACTERS else ""

    def _control(self, field: Element, encoding: str) -> Control | None:
        type, name = _type_of(field), field.attr("name") or ""
        value = (field.attr("value") or "")[: MAX_URL_CHARACTERS + 1]
        if type in ("reset", "button"):
            return None
        if type in ("submit", "image"):
            return self._button(field, type, name, value)
        label = self._label(field)
        if type in _PERSONAL:
            return Control(ControlKind.PERSONAL, type, name, (), label)
        if not name:
            return None
        if type == "select":
            return _select(field, name, label)
        if type in _CHECKABLE:
            value = value if _has(field, "value") else "on"
            values = (value,) * _has(field, "checked")
            return Control(ControlKind.MENU, type, name, values, label, ((value, label),))
        if type == "hidden" and name.lower() == "_charset_":
            value = encoding
        is_fixed = type in _FIXED or _has(field, "readonly") or _has(field, "hidden")
        kind = ControlKind.FIXED if is_fixed else ControlKind.BOX
        return Control(kind, type, name, (value,), label)

    def _button(self, field: Element, type: str, name: str, value: str) -> Control | None:
        image = field.find("img")
        text = field.text.strip() if field.tag == "button" else value
        label = text or _attrs(field, "aria-label", "title", "alt") or (image and image.attr("alt"))
        href, method = field.attr("formaction"), field.attr("formmethod")
        action = "" if href is None else self._action(href)
        if href is not None and not action:
            return None
        label = label or " ".join(_ICON.findall(field.attr("class") or ""))
        label = one_line(label, LABEL_CHARACTERS)
        method = "" if method is None else _method(method)
        return Control(ControlKind.BUTTON, type, name, (value,), label, (), action, method)

    def _label(self, field: Element) -> str:
        element = self._labels.get(field.attr("id") or "") or field.closest("label")
        own = next(element.stripped_strings, "") if element else ""
        hints = _attrs(field, "placeholder", "aria-label", "title")
        return one_line(f"{own} {hints}", LABEL_CHARACTERS)


def _heading_of(form: Element) -> str:
    before = (node for node in form.previous_siblings if isinstance(node, Element))
    near = (*islice(form.iter_elements(HEADINGS), 1), *islice(before, 1))
    return one_line(" ".join(e.text for e in near if e.tag in HEADINGS), LABEL_CHARACTERS)


def _select(field: Element, name: str, label: str) -> Control:
    options: list[Pair] = []
    selected = []
    for option in islice(field.iter_elements("option"), MAX_OPTIONS):
        text, value = " ".join(option.text.split()), option.attr("value")
        value = (text if value is None else value)[: MAX_URL_CHARACTERS + 1]
        is_usable = not (_has(option, "disabled") or option.closest("optgroup[disabled]"))
        if is_usable:
            options.append((value, one_line(text, LABEL_CHARACTERS)))
        if _has(option, "selected"):
            selected.append((value,) * is_usable)
    if _has(field, "multiple"):
        values = tuple(value for one in selected for value in one)
    else:
        values = selected[-1] if selected else tuple(value for value, _ in options[:1])
    return Control(ControlKind.MENU, "select", name, values, label, tuple(options))


def _grouped(controls: Iterator[Control]) -> tuple[Control, ...]:
    """Merge the radio buttons or checkboxes of one name into one menu."""
    groups: dict[object, Control] = {}
    for number, control in enumerate(controls):
        key = (control.type, control.name) if control.type in _CHECKABLE else number
        if first := groups.get(key):
            is_radio = control.type == "radio"
            values = (control.values or first.values) if is_radio else first.values + control.values
            control = first._replace(values=values, options=first.options + control.options)
        groups[key] = control
    return tuple(groups.values())


def _type_of(field: Element) -> str:
    if field.tag in ("select", "textarea"):
        return field.tag
    type = (field.attr("type") or "").lower()
    if field.tag == "button":
        return type if type in ("reset", "button") else "submit"
    return type or "text"


def _method(text: str) -> str:
    """Keep an unknown method. A browser would use GET, but `delete` is meant for a script."""
    return one_line(text, 10).lower() or "get"


def _first(tree: turbohtml.Document, tag: str, limit: int) -> Iterator[Element]:
    return islice(tree.iter_elements(tag), limit)


def _has(element: Element, attribute: str) -> bool:
    return element.attr(attribute) is not None


def _attrs(element: Element, *attributes: str) -> str:
    return " ".join(filter(None, map(element.attr, attributes)))
