"""Pages in pieces of a bounded size, for language models."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest
from urllib.parse import quote

from spinrag.export import jsonl
from spinrag.export.cursor import entries
from spinrag.export.pages import MarkdownPage, sections_of, with_text
from spinrag.export.request import ExportRequest
from spinrag.extract.markdown.blocks import MarkdownSection, packed
from spinrag.model.document import TERM, Heading
from spinrag.model.verdict import State
from spinrag.store.db.database import Database

_NUMBERING = re.compile(r"^\d+(?:\.\d+)*\.?\s+")
_SAFE_IN_A_FRAGMENT = "!$&'()*+,/:;=?@"


@dataclass(frozen=True, slots=True)
class Chunk:
    """A section of a page, or a part of a long one."""

    id: str
    """From the page's URL and the headings, so it outlasts edits elsewhere and a new crawl."""
    url: str
    """With the fragment of the section."""
    page: str
    title: str
    headings: tuple[str, ...]
    """From the top of the page down to the section."""
    text: str
    """Markdown, with links as plain text."""
    language: str
    digest: str
    """Changes when the text does."""
    state: str
    """Of the page. With `since`, one that has no chunks left gets a line without id or text."""
    cursor: str


def write(db: Database, request: ExportRequest) -> Iterator[str]:
    return map(jsonl.line, chunks(db, request))


def chunks(db: Database, request: ExportRequest) -> Iterator[Chunk]:
    for entry in entries(db, request):
        page = with_text(db, entry)
        own = list(_of_page(page, sections_of(db, page, with_links=False), request)) if page else []
        yield from own
        if request.since and not own:
            state = entry.verdict.state.value
            yield Chunk("", entry.url, entry.url, "", (), "", "", "", state, request.cursor)


def _of_page(
    page: MarkdownPage, sections: list[MarkdownSection], request: ExportRequest
) -> Iterator[Chunk]:
    seen: Counter[str] = Counter()
    for path, blocks in _with_paths(sections):
        headings = tuple(heading.text for heading in path if heading.text)
        fragment = next((heading.fragment for heading in reversed(path) if heading.fragment), "")
        url = f"{page.url}#{quote(fragment, _SAFE_IN_A_FRAGMENT)}" if fragment else page.url
        # A new section renumbers the later ones, and some generators their fragments too.
        place = "\n".join([page.url, *(_NUMBERING.sub("", words) for words in headings)])
        seen[place] += 1
        for number, text in enumerate(packed(blocks, request.chunk_size)):
            yield Chunk(
                id=_digest(f"{seen[place]} {number} {place}"),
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


def _with_paths(sections: list[MarkdownSection]) -> Iterator[tuple[list[Heading], list[str]]]:
    """The headings above each section, and its blocks."""
    path: list[Heading] = []
    carried: list[str] = []
    for section, following in zip_longest(sections, [s.heading for s in sections[1:]]):
        if heading := section.heading:
            path = [*(above for above in path if above.level < heading.level), heading]
        carried += section.blocks
        # A bare heading goes with its first subsection, and a bare term with the next.
        leads_on = heading and following and following.level >= min(heading.level + 1, TERM)
        if not (section.is_bare and leads_on):
            yield path, carried
            carried = []


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:20]
