"""A reading in the making: what the readers of all document formats write to."""

from spinrag.extract.documents.properties import Properties, is_title
from spinrag.extract.language import language_of
from spinrag.extract.text import (
    ANCHOR_CHARACTERS,
    FIRST_LINE_CHARACTERS,
    MAX_TEXT_CHARACTERS,
    TITLE_CHARACTERS,
    TOO_MUCH_TEXT,
    tidy,
)
from spinrag.model.document import TERM, Document, Heading, ParseResult, Reference
from spinrag.model.job import Via
from spinrag.model.text import one_line
from spinrag.model.url import MAX_URL_CHARACTERS

MAX_SECTIONS = 20_000  # more than a web page may have, since each page of a PDF is one
MAX_LINKS = 10_000
MAX_COLUMNS = 64  # all rows of a table are padded to its widest
TELLING_CHARACTERS = 200  # of text, to know its language by

_INVISIBLE = dict.fromkeys(map(ord, "\N{SOFT HYPHEN}\ufeff\ufffe"))


class DocumentBuilder:
    def __init__(self, keeps_rows: bool = False) -> None:
        self._keeps_rows = keeps_rows
        self.title = ""
        """A paragraph that is styled as the title, if there is one."""
        self.remark = ""
        self.rows: dict[int, list[str]] = {}
        """The cells of the lines that are rows of a table, by their offset in the text."""
        self._lines: list[str] = []
        self._length = 0
        self._headings: list[Heading] = []
        self._page = ""
        self._is_page_new = False
        self._links: dict[str, str] = {}

    @property
    def is_full(self) -> bool:
        return self._length > MAX_TEXT_CHARACTERS

    def turn_page(self, fragment: str) -> None:
        """What follows is a section of its own, and `fragment` takes a browser there."""
        self._page, self._is_page_new = fragment, True

    def add(self, text: str, level: int = 0) -> None:
        """Add paragraphs, a line each, or a heading of this level."""
        if self.is_full:
            return
        text = text.translate(_INVISIBLE)
        text, _ = tidy(text.replace("\n", " ") if level else text)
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

    def link(self, href: str, text: str) -> None:
        href = href.partition("#")[0].strip()[: MAX_URL_CHARACTERS + 1]
        if href and len(self._links) < MAX_LINKS and not self._links.get(href):
            self._links[href] = one_line(text, ANCHOR_CHARACTERS)

    def finish(self, filetype: str, properties: Properties) -> ParseResult:
        text = "\n".join(self._lines)[:MAX_TEXT_CHARACTERS]
        meta = meta_of(properties)
        document = Document(
            text=text,
            title=title_of(text, properties.title, self.title),
            description=dict(meta).get("description", ""),
            language=_language(properties.language, text),
            headings=tuple(heading for heading in self._headings if heading.offset < len(text)),
            meta=meta,
            filetype=filetype,
            date=properties.day,
        )
        links: list[Reference] = [(href, Via.LINK, words) for href, words in self._links.items()]
        return ParseResult(
            document, tuple(links), remark=TOO_MUCH_TEXT if self.is_full else self.remark
        )


def _language(declared: str, text: str) -> str:
    """A file declares the language of its author's software as often as that of its text."""
    shown = language_of("", text) if len(text) >= TELLING_CHARACTERS else ""
    return shown or language_of(declared, text)


def title_of(text: str, *declared: str) -> str:
    """The first declared title that is one, else the first such line of the text."""
    titles = [one_line(title, TITLE_CHARACTERS) for title in declared]
    lines = [one_line(line, FIRST_LINE_CHARACTERS) for line in text[:2000].split("\n")]
    return next(filter(is_title, titles + lines), "")


def meta_of(properties: Properties) -> tuple[tuple[str, str], ...]:
    names = ("author", "description", "keywords")
    return tuple((name, said) for name in names if (said := one_line(getattr(properties, name))))
