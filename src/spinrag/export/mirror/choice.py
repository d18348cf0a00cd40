"""Which answer stands for a URL in a mirror, and what kind of file that is."""

from spinrag.export.mirror.listings import LISTING_TYPES
from spinrag.extract import signatures
from spinrag.extract.formats import reader_for
from spinrag.extract.html.reader import read_html
from spinrag.model.url import Base, is_web
from spinrag.policy.politeness.block_detection import looks_like_login
from spinrag.store.archive import captures
from spinrag.store.archive.captures import Capture
from spinrag.store.db.database import Database
from spinrag.system.decompress import GZIP_MAGIC

TELLING_BYTES = 1024

_BY_NAME = {"css": "text/css", "js": "text/javascript", "mjs": "text/javascript"}
_BINARY = "application/octet-stream"


def chosen(db: Database, url: str) -> Capture | str | None:
    """Its latest good copy, or the URL that it has moved to.

    An outage, a login wall or a broken transfer does not cost a page its copy.
    """
    if not is_web(url) and captures.is_gone(db, url):
        return None
    partial: Capture | None = None
    detour: str | None = None
    for capture in reversed(captures.of_url(db, url)):
        if capture.status in (404, 410):
            break
        if _is_good(capture):
            if not capture.truncated:
                return capture
            partial = partial or capture
            if capture.truncated == "length":  # the file has outgrown the limit, and the old copy
                break
        elif capture.status in (301, 302, 303, 307, 308) and (target := _target(db, capture)):
            detour = detour or target
            is_permanent = capture.status in (301, 308)
            is_copied = any(map(_is_good, captures.of_url(db, target)))
            if target != url and (is_permanent or (is_copied and not looks_like_login(target))):
                break
    return partial or detour


def media_type_of(capture: Capture, start: bytes) -> str:
    """A label may be missing or wrong. FTP and Gopher have none for a style sheet."""
    label, url = capture.media_type, capture.url
    if label in LISTING_TYPES:
        return _BINARY if is_web(url) else label
    extension = url.partition("?")[0].rpartition(".")[2].lower()
    reader = reader_for(label, start, url)
    is_markup = start.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<")
    if start.startswith(GZIP_MAGIC):
        return _BINARY
    if extension in _BY_NAME and not is_markup and not label.startswith("image/"):
        return label if label == "text/css" else _BY_NAME[extension]
    if extension == "svg" and is_markup and b"<svg" in start and b"<html" not in start:
        return "image/svg+xml"
    if reader is read_html:
        return "application/xhtml+xml" if label.endswith("xml") else "text/html"
    if signatures.PDF_HEADER.match(start):
        return "application/pdf"
    return _BINARY if "html" in label else label


def _is_good(capture: Capture) -> bool:
    return 200 <= capture.status < 300 and capture.status not in (204, 205, 206)


def _target(db: Database, capture: Capture) -> str | None:
    with captures.opened(db, capture) as copy:
        location = copy.headers.get("location")
    return Base(capture.url).resolve(location) if location else None
