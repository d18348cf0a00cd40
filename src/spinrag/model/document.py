"""What a body says."""

from dataclasses import dataclass
from typing import NamedTuple

from spinrag.model.job import Via
from spinrag.model.records import record
from spinrag.model.verdict import Reason


class Link(NamedTuple):
    url: str
    via: Via
    text: str = ""


Reference = tuple[str, Via, str]
"""A link with its href as written. A plain tuple passes between processes five times as fast."""


TERM = 7
"""The level of a term with an anchor of its own, such as a function in a reference manual."""


class DirectoryEntry(NamedTuple):
    """A line of an FTP listing or of a Gopher menu."""

    href: str
    """Empty for a line that leads nowhere."""
    name: str
    type: str
    """One word: folder, file, link, menu, text, html, document, image, sound, binary, search..."""
    size: int | None = None
    modified: float | None = None
    identity: str = ""
    """What shows two paths to be one thing: MLSD's `unique`, or where a symbolic link leads."""


class Heading(NamedTuple):
    """The start of a section."""

    level: int
    """1 to 6, or TERM."""
    text: str
    fragment: str = ""
    """What takes a browser there, not yet percent-encoded: an id, or `page=3` in a PDF."""
    offset: int = 0
    """Where its line starts in the document's text. Offsets never decrease."""


@dataclass(frozen=True, slots=True)
class Selection:
    """CSS selectors that overrule our idea of which part of a page counts."""

    content: tuple[str, ...] = ()
    drop: tuple[str, ...] = ()


@record
class Document:
    """Everything that follows from the bytes alone, so that identical pages can share it."""

    text: str
    title: str = ""
    description: str = ""
    language: str = ""
    headings: tuple[Heading, ...] = ()
    meta: tuple[tuple[str, str], ...] = ()
    """Name, in lower case, and content of each meta tag."""
    filetype: str = "html"
    """By its content: html, txt, md, pdf, docx, odt, pptx, xlsx, folder or menu."""
    date: str = ""
    """The day on which it says that it last changed or else appeared, as 2024-12-31."""


@record
class ParseResult:
    """All that a body says. It holds at any URL, as its links are still unresolved."""

    document: Document
    references: tuple[Reference, ...] = ()
    base: str = ""
    """The href that they are relative to."""
    query_codec: str = "utf-8"
    remark: str = ""
    """What had to be left out, if anything."""
    items: tuple[DirectoryEntry, ...] = ()
    """Of a listing or a menu. They are not repeated in `references`."""
    requisites: tuple[str, ...] = ()
    """The hrefs of what it needs in order to display, if they were asked for."""


class UnreadableError(Exception):
    """The body is past a limit of its reader, or cannot be read at all. The message says why."""

    def __init__(self, detail: str, reason: Reason = Reason.TOO_COMPLEX) -> None:
        super().__init__(detail)
        self.reason = reason
