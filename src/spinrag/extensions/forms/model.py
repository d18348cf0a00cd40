"""An HTML form, and the URLs that submitting it can produce."""

from collections.abc import Iterator, Mapping
from enum import StrEnum
from typing import Any, NamedTuple, Self
from urllib.parse import urlencode

Pair = tuple[str, str]


class ControlKind(StrEnum):
    BOX = "box"  # a text box
    MENU = "menu"  # a select, a group of radio buttons, or a group of checkboxes
    FIXED = "fixed"  # a hidden, number or date field, which is sent as it stands
    BUTTON = "button"
    PERSONAL = "personal"  # for a password, an address, a file or a message


class Control(NamedTuple):
    """One input of a form. It is stored as a JSON array, so the order of the fields is fixed."""

    kind: ControlKind
    type: str
    """This is the HTML input type, or "select" or "textarea"."""
    name: str
    values: tuple[str, ...]
    """These are sent if the control is left alone."""
    label: str = ""
    options: tuple[Pair, ...] = ()
    """These are its possible values, each with its text."""
    action: str = ""
    method: str = ""
    """A button that overrides its form has an action or a method."""


class Form(NamedTuple):
    action: str
    """This URL has no query, since a GET submission replaces that."""
    method: str
    codec: str
    label: str
    """This joins the form's role, id, classes, name and legend."""
    controls: tuple[Control, ...]
    is_nofollow: bool = False
    heading: str = ""
    """This is the heading in the form, or right before it."""

    @property
    def boxes(self) -> list[Control]:
        return [control for control in self.controls if control.kind is ControlKind.BOX]

    @property
    def menus(self) -> list[Control]:
        return [control for control in self.controls if control.kind is ControlKind.MENU]

    @property
    def buttons(self) -> list[Control]:
        return [control for control in self.controls if control.kind is ControlKind.BUTTON]

    def with_button(self, button: Control | None) -> Self:
        """Return the form as it is when this button submits it."""
        controls = tuple(c for c in self.controls if c is button or c.kind != ControlKind.BUTTON)
        if button is None:
            return self._replace(controls=controls)
        action, method = button.action or self.action, button.method or self.method
        return self._replace(action=action, method=method, controls=controls)

    def url_for(self, chosen: Mapping[str, str]) -> str:
        """Return the URL that submits these values. The form must have at most one button."""
        query = urlencode([*self._entries(chosen)], False, "*", self.codec, "xmlcharrefreplace")
        return f"{self.action}?{query.replace('~', '%7E')}"

    def _entries(self, chosen: Mapping[str, str]) -> Iterator[Pair]:
        for kind, type, name, values, *_ in self.controls:
            if type == "image":
                yield from ((f"{name}.{axis}".lstrip("."), "0") for axis in "xy")
            elif name in chosen and kind in (ControlKind.BOX, ControlKind.MENU):
                yield name, chosen[name]
            elif name:
                yield from ((name, value) for value in values)

    @classmethod
    def from_json(cls, row: list[Any]) -> Self:
        action, method, codec, label, rows, *more = row
        controls = []
        for kind, type, name, values, text, options, *rest in rows:
            kind, pairs = ControlKind(kind), tuple(map(tuple, options))
            controls.append(Control(kind, type, name, tuple(values), text, pairs, *rest))
        return cls(action, method, codec, label, tuple(controls), *more)
