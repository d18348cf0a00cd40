"""What a page needs in order to display."""

from spinrag.extract.html import read_html
from spinrag.model.document import Reading

CARRIERS = ("text/css",)
"""The media types that `requisites_of` reads."""


def read_html_with_requisites(body: bytes, charset: str) -> Reading:
    return read_html(body, charset)


def requisites_of(media_type: str, body: bytes, charset: str) -> tuple[str, ...]:
    """The hrefs in a file that is no page, such as a style sheet."""
    return ()
