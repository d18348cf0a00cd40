"""Choose the capture that represents a URL in a mirror, and detect its media type."""

from spinrag.export.mirror.listings import LISTING_TYPES
from spinrag.extract import signatures
from spinrag.extract.formats import reader_for
from spinrag.extract.html.reader import read_html
from spinrag.model.url import UrlResolver, is_web
from spinrag.policy.politeness.block_detection import looks_like_login
from spinrag.store.archive import captures
from spinrag.store.archive.captures import Capture
from spinrag.store.db.database import Database
from spinrag.system.decompress import GZIP_MAGIC

SNIFF_BYTES = 1024

_TYPE_BY_EXTENSION = {"css": "text/css", "js": "text/javascript", "mjs": "text/javascript"}
_BINARY = "application/octet-stream"


def choose_capture(db: Database, url: str) -> Capture | str | None:
    """Return the URL's latest successful capture, or the URL that it redirects to.

    An older capture is used if the latest is a server error, a redirect to a login or incomplete.
    """
    if not is_web(url) and captures.is_gone(db, url):
        return None
    partial: Capture | None = None
    redirect: str | None = None
    for capture in reversed(captures.of_url(db, url)):
        if capture.status in (404, 410):
            break
        if _is_success(capture):
            if not capture.truncated:
                return capture
            partial = partial or capture
            if capture.truncated == "length":  # the file has grown, so older captures are outdated
                break
        elif capture.status in (301, 302, 303, 307, 308) and (
            target := _redirect_target(db, capture)
        ):
            redirect = redirect or target
            is_permanent = capture.status in (301, 308)
            is_archived = any(map(_is_success, captures.of_url(db, target)))
            if target != url and (is_permanent or (is_archived and not looks_like_login(target))):
                break
    return partial or redirect


def media_type_of(capture: Capture, start: bytes) -> str:
    """Detect the media type. A server may declare none or a wrong one, and FTP and Gopher none."""
    declared, url = capture.media_type, capture.url
    if declared in LISTING_TYPES:
        return _BINARY if is_web(url) else declared
    extension = url.partition("?")[0].rpartition(".")[2].lower()
    reader = reader_for(declared, start, url)
    is_markup = start.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<")
    if start.startswith(GZIP_MAGIC):
        return _BINARY
    if extension in _TYPE_BY_EXTENSION and not is_markup and not declared.startswith("image/"):
        return declared if declared == "text/css" else _TYPE_BY_EXTENSION[extension]
    if extension == "svg" and is_markup and b"<svg" in start and b"<html" not in start:
        return "image/svg+xml"
    if reader is read_html:
        return "application/xhtml+xml" if declared.endswith("xml") else "text/html"
    if signatures.PDF_HEADER.match(start):
        return "application/pdf"
    return _BINARY if "html" in declared else declared


def _is_success(capture: Capture) -> bool:
    return 200 <= capture.status < 300 and capture.status not in (204, 205, 206)


def _redirect_target(db: Database, capture: Capture) -> str | None:
    with captures.open_capture(db, capture) as copy:
        location = copy.headers.get("location")
    return UrlResolver(capture.url).resolve(location) if location else None
