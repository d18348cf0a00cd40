"""Recognising from its URL a file that holds no text, so that no request is needed."""

from spinrag.model.schemes.registry import scheme_for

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
    """Return whether the URL alone shows that its content cannot have links."""
    return scheme_for(url).is_leaf(url)


def binary_extension(url: str) -> str:
    """Return the extension of `url` if it is that of a binary file, and otherwise "".

    A query or a colon suggests that a program answers, as for a wiki's File:Web.png, so then the
    response decides.
    """
    name = url[url.rfind("/") + 1 :]
    stem, dot, extension = name.rpartition(".")
    if not dot or (extension := extension.lower()) not in _EXTENSIONS:
        return ""
    return "" if "?" in url or ":" in stem or "%3a" in stem.lower() else extension
