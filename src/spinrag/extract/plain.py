"""Reading plain text."""

from spinrag.extract.charset import decode
from spinrag.extract.language import language_of
from spinrag.extract.text import tidy
from spinrag.model.document import Document, Reading
from spinrag.model.text import one_line

TITLE_CHARACTERS = 120


def read_plain(body: bytes, charset: str) -> Reading:
    text, remark = tidy(decode(body, charset))
    lines = text[:2000].split("\n")
    title = next((line for line in lines if any(map(str.isalpha, line))), "")
    document = Document(text, one_line(title, TITLE_CHARACTERS), language=language_of("", text))
    return Reading(document, remark=remark)
