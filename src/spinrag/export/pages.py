"""The indexed pages as sections of Markdown, less what their site repeats."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from spinrag.extract.markdown import convert
from spinrag.extract.markdown.blocks import MarkdownSection, has_code, is_table
from spinrag.model.document import Document
from spinrag.model.verdict import State
from spinrag.store import settings
from spinrag.store.db.database import Database
from spinrag.store.derived import boilerplate
from spinrag.store.read import urls

_MARKUP = re.compile(r"!\[(?:\\.|[^\]\\])*+\]\([^)]*+\)|\]\([^)]*+\)")  # images, targets of links
_NO_LETTER = re.compile(r"[\W_]+")


@dataclass(frozen=True, slots=True)
class MarkdownPage:
    url: str
    document: Document
    source: bytes
    charset: str


def pages(db: Database) -> Iterator[MarkdownPage]:
    return filter(None, (with_text(db, entry) for entry in urls.entries(db, State.INDEXED)))


def with_text(db: Database, entry: urls.UrlRecord) -> MarkdownPage | None:
    """If it is indexed and has any: a folder has none, nor a file that was only named."""
    if entry.verdict.state is not State.INDEXED or not entry.digest:
        return None
    page = page_of(db, entry)
    return None if page.document.filetype == "folder" else page


def page_of(db: Database, entry: urls.UrlRecord) -> MarkdownPage:
    source = urls.source(db, entry.digest) if entry.digest else (b"", "")
    return MarkdownPage(entry.url, urls.page_at(db, entry), *source)


def sections_of(db: Database, page: MarkdownPage, with_links: bool) -> list[MarkdownSection]:
    sections = []
    if not page.source:
        return []
    match page.document.filetype:
        case "md":
            return convert.from_markdown(page.source, page.charset)
        case "txt":
            return convert.from_plain(page.source, page.charset)
        case "docx" | "odt" | "pptx" | "xlsx":
            sections = convert.from_office(page.source)
        case "html":
            selection, url = settings.load_options(db).selection, page.url if with_links else ""
            sections = convert.from_html(page.source, page.charset, selection, url)
    repeated = _keys(boilerplate.lines_for(db, page.url))
    return [_own(s, repeated) for s in sections or convert.from_text(page.document)]


def _own(section: MarkdownSection, repeated: frozenset[str]) -> MarkdownSection:
    kept = 1 if section.heading and section.heading.text else 0
    rest = (_without(repeated, block) for block in section.blocks[kept:])
    return MarkdownSection(section.heading, [*section.blocks[:kept], *filter(None, rest)])


def _without(repeated: frozenset[str], block: str) -> str:
    """Code stays whole, and so does a table with anything of its own."""
    if not repeated or has_code(block):
        return block
    lines = [(line, _key(_MARKUP.sub("", line))) for line in block.split("\n")]
    own = [(line, key) for line, key in lines if key not in repeated]
    if len(own) == len(lines):
        return block
    if not any(key for _, key in own):
        return ""
    return block if is_table(block) else "\n".join(line for line, _ in own).strip()


@lru_cache(maxsize=16)
def _keys(lines: frozenset[str]) -> frozenset[str]:
    return frozenset(map(_key, lines)) - {""}


def _key(line: str) -> str:
    """What a line of text and its Markdown have in common."""
    return _NO_LETTER.sub("", line)
