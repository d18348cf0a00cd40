"""Split pages into chunks of a bounded size, for language models."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest
from urllib.parse import quote

from spinrag.export.cursor import selected_urls
from spinrag.export.pages import MarkdownPage, load_page_with_text, sections_of
from spinrag.export.request import ExportRequest
from spinrag.extract.markdown.blocks import MarkdownSection, group_blocks
from spinrag.model.document import TERM, Heading
from spinrag.model.verdict import State
from spinrag.store.db.database import Database

_NUMBERING = re.compile(r"^\d+(?:\.\d+)*\.?\s+")
_SAFE_IN_A_FRAGMENT = "!$&'()*+,/:;=?@"


@dataclass(frozen=True, slots=True)
class Chunk:
    """A section of a page, or a part of a long one."""

    id: str
    """It is a hash of the URL and the headings, so other edits and new crawls do not change it."""
    url: str
    """The page's URL with the fragment of the section."""
    page: str
    title: str
    headings: tuple[str, ...]
    """The headings from the top of the page down to the section."""
    text: str
    """The text is Markdown, with links reduced to their text."""
    language: str
    digest: str
    """It changes when the text changes."""
    state: str
    """The page's state. With `since`, a page without chunks gets one that has no id or text."""
    cursor: str


def chunks(db: Database, request: ExportRequest) -> Iterator[Chunk]:
    for entry in selected_urls(db, request):
        page = load_page_with_text(db, entry)
        page_chunks = (
            list(_chunk_page(page, sections_of(db, page, with_links=False), request))
            if page
            else []
        )
        yield from page_chunks
        if request.since and not page_chunks:
            state = entry.verdict.state.value
            yield Chunk("", entry.url, entry.url, "", (), "", "", "", state, request.cursor)


def _chunk_page(
    page: MarkdownPage, sections: list[MarkdownSection], request: ExportRequest
) -> Iterator[Chunk]:
    seen: Counter[str] = Counter()
    for path, blocks in _with_heading_paths(sections):
        headings = tuple(heading.text for heading in path if heading.text)
        fragment = next((heading.fragment for heading in reversed(path) if heading.fragment), "")
        url = f"{page.url}#{quote(fragment, _SAFE_IN_A_FRAGMENT)}" if fragment else page.url
        # A new section renumbers the later ones, and some generators their fragments too.
        key = "\n".join([page.url, *(_NUMBERING.sub("", words) for words in headings)])
        seen[key] += 1
        for number, text in enumerate(group_blocks(blocks, request.chunk_size)):
            yield Chunk(
                id=_digest(f"{seen[key]} {number} {key}"),
                url=url,
                page=page.url,
                title=page.document.title,
                headings=headings,
                text=text,
                language=page.document.language,
                digest=_digest(text),
                state=State.INDEXED.value,
                cursor=request.cursor,
            )


def _with_heading_paths(
    sections: list[MarkdownSection],
) -> Iterator[tuple[list[Heading], list[str]]]:
    """Yield, for each section, the headings that lead to it and its blocks."""
    path: list[Heading] = []
    carried: list[str] = []
    for section, following in zip_longest(sections, [s.heading for s in sections[1:]]):
        if heading := section.heading:
            path = [*(above for above in path if above.level < heading.level), heading]
        carried += section.blocks
        # A heading without text joins its first subsection, and such a term joins the next term.
        joins_next = heading and following and following.level >= min(heading.level + 1, TERM)
        if not (section.is_heading_only and joins_next):
            yield path, carried
            carried = []


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:20]
