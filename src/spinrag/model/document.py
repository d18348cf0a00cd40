"""The records of what a body says: its text, its links and its entries."""

from dataclasses import dataclass, replace
from enum import StrEnum
from typing import NamedTuple

from spinrag.model.job import Via
from spinrag.model.records import record
from spinrag.model.verdict import Reason

_OOXML = "application/vnd.openxmlformats-officedocument."

OFFICE_TYPES = {
    "docx": _OOXML + "wordprocessingml.document",
    "pptx": _OOXML + "presentationml.presentation",
    "xlsx": _OOXML + "spreadsheetml.sheet",
    "odt": "application/vnd.oasis.opendocument.text",
}
"""The keys are file extensions."""


class Link(NamedTuple):
    """A resolved link, with the way in which the page refers to it and its anchor text."""

    url: str
    via: Via
    text: str = ""


Reference = tuple[str, Via, str]
"""A link with its href as written. A plain tuple passes between processes five times as fast."""


TERM = 7
"""This heading level marks a term with its own anchor, such as a function in a manual."""
EDITED_FIELD = "field:"
"""In `Document.edited`, this stands before the name of a field."""


class PageType(StrEnum):
    """The kinds of web page, whose main content differs."""

    ARTICLE = "article"
    COLLECTION = "collection"  # products of a shop
    DOCUMENTATION = "documentation"
    FORUM = "forum"
    LISTING = "listing"  # links to other pages, often with excerpts
    PRODUCT = "product"
    SERVICE = "service"  # what a company or an institution offers


class DirectoryEntry(NamedTuple):
    """A line of an FTP listing or of a Gopher menu."""

    href: str
    """It is empty for a line that is not a link."""
    name: str
    type: str
    """It is one word, such as folder, file, link, menu, text, html, image or search."""
    size: int | None = None
    modified: float | None = None
    identity: str = ""
    """Two paths to one file share this value: MLSD's `unique`, or a symbolic link's target."""


class Heading(NamedTuple):
    """A heading, which starts a section of a document."""

    level: int
    """It is 1 to 6, or TERM."""
    text: str
    fragment: str = ""
    """The URL fragment is not yet percent-encoded. It is an id, or `page=3` in a PDF."""
    offset: int = 0
    """This is where its line starts in the document's text. Offsets never decrease."""


COMMENTS = Heading(2, "Comments", "comments")
"""This stands over readers' comments. Nearly every blog gives them that fragment."""


@dataclass(frozen=True, slots=True)
class Selection:
    """The user's CSS selectors for the parts of a page to index, to leave out and to export."""

    content: tuple[str, ...] = ()
    drop: tuple[str, ...] = ()
    fields: tuple[str, ...] = ()
    """Each is written as NAME=CSS."""


@record
class Document:
    """The text and metadata of a body. It does not depend on the URL, so duplicates share it."""

    text: str
    """This is the main content, with a line for each paragraph, item or row."""
    title: str = ""
    description: str = ""
    language: str = ""
    headings: tuple[Heading, ...] = ()
    meta: tuple[tuple[str, str], ...] = ()
    """Each pair is the name of a meta tag, in lower case, and its content."""
    filetype: str = "html"
    """The content decides this: html, txt, md, pdf, docx, odt, pptx, xlsx, folder or menu."""
    date: str = ""
    """This is the day of the last change, or else of publication, written as 2024-12-31."""
    published: str = ""
    author: str = ""
    page_type: str = ""
    """It is the value of a PageType for HTML, and else empty."""
    structured_data: str = ""
    """This is a JSON list of the page's JSON-LD and microdata, if it has any."""
    comments: str = ""
    """This is what readers have written under the text."""
    furniture: str = ""
    """This is the text around the main content, other than navigation."""
    full_title: str = ""
    """This is the page's `<title>`, if that says more than `title`, such as the site's name."""
    list_links: str = ""
    """If the page may be a list of others, `extract/content/list_links.py` notes its links here."""
    fields: str = ""
    """This holds the values of the user's fields, as `extract/html/fields.py` writes them."""
    edited: str = ""
    """These words name the attributes and the fields that the user's extensions have set."""

    @property
    def has_edited_text(self) -> bool:
        """Whether an extension wrote the text, so that the body no longer says what it is."""
        return "text" in self.edited.split()

    @property
    def has_edited_title(self) -> bool:
        return "title" in self.edited.split()

    @property
    def edited_fields(self) -> list[str]:
        parts = (part for part in self.edited.split() if part.startswith(EDITED_FIELD))
        return [part.removeprefix(EDITED_FIELD) for part in parts]

    @property
    def whole_title(self) -> str:
        return self.full_title or self.title

    @property
    def whole_text(self) -> str:
        """This is all the text. Crawl rules use it, as the main content is only a guess."""
        return "\n".join(filter(None, (self.text, self.comments, self.furniture)))

    @property
    def title_and_text(self) -> str:
        """This is `whole_title` as a line, followed by `whole_text`."""
        return f"{self.whole_title}\n{self.whole_text}"

    def with_comments(self) -> "Document":
        """Return the document with its comments as the last section of its text."""
        if not self.comments:
            return self
        headings = (*self.headings, COMMENTS._replace(offset=len(self.text) + 1))
        text = f"{self.text}\n{COMMENTS.text}\n{self.comments}"
        return replace(self, text=text, headings=headings, comments="")


@record
class ParseResult:
    """The result of parsing a body. It is valid for any URL, as its links are still unresolved."""

    document: Document
    references: tuple[Reference, ...] = ()
    base: str = ""
    """The references are relative to this href."""
    query_codec: str = "utf-8"
    remark: str = ""
    """It says what had to be left out, if anything."""
    items: tuple[DirectoryEntry, ...] = ()
    """These are the entries of a listing or a menu. They are not repeated in `references`."""
    requisites: tuple[str, ...] = ()
    """These are the hrefs that the page needs in order to display, if they were asked for."""


class UnreadableError(Exception):
    """The body is past a limit of its reader, or cannot be read at all. The message says why."""

    def __init__(self, detail: str, reason: Reason = Reason.TOO_COMPLEX) -> None:
        super().__init__(detail)
        self.reason = reason
