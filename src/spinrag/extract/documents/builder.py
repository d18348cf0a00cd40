"""Collects the text, headings, links and properties that the reader of a document finds."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from itertools import filterfalse

from spinrag.extract.language import choose_language
from spinrag.extract.text import (
    ANCHOR_CHARACTERS,
    FIRST_LINE_CHARACTERS,
    MAX_TEXT_CHARACTERS,
    TITLE_CHARACTERS,
    TOO_MUCH_TEXT,
    normalise_text,
)
from spinrag.model.document import TERM, Document, Heading, ParseResult, Reference
from spinrag.model.job import Via
from spinrag.model.text import one_line
from spinrag.model.url import MAX_URL_CHARACTERS

MAX_SECTIONS = 20_000  # more than a web page may have, since each page of a PDF is one
MAX_LINKS = 10_000
MAX_COLUMNS = 64  # all rows of a table are padded to its widest
MIN_DETECTION_CHARACTERS = 200  # of text, to know its language by

_INVISIBLE = dict.fromkeys(map(ord, "\N{SOFT HYPHEN}\ufeff\ufffe"))
_DAY = re.compile(r"(?:D:)?(\d{4})-?(\d\d)-?(\d\d)")  # ISO 8601, or as PDF writes it
_NO_TITLE = re.compile(  # such as "Untitled 1" or "Microsoft Word - draft.doc"
    r"""[\W\d_]*
      | \(? (?: untitled(?:\ document|\ presentation|\ spreadsheet)? | no\ title | title | unknown
              | none | anonymous | unspecified | (?:word\ )?document | slide | sheet | book
              | (?:powerpoint[ -])?presentati(?:on|e) | naamloos | dia | blad ) [\W\d_]*
      | microsoft\ (?:word|powerpoint|excel)\ -\ .*
      | .+ \. (?:docx?|rtf|od[tps]|pptx?|xlsx?|pdf|e?ps|dvi|tex|txt|indd|qx[dp]|fm|tmp|jpe?g|tiff?)
      | [a-z]:\\.*""",
    re.IGNORECASE | re.VERBOSE,
)


@dataclass(frozen=True, slots=True)
class Properties:
    """The metadata that a file declares about itself."""

    title: str = ""
    author: str = ""
    description: str = ""
    keywords: str = ""
    language: str = ""
    modified: str = ""
    created: str = ""

    @property
    def day(self) -> str:
        for moment in (self.modified, self.created):
            if found := _DAY.match(moment.strip()):
                with suppress(ValueError):
                    return date(*map(int, found.groups())).isoformat()
        return ""


class DocumentBuilder:
    """Builds a ParseResult a paragraph at a time, within the limits on text and links."""

    def __init__(self, keeps_rows: bool = False) -> None:
        self._keeps_rows = keeps_rows
        self.title = ""
        """This is the paragraph that is styled as the title, if there is one."""
        self.remark = ""
        self.rows: dict[int, list[str]] = {}
        """These are the cells of the lines that are table rows, by their offset in the text."""
        self._lines: list[str] = []
        self._length = 0
        self._headings: list[Heading] = []
        self._page = ""
        self._is_page_new = False
        self._links: dict[str, str] = {}

    @property
    def is_full(self) -> bool:
        return self._length > MAX_TEXT_CHARACTERS

    def start_page(self, fragment: str) -> None:
        """Start a new section, to which `fragment` takes a browser."""
        self._page, self._is_page_new = fragment, True

    def add(self, text: str, level: int = 0) -> None:
        """Add paragraphs, a line each, or a heading of this level."""
        if self.is_full:
            return
        text = text.translate(_INVISIBLE)
        text, _ = normalise_text(text.replace("\n", " ") if level else text)
        if not text:
            return
        if len(self._headings) < MAX_SECTIONS:
            if level:
                name = one_line(text, TITLE_CHARACTERS)
                self._headings.append(Heading(min(level, 6), name, self._page, self._length))
            elif self._is_page_new:
                self._headings.append(Heading(TERM, "", self._page, self._length))
        self._is_page_new = False
        self._lines.append(text)
        self._length += len(text) + 1

    def add_row(self, cells: list[str]) -> None:
        offset = self._length
        self.add(" ".join(cells).replace("\n", " "))
        if self._keeps_rows and self._length > offset and len(cells) <= MAX_COLUMNS:
            self.rows[offset] = [" ".join(cell.translate(_INVISIBLE).split()) for cell in cells]

    def add_link(self, href: str, text: str) -> None:
        href = href.partition("#")[0].strip()[: MAX_URL_CHARACTERS + 1]
        if href and len(self._links) < MAX_LINKS and not self._links.get(href):
            self._links[href] = one_line(text, ANCHOR_CHARACTERS)

    def finish(self, filetype: str, properties: Properties) -> ParseResult:
        text = "\n".join(self._lines)[:MAX_TEXT_CHARACTERS]
        meta = meta_tags_from(properties)
        document = Document(
            text=text,
            title=choose_title(text, properties.title, self.title),
            description=dict(meta).get("description", ""),
            language=_choose_language(properties.language, text),
            headings=tuple(heading for heading in self._headings if heading.offset < len(text)),
            meta=meta,
            filetype=filetype,
            date=properties.day,
        )
        links: list[Reference] = [(href, Via.LINK, words) for href, words in self._links.items()]
        remark = TOO_MUCH_TEXT if self.is_full else self.remark
        return ParseResult(document, tuple(links), remark=remark)


def _choose_language(declared: str, text: str) -> str:
    """Prefer the detected language, since a file often declares that of its author's software."""
    detected = choose_language("", text) if len(text) >= MIN_DETECTION_CHARACTERS else ""
    return detected or choose_language(declared, text)


def choose_title(text: str, *declared: str) -> str:
    """Return the first declared title that is no placeholder, else the first such line."""
    titles = [one_line(title, TITLE_CHARACTERS) for title in declared]
    lines = [one_line(line, FIRST_LINE_CHARACTERS) for line in text[:2000].split("\n")]
    return next(filterfalse(_NO_TITLE.fullmatch, titles + lines), "")


def meta_tags_from(properties: Properties) -> tuple[tuple[str, str], ...]:
    names = ("author", "description", "keywords")
    return tuple((name, value) for name in names if (value := one_line(getattr(properties, name))))
