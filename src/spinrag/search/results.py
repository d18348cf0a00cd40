"""Answering a query."""

from dataclasses import dataclass
from urllib.parse import quote, unquote

from tantivy import Query

from spinrag.model.document import Document
from spinrag.model.url import is_web
from spinrag.search import terms
from spinrag.search.fields import day_of
from spinrag.search.finder import Finder, Needle, Span
from spinrag.search.indexer import with_index
from spinrag.search.matching import Matcher
from spinrag.search.needles import needles_of
from spinrag.search.ranking import Ranked, Ranker
from spinrag.search.reader import Reader
from spinrag.search.sections import best_section
from spinrag.search.snippets import Snippets
from spinrag.search.spelling import completions_of, correction_of
from spinrag.search.syntax import parse
from spinrag.store import boilerplate, catalog
from spinrag.store.catalog import Entry
from spinrag.store.database import Database
from spinrag.store.folder import Folder

MAX_FACETS = 12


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
class Request:
    text: str
    limit: int
    offset: int
    public: bool
    facets: bool


def search(folder: Folder, db: Database, request: Request) -> Results:
    found = with_index(folder, db, lambda reader: _search(db, reader, request), request.public)
    return found or Results(0, (), facets=Facets() if request.facets else None)


def suggest(folder: Folder, db: Database, text: str, limit: int, public: bool) -> list[str]:
    return with_index(folder, db, lambda r: completions_of(db, r, text, limit), public) or []


def _search(db: Database, reader: Reader, request: Request) -> Results:
    clauses = parse(request.text)
    matcher = Matcher(db, reader, clauses)
    end = request.offset + request.limit
    for fields in (terms.PAGE, terms.REPEATED):  # boilerplate is the last resort
        query = matcher.query(fields)
        total, pages = Ranker(db, reader, matcher.telling, matcher.language).best(query, end)
        if total:
            break
    shown = pages[request.offset : end]
    needles = needles_of(reader, clauses, matcher.telling)
    stored = catalog.found(db, [one.id for one in shown])
    hits = [
        hit_on(db, *stored[one.id], one, needles)
        for one in shown
        if one.id in stored  # else it left search a moment ago
        and not (request.public and stored[one.id][0].credentialed)  # or went behind a login
    ]
    facets = _facets(reader, query) if request.facets else None
    return Results(total, tuple(hits), correction_of(reader, request.text), facets)


def hit_on(db: Database, entry: Entry, page: Document, rank: Ranked, needles: list[Needle]) -> Hit:
    finder = Finder(page.text, page.language, needles)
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


def _facets(reader: Reader, query: Query) -> Facets:
    tallies = (reader.tally(kind, query) for kind in ("origin:", "filetype:", "lang:"))
    return Facets(
        *(tuple(Facet(value, n) for value, n in tally if value)[:MAX_FACETS] for tally in tallies)
    )
