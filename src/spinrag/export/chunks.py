"""Split pages into chunks of a bounded size, for language models."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import zip_longest

from spinrag.export.cursor import selected_urls
from spinrag.export.pages import MarkdownPage, PageLoader
from spinrag.export.request import ExportRequest
from spinrag.extract.markdown.blocks import MarkdownSection, group_blocks
from spinrag.extract.section_links import fragment_for, link_target
from spinrag.model.document import TERM, Heading
from spinrag.model.schemes.hash_routes import section_url
from spinrag.model.verdict import State
from spinrag.store.db.database import Database

_NUMBERING = re.compile(r"^\d+(?:\.\d+)*\.?\s+")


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
    published: str | None = None
    author: str | None = None
    page_type: str | None = None
    is_comments: bool = False
    """Whether readers wrote the text, under the page."""
    fields: dict[str, list[str]] = field(default_factory=dict)
    """The values of each --field on the whole page."""


def chunks(db: Database, request: ExportRequest) -> Iterator[Chunk]:
    loader = PageLoader(db)
    for entry in selected_urls(db, request):
        page = loader.load_with_text(entry)
        page_chunks = list(_chunk_page(loader, page, request)) if page else []
        yield from page_chunks
        if request.since and not page_chunks:
            state = entry.verdict.state.value
            yield Chunk("", entry.url, entry.url, "", (), "", "", "", state, request.cursor)


def _chunk_page(loader: PageLoader, page: MarkdownPage, request: ExportRequest) -> Iterator[Chunk]:
    seen: Counter[str] = Counter()
    document, sections = page.document, loader.sections(page, with_links=False)
    fields = loader.fields(page.url, document)
    placed = {h[:3]: h for h in reversed(document.headings)}  # the same, with their offsets
    for path, blocks, is_comments in _with_heading_paths(sections):
        headings = tuple(heading.text for heading in path if heading.text)
        target = link_target(document, path)
        fragment = target and fragment_for(document, placed.get(target[:3], target))
        url = section_url(page.url, fragment or "")
        # A new section renumbers the later ones, and some generators their fragments too.
        key = "\n".join([page.url, *(_NUMBERING.sub("", words) for words in headings)])
        seen[key] += 1
        for number, text in enumerate(group_blocks(blocks, request.chunk_size)):
            yield Chunk(
                id=_digest(f"{seen[key]} {number} {key}"),
                url=url,
                page=page.url,
                title=document.title,
                headings=headings,
                text=text,
                language=document.language,
                digest=_digest(text),
                state=State.INDEXED.value,
                cursor=request.cursor,
                published=document.published or None,
                author=document.author or None,
                page_type=document.page_type or None,
                is_comments=is_comments,
                fields=fields,
            )


def _with_heading_paths(
    sections: list[MarkdownSection],
) -> Iterator[tuple[list[Heading], list[str], bool]]:
    """Yield, for each section, the headings that lead to it, its blocks and `is_comments`."""
    path: list[Heading] = []
    carried: list[str] = []
    later = [None if section.is_comments else section.heading for section in sections[1:]]
    for section, following in zip_longest(sections, later):
        if heading := section.heading:
            path = [*(above for above in path if above.level < heading.level), heading]
        carried += section.blocks
        # A heading without text joins its first subsection, and such a term joins the next term.
        joins_next = heading and following and following.level >= min(heading.level + 1, TERM)
        if not (section.is_heading_only and joins_next):
            yield path, carried, section.is_comments
            carried = []


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:20]
