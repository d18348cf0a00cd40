"""Reads plain text."""

from spinrag.extract.charset import decode
from spinrag.extract.language import choose_language
from spinrag.extract.text import FIRST_LINE_CHARACTERS, MAX_TEXT_CHARACTERS, normalise_text
from spinrag.model.document import Document, ParseResult
from spinrag.model.text import one_line

_MAX_BYTES = 4 * (MAX_TEXT_CHARACTERS + 2)  # more than the text that is kept, in any encoding


def read_plain(body: bytes, charset: str) -> ParseResult:
    text, remark = normalise_text(decode(body[:_MAX_BYTES], charset))
    lines = text[:2000].split("\n")
    title = next((line for line in lines if any(map(str.isalpha, line))), "")
    title, language = one_line(title, FIRST_LINE_CHARACTERS), choose_language("", text)
    document = Document(text, title, language=language, filetype="txt")
    return ParseResult(document, remark=remark)
