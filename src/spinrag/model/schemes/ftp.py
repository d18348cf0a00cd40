"""The FTP and FTPS schemes. A URL holds a path in bytes, whose extension suggests the type."""

import re
from dataclasses import replace
from functools import lru_cache
from urllib.parse import quote_from_bytes, unquote_to_bytes

from spinrag.model.document import OFFICE_TYPES
from spinrag.model.schemes.scheme import Scheme
from spinrag.model.url import split
from spinrag.model.verdict import Reason, State, Verdict

LIST_TYPE = "application/ftp-list"
MLSD_TYPE = "application/ftp-mlsd"
MAX_LISTING_BYTES = 32_000_000  # this is about 400,000 names; --max-size limits only files

_TEXT = "1st asc csv diz doc faq log lsm me message msg nfo readme rst tex text tsv txt".split()
_MEDIA_TYPES = {
    "": "",  # README, or a program: its first bytes will tell
    **dict.fromkeys(_TEXT, "text/plain"),
    **dict.fromkeys(("htm", "html", "shtml", "xhtml"), "text/html"),
    **dict.fromkeys(("md", "markdown"), "text/markdown"),
    "pdf": "application/pdf",
    **OFFICE_TYPES,
}
_AS_IN_BROWSERS = "!$&'()*+,:=@[]"  # left unescaped, so that a link and a listing give one URL
_TYPE_CODE = re.compile(r";type=[aid]$", re.IGNORECASE)  # RFC 1738, 3.2.2
_CONTROL = re.compile(r"%[01][0-9A-Fa-f]")
_NAMES_ONLY = Verdict(State.NOTED, Reason.NAMES_ONLY)


def is_ftp(url: str) -> bool:
    return url.startswith(("ftp:", "ftps:"))


def is_folder(url: str) -> bool:
    return url.endswith("/") and is_ftp(url)


def segment_for(name: bytes) -> str:
    return quote_from_bytes(name, _AS_IN_BROWSERS)


def url_for(origin: str, path: bytes) -> str:
    return f"{origin}/{'/'.join(map(segment_for, path.split(b'/')))}"


def path_of(url: str) -> bytes:
    """Return the path, which is relative to the login folder unless it starts with a slash.

    FTP has no queries, so a `?` is part of the path.
    """
    return unquote_to_bytes(_TYPE_CODE.sub("", split(url)[1][1:]))


def decode_name(raw: bytes) -> str:
    """Decode a file name. A server names no encoding, and one folder may hold several."""
    try:
        return raw.decode()
    except UnicodeDecodeError:
        return raw.decode("cp1252", "replace")


def has_control_character(url: str) -> bool:
    """Return whether the path holds a control character, which could inject an FTP command."""
    return "%" in url and _CONTROL.search(url) is not None


def extension_of(url: str) -> str:
    """Return the file extension in lower case. `.profile` and `Dr. Who` have none."""
    stem, _, extension = url[url.rfind("/") + 1 :].partition(";type=")[0].rpartition(".")
    return extension.lower() if stem and extension.isalnum() else ""


def media_type_of(url: str) -> str | None:
    """Return the media type that a file name suggests, or None if it is no text or document."""
    media_type = _MEDIA_TYPES.get(extension_of(url))
    if media_type is None and url[url.rfind("/") + 1 :].startswith("README."):
        return ""
    return media_type


def _refusal(url: str, names_only: bool) -> Verdict | None:
    """Refuse all but folders, texts and documents."""
    if has_control_character(url):
        return Verdict(State.NOTED, Reason.UNSAFE, "its path holds a control character")
    if url.endswith("/"):
        return None
    if names_only:
        return _NAMES_ONLY
    return _binary_verdict(extension_of(url)) if media_type_of(url) is None else None


@lru_cache(maxsize=1024)
def _binary_verdict(extension: str) -> Verdict:
    return Verdict(State.NOTED, Reason.BINARY, f"a .{extension} file")


FTP = Scheme(
    default_port=21,
    client="spinrag.fetch.ftp.client:FtpClient",
    usual_ports=(21, 990),
    robots_paths=("/robots.txt",),
    serves_files=True,
    limits_connections=True,
    refusal=_refusal,
    is_leaf=lambda url: not url.endswith("/") and media_type_of(url) != "text/html",
)
FTPS = replace(FTP, default_port=990, uses_tls=True)
