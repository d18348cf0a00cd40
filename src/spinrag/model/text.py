"""Making untrusted text safe to store and to show, and formatting quantities."""

import re
import unicodedata

# C0 and C1 controls can steer a terminal, and bidirectional overrides can disguise text.
_UNSAFE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_HARMLESS_BYTES = b"\t\n" + bytes(range(0x20, 0x7F))
_ACCENT = re.compile("[\u0300-\u036f]")
_LOGIN = re.compile(r"(?<=://)[^/\s]*@")


def without_logins(text: str) -> str:
    """Return `text` with the user names and passwords removed from its URLs."""
    return _LOGIN.sub("", text)


def printable(text: str) -> str:
    """Return `text` with a space for each control character other than tab and newline."""
    suspects = text.encode("utf-8", "surrogatepass").translate(None, _HARMLESS_BYTES)
    if not suspects or not _UNSAFE.search(suspects.decode("utf-8", "surrogatepass")):
        return text  # nearly always, and ten times sooner than by searching all of it
    return _UNSAFE.sub(" ", text)


def without_accents(text: str) -> str:
    """Return `text` without the accents of its Latin, Greek and Cyrillic letters."""
    return unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", text)))


def one_line(text: str, limit: int = 1000) -> str:
    """Return at most `limit` printable characters of `text`, with single spaces."""
    line = " ".join(text[: limit * 8].split())[:limit]
    return line if line.isprintable() else " ".join(printable(line).split())


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(seconds: float) -> str:
    if seconds < 10:
        return f"{seconds:.2g} s" if seconds >= 0.01 else "0 s"
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


def byte_size(size: int) -> str:
    for unit, factor in (("GB", 10**9), ("MB", 10**6), ("kB", 10**3)):
        if size >= factor:
            return f"{round(size / factor, 1):g} {unit}"
    return f"{size} bytes"
