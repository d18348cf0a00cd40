"""Reads small pages as text and as Markdown."""

from spinrag.extract.html.reader import read_html
from spinrag.extract.markdown.convert import from_html
from spinrag.model.document import Document, Selection

URL = "http://a.example/docs/page"


def read(markup: str) -> Document:
    return read_html(markup.encode(), "utf-8").document


def markdown(markup: str, url: str = URL, **selectors) -> str:
    sections = from_html(markup.encode(), "utf-8", Selection(**selectors), url)
    return "\n\n".join(block for section in sections for block in section.blocks)
