"""Recognising, without a request, files that hold no text for us."""

from spinrag.model.schemes.ftp import is_folder, is_ftp, media_type_of
from spinrag.model.schemes.gopher import is_gopher, item_at, type_of

# Not doc, ppt and xls: files of that name are often of a newer format. Nor bin, which says nothing.
_EXTENSIONS = frozenset(
    """
    apng avif bmp cur gif heic ico jpeg jpg jxl png psd svg svgz tif tiff webp xcf
    aac aiff flac m4a mid midi mp3 oga ogg opus wav wma
    3gp avi flv m4v mkv mov mp4 mpeg mpg ogv swf webm wmv
    7z bz2 cab gz jar lz lzma rar tar tbz tgz txz war whl xz zip zst
    apk class deb dll dmg exe img iso msi pkg pyc rpm wasm
    eot otf ttf woff woff2
    epub odp ods ps
    """.split()
)


def has_no_links(url: str) -> bool:
    """Whether the URL shows it to be a file that leads nowhere, as on FTP and Gopher it can."""
    if is_ftp(url):
        return not is_folder(url) and media_type_of(url) != "text/html"
    return is_gopher(url) and type_of(item_at(url)) not in ("menu", "html")


def binary_extension(url: str) -> str:
    """The extension that gives `url` away, if any.

    A query or a colon means that a program answers, as for a wiki's File:Web.png, so then the
    response decides.
    """
    name = url[url.rfind("/") + 1 :]
    stem, dot, extension = name.rpartition(".")
    if not dot or (extension := extension.lower()) not in _EXTENSIONS:
        return ""
    return "" if "?" in url or ":" in stem or "%3a" in stem.lower() else extension
