"""An HTML form, and the URLs that it can make."""

from collections.abc import Iterator, Mapping
from enum import StrEnum
from typing import Any, NamedTuple, Self
from urllib.parse import urlencode

Pair = tuple[str, str]


class Part(StrEnum):
    BOX = "box"  # for words
    MENU = "menu"  # a select, a group of radio buttons, or a group of checkboxes
    FIXED = "fixed"  # hidden, or for a number or a date: it is sent as it stands
    BUTTON = "button"
    PERSONAL = "personal"  # for a password, an address, a file or a message


class Control(NamedTuple):
    part: Part
    type: str
    """As in HTML, or select or textarea."""
    name: str
    values: tuple[str, ...]
    """What it sends if it is left alone."""
    label: str = ""
    options: tuple[Pair, ...] = ()
    """The values that it may have, each with its text."""
    action: str = ""
    method: str = ""
    """These two are of a button that overrules its form."""


class Form(NamedTuple):
    action: str
    """Without the query, which a GET submission replaces."""
    method: str
    codec: str
    label: str
    """Its role, id, classes, name and legend."""
    controls: tuple[Control, ...]
    is_nofollow: bool = False
    heading: str = ""
    """In it, or right before it."""

    def parts(self, part: Part) -> list[Control]:
        return [control for control in self.controls if control.part is part]

    def pressing(self, button: Control | None) -> Self:
        """The form as it is when this button submits it."""
        controls = tuple(c for c in self.controls if c.part is not Part.BUTTON or c is button)
        if button is None:
            return self._replace(controls=controls)
        action, method = button.action or self.action, button.method or self.method
        return self._replace(action=action, method=method, controls=controls)

    def url_for(self, chosen: Mapping[str, str]) -> str:
        """Of a form that has one button at most."""
        query = urlencode([*self._entries(chosen)], False, "*", self.codec, "xmlcharrefreplace")
        return f"{self.action}?{query.replace('~', '%7E')}"

    def _entries(self, chosen: Mapping[str, str]) -> Iterator[Pair]:
        for part, type, name, values, *_ in self.controls:
            if type == "image":
                yield from ((f"{name}.{axis}".lstrip("."), "0") for axis in "xy")
            elif name in chosen and part in (Part.BOX, Part.MENU):
                yield name, chosen[name]
            elif name:
                yield from ((name, value) for value in values)

    @classmethod
    def from_json(cls, row: list[Any]) -> Self:
        action, method, codec, label, rows, *more = row
        controls = tuple(
            Control(Part(part), type, name, tuple(values), text, tuple(map(tuple, options)), *rest)
            for part, type, name, values, text, options, *rest in rows
        )
        return cls(action, method, codec, label, controls, *more)
