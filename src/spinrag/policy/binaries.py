"""Recognising, without a request, files that hold no text for us."""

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
