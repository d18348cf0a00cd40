"""The text that is kept of a page."""

from spinrag.model.text import printable

MAX_TEXT_CHARACTERS = 4_000_000  # more than War and Peace


def tidy(text: str) -> tuple[str, str]:
    """One paragraph, row or item a line, and a remark if there was too much."""
    remark = ""
    if len(text) > MAX_TEXT_CHARACTERS:
        remark = f"only the first {MAX_TEXT_CHARACTERS:,} characters are kept"
    lines = filter(None, map(str.strip, printable(text[:MAX_TEXT_CHARACTERS]).split("\n")))
    return "\n".join([_single_spaced(line) if "  " in line else line for line in lines]), remark


def _single_spaced(line: str) -> str:
    return " ".join(filter(None, line.split(" ")))
