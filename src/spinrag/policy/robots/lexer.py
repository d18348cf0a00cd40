"""The lines of a robots.txt, read leniently: with typos, a missing colon, or in any encoding.

Section numbers are those of RFC 9309.
"""

import codecs
import math
import re
from collections.abc import Iterator

MAX_ROBOTS_BYTES = 512 * 1024
"""What lies past this is ignored. Section 2.5 asks for at least 500 KiB."""

_SPELLINGS = {
    "user-agent": ("useragent", "user agent", "user_agent", "useg-agent"),
    "allow": (),
    "disallow": ("dissallow", "dissalow", "disalow", "diasllow", "disallaw", "desallow"),
    "crawl-delay": ("crawldelay", "crawl delay", "crawl_delay"),
    "sitemap": ("site-map", "sitemaps"),
}
"""The fields that we read, each with the typos that are met in the wild."""
_FIELDS = {word: name for name, typos in _SPELLINGS.items() for word in (name, *typos)}

_RECORD = re.compile(rf"({'|'.join(_FIELDS)})(?:\s*+:|\s)(.*)", re.IGNORECASE | re.ASCII)
_BLANKS = " \t\f\v\0\xa0"
_TOKEN = re.compile(r"\*(?!\S)|[\w.-]*", re.ASCII)


def lines_of(data: bytes) -> Iterator[str]:
    """Bytes that are not UTF-8 become surrogates, so that a path keeps its octets."""
    is_cut = len(data) > MAX_ROBOTS_BYTES
    data = data[:MAX_ROBOTS_BYTES]
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        data = data.decode("utf-16", "replace").encode()
    for byte in (b"\xef", b"\xbb", b"\xbf"):  # the UTF-8 BOM, or as much of it as is there
        data = data.removeprefix(byte)
    lines = data.splitlines()
    if is_cut and not data.endswith((b"\r", b"\n")):
        del lines[-1:]  # half a path would match more than its writer meant
    return (line.decode("utf-8", "surrogateescape") for line in lines)


def record_on(line: str) -> tuple[str, str] | None:
    """The field and the value on a line."""
    text = line.partition("#")[0].strip(_BLANKS)
    if record := _RECORD.match(text):
        return _FIELDS[record[1].lower()], record[2].strip(_BLANKS)
    if text.startswith(("http://", "https://")) and "sitemap" in text.lower():
        return "sitemap", text  # the field's name was forgotten
    return None


def quotable(text: str) -> str:
    return text if text.isascii() else octets_of(text).decode("utf-8", "replace")


def seconds_in(text: str) -> float | None:
    try:
        seconds = float(text.replace(",", "."))
    except ValueError:
        return None
    return seconds if 0 <= seconds < math.inf else None


def token_of(agent: str) -> str:
    """`Foobot/1.0 (...)` is `foobot`. The RFC has no digits or dots, but real names do."""
    token = _TOKEN.match(agent.strip())
    return token[0].lower() if token else ""


def octets_of(text: str) -> bytes:
    try:
        return text.encode("utf-8", "surrogateescape")
    except UnicodeEncodeError:  # a surrogate that stands for no byte
        return text.encode("utf-8", "surrogatepass")
