"""Answering a query."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from urllib.parse import quote, unquote

from tantivy import Query

from spinrag.model.document import Document
from spinrag.model.errors import UsageError
from spinrag.model.url import is_web
from spinrag.search.highlight.best_section import best_section
from spinrag.search.highlight.highlighter import LONG_CHARACTERS, Highlighter, HighlightTerm, Span
from spinrag.search.highlight.snippets import Snippets
from spinrag.search.highlight.terms import needles_of
from spinrag.search.index.indexer import with_index
from spinrag.search.index.page_document import day_of
from spinrag.search.index.searcher import IndexSearcher
from spinrag.search.query import term_queries
from spinrag.search.query.builder import QueryBuilder
from spinrag.search.query.cost import MAX_OFFSET, parse_within_limit
from spinrag.search.query.parser import Clause
from spinrag.search.query.rerank import Ranked, Reranker
from spinrag.search.query.suggest import completions_of, correction_of
from spinrag.store.db.database import Database
from spinrag.store.derived import boilerplate
from spinrag.store.location import CollectionLocation
from spinrag.store.read import urls
from spinrag.store.read.urls import UrlRecord

MAX_FACETS = 12
LONG_PAGES_CHARACTERS = 6_000_000  # of all the long pages that one answer reads for its snippets


@dataclass(frozen=True, slots=True)
class Hit:
    url: str
    """With the fragment of the section that matches best, unless that is the top of the page."""
    title: str
    snippet: str
    """Plain text."""
    score: float
    highlights: tuple[Span, ...]
    """Start and end, in characters, of each word of the query in `snippet`."""
    page: str
    """The URL without a fragment."""
    section: str
    """Its heading."""
    filetype: str
    language: str
    date: str
    """When the page last changed, if it or its server says so."""
    copies: int
    """How many near-copies of it also match."""
    size: int | None
    """In bytes."""
    type: str
    """What an FTP listing or a Gopher menu calls it, such as folder or image."""


@dataclass(frozen=True, slots=True)
class Facet:
    value: str
    count: int


@dataclass(frozen=True, slots=True)
class Facets:
    """The values for site:, filetype: and lang: among the pages that match."""

    sites: tuple[Facet, ...] = ()
    filetypes: tuple[Facet, ...] = ()
    languages: tuple[Facet, ...] = ()


@dataclass(frozen=True, slots=True)
class Results:
    total: int
    hits: tuple[Hit, ...]
    correction: str | None = None
    """What may have been meant, if a word is on no page."""
    facets: Facets | None = None


@dataclass(frozen=True, slots=True)
class SearchRequest:
    text: str
    limit: int
    offset: int
    public: bool
    facets: bool


def search(folder: CollectionLocation, db: Database, request: SearchRequest) -> Results:
    clauses = parse_within_limit(request.text)
    found = with_index(folder, db, lambda r: _search(db, r, request, clauses), request.public)
    return found or Results(0, (), facets=Facets() if request.facets else None)


def suggest(
    folder: CollectionLocation, db: Database, text: str, limit: int, public: bool
) -> list[str]:
    parse_within_limit(text)
    return with_index(folder, db, lambda r: completions_of(db, r, text, limit), public) or []


def _search(
    db: Database, reader: IndexSearcher, request: SearchRequest, clauses: list[Clause]
) -> Results:
    matcher = QueryBuilder(db, reader, clauses)
    end = request.offset + request.limit
    for fields in (term_queries.PAGE, term_queries.REPEATED):  # boilerplate is the last resort
        query = matcher.query(fields)
        if request.offset > MAX_OFFSET and reader.count(query) > MAX_OFFSET:
            raise UsageError(
                f"this query is too expensive: the limit of an offset is {MAX_OFFSET:,}. Narrow"
                " the query, or get all pages from `spinrag export`"
            )
        total, pages = Reranker(db, reader, matcher.telling, matcher.language).best(query, end)
        if total:
            break
    shown = pages[request.offset : end]
    needles = needles_of(reader, clauses, matcher.telling)
    hits = tuple(hits_on(db, shown, needles, request.public))
    facets = _facets(reader, query) if request.facets else None
    return Results(total, hits, correction_of(reader, request.text), facets)


def hits_on(
    db: Database, pages: list[Ranked], needles: list[HighlightTerm], public: bool
) -> Iterator[Hit]:
    """Yield a hit for each of the ranked pages that may still be shown."""
    stored, left = urls.found(db, [one.id for one in pages]), LONG_PAGES_CHARACTERS
    for one in pages:
        if one.id not in stored:  # it left search a moment ago
            continue
        entry, page = stored[one.id]
        if public and entry.credentialed:  # it went behind a login a moment ago
            continue
        if len(page.text) > LONG_CHARACTERS:
            if len(page.text) <= left:
                left -= len(page.text)
            else:
                page = _start_of(page)
        yield _hit_on(db, entry, page, one, needles)


def _start_of(page: Document) -> Document:
    headings = tuple(one for one in page.headings if one.offset < LONG_CHARACTERS)
    return replace(page, text=page.text[:LONG_CHARACTERS], headings=headings)


def _hit_on(
    db: Database, entry: UrlRecord, page: Document, rank: Ranked, needles: list[HighlightTerm]
) -> Hit:
    finder = Highlighter(page.text, page.language, needles)
    section = best_section(page, finder, needles)
    snippets = Snippets(page, finder, needles, boilerplate.lines_for(db, entry.url))
    snippet = snippets.of(section, entry.snippet_limit)
    fragment = quote(section.fragment, safe="!$&'()*+,/:;=?@")
    may_quote = entry.snippet_limit != 0
    day = day_of(entry, page)
    return Hit(
        url=f"{entry.url}#{fragment}" if fragment else entry.url,
        title=page.title or ("" if is_web(entry.url) else unquote(entry.url)),
        snippet=snippet.text,
        score=round(rank.score, 4),
        highlights=snippet.highlights,
        page=entry.url,
        section=section.heading.text if section.heading and may_quote else "",
        filetype=page.filetype,
        language=page.language,
        date=day.isoformat() if day else "",
        copies=rank.copies,
        size=entry.size,
        type=entry.type or "",
    )


def _facets(reader: IndexSearcher, query: Query) -> Facets:
    tallies = (reader.tally(kind, query) for kind in ("origin:", "filetype:", "lang:"))
    return Facets(
        *(tuple(Facet(value, n) for value, n in tally if value)[:MAX_FACETS] for tally in tallies)
    )
