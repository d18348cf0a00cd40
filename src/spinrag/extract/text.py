"""Limits and tidies the text that is kept of a page in any format."""

from spinrag.model.text import printable

MAX_TEXT_CHARACTERS = 4_000_000  # more than War and Peace
TOO_MUCH_TEXT = f"only the first {MAX_TEXT_CHARACTERS:,} characters are kept"

TITLE_CHARACTERS = 300  # and of a heading
FIRST_LINE_CHARACTERS = 120  # where that stands in for a title
ANCHOR_CHARACTERS = 200  # of the text of a link
FRAGMENT_CHARACTERS = 200  # of the id of a heading


def normalise_text(text: str) -> tuple[str, str]:
    """Return the text with one paragraph, row or item a line, and a remark if it was cut."""
    remark = TOO_MUCH_TEXT if len(text) > MAX_TEXT_CHARACTERS else ""
    lines = filter(None, map(str.strip, printable(text[:MAX_TEXT_CHARACTERS]).split("\n")))
    return "\n".join([_single_spaced(line) if "  " in line else line for line in lines]), remark


def _single_spaced(line: str) -> str:
    return " ".join(filter(None, line.split(" ")))
