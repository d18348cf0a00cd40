"""The text that is kept of a page."""

import re

from spinrag.model.text import printable

MAX_TEXT_CHARACTERS = 4_000_000  # more than War and Peace

_WIDE_GAP = re.compile(r"  +")


def tidy(text: str) -> tuple[str, str]:
    """One paragraph, row or item a line, and a remark if there was too much."""
    remark = ""
    if len(text) > MAX_TEXT_CHARACTERS:
        remark = f"only the first {MAX_TEXT_CHARACTERS:,} characters are kept"
    lines = _WIDE_GAP.sub(" ", printable(text[:MAX_TEXT_CHARACTERS])).split("\n")
    return "\n".join(filter(None, map(str.strip, lines))), remark
