"""The text that is kept of a page."""

from spinrag.model.text import printable

MAX_TEXT_CHARACTERS = 4_000_000  # more than War and Peace


def tidy(text: str) -> tuple[str, str]:
    """One paragraph, row or item a line, and a remark if there was too much."""
    remark = ""
    if len(text) > MAX_TEXT_CHARACTERS:
        remark = f"only the first {MAX_TEXT_CHARACTERS:,} characters are kept"
    text = printable(text[:MAX_TEXT_CHARACTERS])
    # Closes the gaps between table columns four times as fast as a regular expression would.
    text = " ".join(filter(None, text.split("  "))).replace("  ", " ")
    return "\n".join(filter(None, map(str.strip, text.split("\n")))), remark
