"""Reads the lines of a robots.txt leniently: with typos, a missing colon, or in any encoding.

Section numbers are those of RFC 9309.
"""

import codecs
import math
import re

import webencodings

MAX_ROBOTS_BYTES = 512 * 1024
"""The rest of a longer file is ignored. Section 2.5 asks for at least 500 KiB."""

_SPELLINGS = {
    "user-agent": ("useragent", "user agent", "user_agent", "useg-agent"),
    "allow": (),
    "disallow": ("dissallow", "dissalow", "disalow", "diasllow", "disallaw", "desallow"),
    "crawl-delay": ("crawldelay", "crawl delay", "crawl_delay"),
    "sitemap": ("site-map", "sitemaps"),
}
"""These are the fields that we read, each with the typos that real files have."""
_FIELDS = {word: name for name, typos in _SPELLINGS.items() for word in (name, *typos)}

_RECORD = re.compile(rf"({'|'.join(_FIELDS)})(?:\s*+:|\s)(.*)", re.IGNORECASE | re.ASCII)
_BLANKS = " \t\f\v\0\xa0"
_TOKEN = re.compile(r"\*(?!\S)|[\w.-]*", re.ASCII)
_LINE_END = re.compile(r"\r\n?|\n")


def _escape_bytes(error: UnicodeError) -> tuple[str, int]:
    """Do as `surrogateescape` does, but for any byte, since that handler fails on bad UTF-16."""
    assert isinstance(error, UnicodeDecodeError)
    return "".join(chr(0xDC00 + byte) for byte in error.object[error.start : error.end]), error.end


codecs.register_error("spinrag-escape", _escape_bytes)


def split_robots_lines(data: bytes) -> list[str]:
    """Return the lines. Bytes that are not UTF-8 become surrogates, so a path keeps its octets."""
    text, _ = webencodings.decode(data[:MAX_ROBOTS_BYTES], "utf-8", "spinrag-escape")
    lines = _LINE_END.split(text.removeprefix("\udcef").removeprefix("\udcbb"))  # a broken BOM
    if len(data) > MAX_ROBOTS_BYTES or not lines[-1]:
        lines.pop()  # half a path would match more than its writer meant
    return lines


def parse_robots_line(line: str) -> tuple[str, str] | None:
    """Return the field and the value on a line, or None if it has no field that we read."""
    text = line.partition("#")[0].strip(_BLANKS)
    if record := _RECORD.match(text):
        return _FIELDS[record[1].lower()], record[2].strip(_BLANKS)
    if text.startswith(("http://", "https://")) and "sitemap" in text.lower():
        return "sitemap", text  # the field's name was forgotten
    return None


def replace_surrogates(text: str) -> str:
    """Return `text` fit for showing, with U+FFFD for each byte that was not UTF-8."""
    return text if text.isascii() else encode_octets(text).decode("utf-8", "replace")


def parse_crawl_delay(text: str) -> float | None:
    try:
        seconds = float(text.replace(",", "."))
    except ValueError:
        return None
    return seconds if 0 <= seconds < math.inf else None


def product_token(agent: str) -> str:
    """Return `foobot` for `Foobot/1.0 (...)`. The RFC has no digits or dots, but real names do."""
    token = _TOKEN.match(agent.strip())
    return token[0].lower() if token else ""


def encode_octets(text: str) -> bytes:
    try:
        return text.encode("utf-8", "surrogateescape")
    except UnicodeEncodeError:  # a surrogate that stands for no byte
        return text.encode("utf-8", "surrogatepass")
