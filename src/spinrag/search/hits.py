"""Builds the hit for a ranked page: its link, its snippet and its best sections."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from urllib.parse import unquote

from spinrag.extract.section_links import fragment_for
from spinrag.model.document import Document
from spinrag.model.schemes.hash_routes import section_url
from spinrag.model.url import is_web
from spinrag.policy.pages.boilerplate import Boilerplate
from spinrag.policy.pages.list_roles import as_listing
from spinrag.search.highlight.best_section import (
    BestSection,
    QueryWording,
    best_sections,
    section_at,
)
from spinrag.search.highlight.highlighter import (
    LONG_CHARACTERS,
    Highlighter,
    HighlightTerm,
    Span,
)
from spinrag.search.highlight.snippets import SnippetBuilder
from spinrag.search.index.page_document import page_date
from spinrag.search.query.variants import ChosenPage, Variant
from spinrag.store.db.database import Database
from spinrag.store.derived import boilerplate, list_pages
from spinrag.store.document_rows import from_row_cached
from spinrag.store.read import urls
from spinrag.store.read.urls import UrlRecord

LONG_PAGES_CHARACTERS = 6_000_000  # one search reads at most this much of long pages for snippets
MAX_SECTIONS = 3
MAX_COPY_URLS = 20


@dataclass(frozen=True, slots=True)
class HitSection:
    """A section of a page that matches a query. Its heading and snippet are plain text."""

    url: str
    heading: str
    snippet: str
    highlights: tuple[Span, ...]


@dataclass(frozen=True, slots=True)
class Hit:
    """A page that matches a query. Its title and snippet are plain text."""

    url: str
    """The URL has the fragment of the best section, unless that is the top of the page."""
    title: str
    snippet: str
    score: float
    highlights: tuple[Span, ...]
    """The start and the end, in characters, of each word of the query in `snippet`."""
    page: str
    """The URL without a fragment."""
    section: str
    """The heading of the section that matches best."""
    filetype: str
    language: str
    date: str
    """The day on which the page last changed, if the page or its server gives one."""
    copies: int
    """The number of near-duplicates of this page that also match."""
    size: int | None
    """The size in bytes."""
    type: str
    """The type that an FTP listing or a Gopher menu gives it, such as folder or image."""
    page_type: str = ""
    """The kind of web page, such as article or listing."""
    version: str = ""
    """The version of the manual that the page is a part of, if there are versions."""
    variants: tuple[Variant, ...] = ()
    """The other versions of the page, and then its translations."""
    sections: tuple[HitSection, ...] = ()
    """The best sections that have a heading, best first. The first may be the one of `url`."""
    copy_urls: tuple[str, ...] = ()
    """The URLs of up to twenty of the near-duplicates that `copies` counts."""

    @property
    def other_sections(self) -> tuple[HitSection, ...]:
        """The sections other than the one that `url` opens."""
        return tuple(section for section in self.sections if section.url != self.url)


def build_hits(
    db: Database,
    pages: list[ChosenPage],
    terms: list[HighlightTerm],
    wording: QueryWording,
    public: bool,
    passages: Mapping[int, int] = {},
) -> Iterator[Hit]:
    """Yield a hit for each of the ranked pages that may still be shown.

    For the pages that are close in meaning, `passages` says where the closest passage starts.
    """
    stored = urls.load_hits(db, [match.id for match in pages], from_row_cached)
    lists = list_pages.load(db, [id for id, (_, page) in stored.items() if page.list_links])
    boilerplates = boilerplate.BoilerplateCache(db)
    boilerplates.load(record.url for record, _ in stored.values())
    budget = LONG_PAGES_CHARACTERS
    for match in pages:
        if match.id not in stored:  # it was removed after the index was opened
            continue
        record, page = stored[match.id]
        if public and record.credentialed:  # it has needed a login since it was indexed
            continue
        page = as_listing(page) if match.id in lists else page
        # If the title matches, the hit quotes the author, and not a reader who repeats the title.
        if page.comments and not _title_has_all(page, terms):
            page = page.with_comments()
        if len(page.text) > LONG_CHARACTERS:
            if len(page.text) <= budget:
                budget -= len(page.text)
            else:
                headings = tuple(h for h in page.headings if h.offset < LONG_CHARACTERS)
                page = replace(page, text=page.text[:LONG_CHARACTERS], headings=headings)
        repeated = boilerplates.for_url(record.url)
        hit = _build_hit(record, page, repeated, match, terms, wording, passages.get(match.id))
        yield replace(hit, copy_urls=_copy_urls(db, match, public)) if match.copies else hit


def _copy_urls(db: Database, match: ChosenPage, public: bool) -> tuple[str, ...]:
    records = (urls.by_id(db, id) for id in match.copies[:MAX_COPY_URLS])
    return tuple(one.url for one in records if one and not (public and one.credentialed))


def _build_hit(
    record: UrlRecord,
    page: Document,
    repeated: Boilerplate,
    match: ChosenPage,
    terms: list[HighlightTerm],
    wording: QueryWording,
    passage: int | None,
) -> Hit:
    highlighter = Highlighter(page.text, page.language, terms)
    candidates = best_sections(page, record.url, highlighter, terms, wording)
    builder = SnippetBuilder(page, highlighter, terms, repeated.lines)
    if passage and passage < len(page.text) and _lacks_most_terms(page, highlighter, terms):
        section = section_at(page, passage)
        snippet = builder.quote(section, passage, record.snippet_limit)
    else:
        section = next(candidates)
        snippet = builder.build(section, record.snippet_limit)
    may_quote = record.snippet_limit != 0
    target = section.target
    fragment = fragment_for(page, target) if target and (target.fragment or may_quote) else ""
    day = page_date(record, page, repeated.build_days)
    url = match.url or record.url
    heading = section.heading.text if section.heading and may_quote else ""
    opened = HitSection(section_url(url, fragment), heading, *snippet)
    # A site that limits its snippets gets only one.
    others = _other_sections(url, page, builder, candidates) if record.snippet_limit is None else ()
    return Hit(
        url=opened.url,
        title=page.title or ("" if is_web(record.url) else unquote(record.url)),
        snippet=snippet.text,
        score=round(match.score, 4),
        highlights=snippet.highlights,
        page=url,
        section=heading,
        filetype=page.filetype,
        language=page.language,
        date=day.isoformat() if day else "",
        copies=len(match.copies),
        size=record.size,
        type=record.type or "",
        page_type=page.page_type,
        version=match.version,
        variants=match.variants,
        sections=_first_sections(opened, others),
    )


def _title_has_all(page: Document, terms: list[HighlightTerm]) -> bool:
    title = Highlighter(page.title, page.language)
    return all(title.has(term, 0, len(page.title)) for term in terms)


def _lacks_most_terms(page: Document, highlighter: Highlighter, terms: list[HighlightTerm]) -> bool:
    title = Highlighter(page.title, page.language)
    missing = (
        term
        for term in terms
        if not (title.has(term, 0, len(page.title)) or highlighter.has(term, 0, len(page.text)))
    )
    return sum(term.weight for term in missing) >= sum(term.weight for term in terms) / 2


def _other_sections(
    url: str, page: Document, builder: SnippetBuilder, candidates: Iterable[BestSection]
) -> Iterator[HitSection]:
    for section in candidates:
        if section.heading and section.heading.text and section.target:
            fragment = fragment_for(page, section.target)
            if fragment and (excerpt := builder.excerpt(section)):
                yield HitSection(section_url(url, fragment), section.heading.text, *excerpt)


def _first_sections(opened: HitSection, others: Iterable[HitSection]) -> tuple[HitSection, ...]:
    """Return MAX_SECTIONS that lead to different places. The top of a page counts as one."""
    chosen = {opened.url: opened}
    for section in others:
        chosen.setdefault(section.url, section)
        if len(chosen) == MAX_SECTIONS:
            break
    return tuple(section for section in chosen.values() if section.heading)
