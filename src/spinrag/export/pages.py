"""Load indexed pages and convert them to sections of Markdown, without their boilerplate."""

import re
from dataclasses import dataclass
from functools import cached_property, lru_cache

from spinrag.extract.html.fields import field_values
from spinrag.extract.markdown import convert
from spinrag.extract.markdown.blocks import MarkdownSection, has_code, is_table
from spinrag.model.document import Document
from spinrag.model.options import Options
from spinrag.model.verdict import State
from spinrag.policy.pages import refresh_page
from spinrag.store import settings
from spinrag.store.db.database import Database
from spinrag.store.derived import list_pages
from spinrag.store.derived.boilerplate import BoilerplateCache
from spinrag.store.read import urls

_MARKUP = re.compile(r"!\[(?:\\.|[^\]\\])*+\]\([^)]*+\)|\]\([^)]*+\)")  # images, targets of links
_NO_LETTER = re.compile(r"[\W_]+")


@dataclass(frozen=True, slots=True)
class MarkdownPage:
    """A page's extracted text together with the source that its Markdown is made from."""

    url: str
    document: Document
    source: bytes
    charset: str


class PageLoader:
    """Loads the pages of one export. It reads the options and each site's boilerplate only once."""

    def __init__(self, db: Database) -> None:
        self.db = db
        self.boilerplate = BoilerplateCache(db)

    @cached_property
    def _options(self) -> Options:
        return settings.load_options(self.db)

    def load(self, entry: urls.UrlRecord) -> MarkdownPage:
        source = urls.source(self.db, entry.digest) if entry.digest else (b"", "")
        document = list_pages.typed(self.db, entry.id, urls.page_at(self.db, entry))
        return MarkdownPage(entry.url, document, *source)

    def load_with_text(self, entry: urls.UrlRecord) -> MarkdownPage | None:
        """Load an indexed page, unless it only leads to others or is known only by name."""
        if entry.verdict.state is not State.INDEXED or not entry.digest:
            return None
        if list_pages.only_lists_others(self.db, entry.id):
            return None
        page = self.load(entry)
        is_redirect = refresh_page.is_short(page.document) and refreshes_elsewhere(self.db, entry)
        return None if is_redirect or page.document.filetype == "folder" else page

    def fields(self, url: str, document: Document) -> dict[str, list[str]]:
        """Return the values of each --field on the page at `url`."""
        return field_values(url, document, self._options.field_names)

    def sections(self, page: MarkdownPage, with_links: bool) -> list[MarkdownSection]:
        """Convert a page to sections of Markdown, without the lines that its site repeats."""
        document, sections = page.document, []
        if not page.source:
            return []
        if document.has_edited_text:
            return convert.from_text(document.with_comments())
        match document.filetype:
            case "md":
                return convert.from_markdown(page.source, page.charset)
            case "txt":
                return convert.from_plain(page.source, page.charset)
            case "docx" | "odt" | "pptx" | "xlsx":
                sections = convert.from_office(page.source)
            case "html":
                url = page.url if with_links else ""
                sections = convert.from_html(
                    page.source, page.charset, self._options.selection, url
                )
        keys = _line_keys(self.boilerplate.for_url(page.url).lines_to_omit(document))
        return [_strip_section(one, keys) for one in sections or convert.from_text(document)]


def refreshes_elsewhere(db: Database, entry: urls.UrlRecord) -> bool:
    """Return whether a stored page has a meta refresh that sends all readers to another URL."""
    source, _ = urls.source(db, entry.digest) if entry.digest else (b"", "")
    target = refresh_page.redirect_target(entry.url, urls.links(db, entry.id), source)
    return target not in ("", entry.url)


def _strip_section(section: MarkdownSection, boilerplate_keys: frozenset[str]) -> MarkdownSection:
    kept = 1 if section.heading and section.heading.text else 0
    rest = (_strip_block(boilerplate_keys, block) for block in section.blocks[kept:])
    return section._replace(blocks=[*section.blocks[:kept], *filter(None, rest)])


def _strip_block(boilerplate_keys: frozenset[str], block: str) -> str:
    """Remove boilerplate lines. Code is kept whole, and so is a table that has other lines too."""
    if not boilerplate_keys or has_code(block):
        return block
    lines = [(line, _line_key(_MARKUP.sub("", line))) for line in block.split("\n")]
    own = [(line, key) for line, key in lines if key not in boilerplate_keys]
    if len(own) == len(lines):
        return block
    if not any(key for _, key in own):
        return ""
    return block if is_table(block) else "\n".join(line for line, _ in own).strip()


@lru_cache(maxsize=16)
def _line_keys(lines: frozenset[str]) -> frozenset[str]:
    return frozenset(map(_line_key, lines)) - {""}


def _line_key(line: str) -> str:
    """Reduce a line to its letters and digits, which are the same in text and in Markdown."""
    return _NO_LETTER.sub("", line)
