"""Reads plain text, and limits and tidies the text that is kept of a page in any format."""

from spinrag.extract.charset import decode
from spinrag.extract.language import choose_language
from spinrag.model.document import Document, ParseResult
from spinrag.model.text import one_line, printable

MAX_TEXT_CHARACTERS = 4_000_000  # more than War and Peace
TOO_MUCH_TEXT = f"only the first {MAX_TEXT_CHARACTERS:,} characters are kept"

TITLE_CHARACTERS = 300  # This also limits a heading.
FIRST_LINE_CHARACTERS = 120  # This limits a first line that serves as the title.
ANCHOR_CHARACTERS = 200  # This limits the text of a link.
FRAGMENT_CHARACTERS = 200  # This limits the id of a heading.

_MAX_BYTES = 4 * (MAX_TEXT_CHARACTERS + 2)  # more than the text that is kept, in any encoding


def normalise_text(text: str) -> tuple[str, str]:
    """Return the text with one paragraph, row or item a line, and a remark if it was cut."""
    remark = TOO_MUCH_TEXT if len(text) > MAX_TEXT_CHARACTERS else ""
    lines = filter(None, map(str.strip, printable(text[:MAX_TEXT_CHARACTERS]).split("\n")))
    text = "\n".join(lines)
    while "  " in text:  # each round halves every run of spaces
        text = text.replace("  ", " ")
    return text, remark


def read_plain(body: bytes, charset: str) -> ParseResult:
    text, remark = normalise_text(decode(body[:_MAX_BYTES], charset))
    lines = text[:2000].split("\n")
    title = next((line for line in lines if any(map(str.isalpha, line))), "")
    title, language = one_line(title, FIRST_LINE_CHARACTERS), choose_language("", text)
    document = Document(text, title, language=language, filetype="txt")
    return ParseResult(document, remark=remark)
