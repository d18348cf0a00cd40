"""Which URLs of an FTP server are opened."""

from spinrag.model.verdict import Reason, State, Verdict
from spinrag.policy.binaries import binary_extension

_NAMES_ONLY = Verdict(State.NOTED, Reason.NAMES_ONLY)


def refusal(url: str, names_only: bool) -> Verdict | None:
    if url.endswith("/"):
        return None
    if names_only:
        return _NAMES_ONLY
    extension = binary_extension(url)
    return Verdict(State.NOTED, Reason.BINARY, f"a .{extension} file") if extension else None
