"""Which URLs of an FTP server are opened: folders, text and documents."""

from functools import lru_cache

from spinrag.model.schemes.ftp import extension_of, has_control_code, is_ftp, media_type_of
from spinrag.model.verdict import Reason, State, Verdict
from spinrag.policy.urls.file_extensions import binary_extension

_NAMES_ONLY = Verdict(State.NOTED, Reason.NAMES_ONLY)
_UNSAFE = Verdict(State.NOTED, Reason.UNSAFE, "its path holds a control character")


def refusal(url: str, names_only: bool) -> Verdict | None:
    if has_control_code(url):
        return _UNSAFE
    if url.endswith("/"):
        return None
    if names_only:
        return _NAMES_ONLY
    return _binary(extension_of(url)) if media_type_of(url) is None else None


@lru_cache(maxsize=1024)
def _binary(extension: str) -> Verdict:
    return Verdict(State.NOTED, Reason.BINARY, f"a .{extension} file")


def may_be_a_folder(url: str) -> bool:
    """Whether only the server can tell, as with `latest`, `emacs-20.7` or `conf.d`."""
    is_open = is_ftp(url) and not url.endswith("/")
    return is_open and not (media_type_of(url) or binary_extension(url))
