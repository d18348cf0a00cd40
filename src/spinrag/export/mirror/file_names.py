"""Make file names that every file system accepts, and that tell a browser the file's type."""

import hashlib
import re
import unicodedata
from collections.abc import Iterator
from urllib.parse import unquote

from spinrag.export.mirror.listings import LISTING_TYPES
from spinrag.extract.rewrite.requisites import SCRIPT_TYPES
from spinrag.model.url import is_web, scheme_of

MAX_NAME_BYTES = 140  # an encrypted home folder allows 143
MAX_TRIES = 100  # names with a digest to try; only a file of someone else's can have taken one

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
_IMAGE_EXTENSIONS = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".avif", ".bmp", ".ico")
_MARKUP_EXTENSIONS = (".html", ".htm", ".shtml", ".xhtml", ".xht", ".svg", ".mht", ".mhtml")


def suffix_for(name: str, media_type: str) -> str:
    """Return the suffix to add to `name`. A browser tells a local file's type by its name alone."""
    name = name.lower()
    if extensions := EXTENSIONS.get(media_type):
        return "" if name.endswith(extensions) else extensions[0]
    if (picture := media_type.replace("image/", ".")) in _IMAGE_EXTENSIONS:
        return "" if name.endswith(_IMAGE_EXTENSIONS) else picture
    if name.endswith(_MARKUP_EXTENSIONS):
        return ".txt" if media_type.startswith("text/") else ".bin"
    return ""


def server_name(origin: str) -> str:
    name = origin.partition("//")[2].replace("[", "").replace("]", "")
    return sanitize(name if is_web(origin) else f"{scheme_of(origin)}_{name}")


def file_name(segment: str, query: str | None) -> str:
    """Return the name for a URL's last segment and query. The query goes before the extension."""
    name = unquote(segment) or "index"
    if query is not None:
        stem, extension = _split_extension(name)
        name = f"{stem}@{unquote(query)}{extension}"
    return sanitize(name)


def sanitize(name: str) -> str:
    """Replace the characters that some file system refuses or ignores, and avoid device names."""
    if not name.isprintable():
        name = "".join(c if c.isprintable() else "_" for c in name)
    return _DEVICE.sub("_", _UNSAFE.sub("_", name)) or "_"


def candidate_names(name: str, url: str, room: int) -> Iterator[str]:
    """Yield `name` if it fits in `room` characters, then shorter names that are unique to `url`."""
    if windows_length(name) <= room and len(name.encode()) <= MAX_NAME_BYTES:
        yield name
    stem, extension = _split_extension(name)
    for attempt in range(MAX_TRIES):
        ending = f"-{hashlib.sha256(f'{attempt}{url}'.encode()).hexdigest()[:8]}{extension}"
        start = stem.encode()[: min(room, MAX_NAME_BYTES) - len(ending)].decode(errors="ignore")
        yield sanitize(start + ending)


def windows_length(path: str) -> int:
    """Return the length of a path in UTF-16 units, which is how Windows counts."""
    return len(path.encode("utf-16-le")) // 2


def collision_key(path: str) -> str:
    """Return a key that is equal for paths which some file system treats as the same."""
    return unicodedata.normalize("NFD", unicodedata.normalize("NFD", path).upper().casefold())


def _split_extension(name: str) -> tuple[str, str]:
    stem, _, ending = name.rpartition(".")
    is_extension = stem and ending.isascii() and ending.isalnum() and len(ending) < _MAX_EXTENSION
    return (stem, f".{ending}") if is_extension else (name, "")
