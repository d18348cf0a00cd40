"""Which items of a Gopher server are opened."""

from spinrag.model.url import split
from spinrag.model.verdict import Reason, State, Verdict


def refusal(url: str, names_only: bool) -> Verdict | None:
    type = split(url)[1][1:2] or "1"
    if type == "1":
        return None
    if type in "278T":
        return Verdict(State.NOTED, Reason.INTERACTIVE)
    if names_only:
        return Verdict(State.NOTED, Reason.NAMES_ONLY)
    return None if type in "0hd" else Verdict(State.NOTED, Reason.BINARY)
