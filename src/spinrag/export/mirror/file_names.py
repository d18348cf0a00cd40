"""Names that every file system accepts, and that tell a browser what a file holds."""

import hashlib
import re
import unicodedata
from collections.abc import Iterator
from urllib.parse import unquote

from spinrag.export.mirror.listings import LISTING_TYPES
from spinrag.extract.rewrite.requisites import SCRIPT_TYPES
from spinrag.model.url import is_web, scheme_of

MAX_NAME_BYTES = 140  # an encrypted home folder allows 143
MAX_TRIES = 100  # at a name with a digest, which only someone else's file can have taken

_MAX_EXTENSION = 10
_UNSAFE = re.compile(
    r"""[<>:"/\\|?*\ufffd]
    | ^[ .] | [ .]$  # Windows drops them at the end, and .git or .htaccess would be obeyed
    | (?<![^.]{7})~(?=\d+(?:\.[^.]{0,3})?$)  # PROGRA~1 is a second name of another file""",
    re.X,
)
_DEVICE = re.compile(
    r"^(?=(?:con|prn|aux|nul|conin\$|conout\$|(?:com|lpt)[\d¹²³]) *(?:\.|$))", re.I
)

EXTENSIONS = {
    "text/html": (".html", ".htm"),
    "application/xhtml+xml": (".xhtml", ".xht"),
    "image/svg+xml": (".svg",),
    "text/css": (".css",),
    **dict.fromkeys(SCRIPT_TYPES, (".js", ".mjs")),
    **dict.fromkeys(LISTING_TYPES, (".html",)),
    "application/pdf": (".pdf",),
}
_PICTURES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".avif", ".bmp", ".ico")
_MARKUP = (".html", ".htm", ".shtml", ".xhtml", ".xht", ".svg", ".mht", ".mhtml")


def suffix_for(name: str, media_type: str) -> str:
    """What `name` lacks. On disk, a browser has only the name to go by."""
    name = name.lower()
    if extensions := EXTENSIONS.get(media_type):
        return "" if name.endswith(extensions) else extensions[0]
    if (picture := media_type.replace("image/", ".")) in _PICTURES:
        return "" if name.endswith(_PICTURES) else picture
    if name.endswith(_MARKUP):
        return ".txt" if media_type.startswith("text/") else ".bin"
    return ""


def server_name(origin: str) -> str:
    name = origin.partition("//")[2].replace("[", "").replace("]", "")
    return safe(name if is_web(origin) else f"{scheme_of(origin)}_{name}")


def file_name(segment: str, query: str | None) -> str:
    """Without a suffix. A query goes before the extension."""
    name = unquote(segment) or "index"
    if query is not None:
        stem, extension = _parted(name)
        name = f"{stem}@{unquote(query)}{extension}"
    return safe(name)


def safe(name: str) -> str:
    """Some systems refuse the characters that cannot be printed, and others ignore them."""
    if not name.isprintable():
        name = "".join(c if c.isprintable() else "_" for c in name)
    return _DEVICE.sub("_", _UNSAFE.sub("_", name)) or "_"


def choices(name: str, url: str, room: int) -> Iterator[str]:
    """The name itself if it fits in `room` characters, then shorter ones that only `url` has."""
    if width(name) <= room and len(name.encode()) <= MAX_NAME_BYTES:
        yield name
    stem, extension = _parted(name)
    for attempt in range(MAX_TRIES):
        ending = f"-{hashlib.sha256(f'{attempt}{url}'.encode()).hexdigest()[:8]}{extension}"
        start = stem.encode()[: min(room, MAX_NAME_BYTES) - len(ending)].decode(errors="ignore")
        yield safe(start + ending)


def width(path: str) -> int:
    """As Windows counts."""
    return len(path.encode("utf-16-le")) // 2


def key_for(path: str) -> str:
    """The same for all paths that some file system takes for one."""
    return unicodedata.normalize("NFD", unicodedata.normalize("NFD", path).upper().casefold())


def _parted(name: str) -> tuple[str, str]:
    stem, _, ending = name.rpartition(".")
    is_extension = stem and ending.isascii() and ending.isalnum() and len(ending) < _MAX_EXTENSION
    return (stem, f".{ending}") if is_extension else (name, "")
