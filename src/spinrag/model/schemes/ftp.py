"""What the URL of an FTP server says: a path in bytes, and perhaps what kind of file it is."""

import re
from urllib.parse import quote_from_bytes, unquote_to_bytes

from spinrag.model.media_types import OFFICE_TYPES
from spinrag.model.url import split

LIST_TYPE = "application/ftp-list"
MLSD_TYPE = "application/ftp-mlsd"
MAX_LISTING_BYTES = 32_000_000  # some 400,000 names. --max-size is about files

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


def is_ftp(url: str) -> bool:
    return url.startswith(("ftp:", "ftps:"))


def is_folder(url: str) -> bool:
    return url.endswith("/") and is_ftp(url)


def segment_for(name: bytes) -> str:
    return quote_from_bytes(name, _AS_IN_BROWSERS)


def url_for(origin: str, path: bytes) -> str:
    return f"{origin}/{'/'.join(map(segment_for, path.split(b'/')))}"


def path_of(url: str) -> bytes:
    """From the login folder, unless it starts with a slash. FTP has no queries."""
    return unquote_to_bytes(_TYPE_CODE.sub("", split(url)[1][1:]))


def name_from(raw: bytes) -> str:
    """A server names no encoding, and one folder may hold several."""
    try:
        return raw.decode()
    except UnicodeDecodeError:
        return raw.decode("cp1252", "replace")


def has_control_code(url: str) -> bool:
    """A line break would end the command, and start one of the name's own choosing."""
    return "%" in url and _CONTROL.search(url) is not None


def extension_of(url: str) -> str:
    """In lower case. There is none in `.profile`, nor in `Dr. Who`."""
    stem, _, extension = url[url.rfind("/") + 1 :].partition(";type=")[0].rpartition(".")
    return extension.lower() if stem and extension.isalnum() else ""


def media_type_of(url: str) -> str | None:
    """What the name of a file promises, or None if that is neither text nor a document."""
    media_type = _MEDIA_TYPES.get(extension_of(url))
    if media_type is None and url[url.rfind("/") + 1 :].startswith("README."):
        return ""
    return media_type
