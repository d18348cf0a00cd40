"""Which items of a Gopher server are opened."""

import re

from spinrag.model.schemes.gopher import item_at, type_of
from spinrag.model.verdict import Reason, State, Verdict

_READABLE = ("text", "html", "document")
_INTERACTIVE = ("search", "telnet", "phonebook")
_ENDS_A_REQUEST = re.compile(rb"[\r\n\0]")


def refusal(url: str, names_only: bool) -> Verdict | None:
    item = item_at(url)
    type = type_of(item)
    if _ENDS_A_REQUEST.search(item):
        return Verdict(State.SKIPPED, Reason.UNSAFE, "its selector holds a line break or a NUL")
    if type in _INTERACTIVE:
        return Verdict(State.NOTED, Reason.INTERACTIVE, f"a {type} item")
    if b"\t" in item:
        return Verdict(State.NOTED, Reason.INTERACTIVE, "it holds a query")
    if type == "menu":
        return None
    if names_only:
        return Verdict(State.NOTED, Reason.NAMES_ONLY)
    return None if type in _READABLE else Verdict(State.NOTED, Reason.BINARY, f"of type {type}")
