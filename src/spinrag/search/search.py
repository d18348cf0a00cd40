"""Runs a query and builds its results: hits, facets and a spelling correction."""

from dataclasses import dataclass, replace
from functools import partial

from spinrag.model.errors import UsageError
from spinrag.search.engines import with_searcher
from spinrag.search.highlight.best_section import QueryWording
from spinrag.search.highlight.highlighter import highlight_terms
from spinrag.search.hits import Hit, build_hits
from spinrag.search.query import term_queries
from spinrag.search.query.builder import QueryBuilder
from spinrag.search.query.cost import MAX_OFFSET, parse_within_limit, plain_words_in
from spinrag.search.query.parser import Clause, clean_query
from spinrag.search.query.ranking import Ranking
from spinrag.search.query.rerank import Reranker
from spinrag.search.query.rewrite import rewrite
from spinrag.search.query.suggest import complete_query
from spinrag.search.query.variants import choose_variants
from spinrag.search.searcher import HitCounts, Searcher, TooManyClausesError
from spinrag.store.db.database import Database
from spinrag.store.location import CollectionLocation
from spinrag.system.process import run_in_thread

_SHORTENED = "The last words were left out, because OpenSearch takes no query of this length."


@dataclass(frozen=True, slots=True)
class Facet:
    """A value of a filter, and the total that the query has with that filter."""

    value: str
    count: int


@dataclass(frozen=True, slots=True)
class Facets:
    """The values for site:, filetype:, lang: and version: among the pages that match."""

    sites: tuple[Facet, ...] = ()
    filetypes: tuple[Facet, ...] = ()
    languages: tuple[Facet, ...] = ()
    versions: tuple[Facet, ...] = ()


@dataclass(frozen=True, slots=True)
class Results:
    """The number of hits that a query has, and those that were asked for."""

    total: int
    hits: tuple[Hit, ...]
    correction: str | None = None
    """The query with its spelling corrected or its last word completed, if it needs that."""
    facets: Facets | None = None
    corrected: bool = False
    """True if the hits are those of `correction`, and not those of the query as it was typed."""
    excluded: tuple[str, ...] = ()
    """The words, phrases and filters that a minus sign left out."""
    notice: str | None = None
    """This sentence says why vectors were not used, or why some words were left out."""


@dataclass(frozen=True, slots=True)
class SearchRequest:
    """A query and its options. With `public`, pages that needed a login are left out."""

    text: str
    limit: int
    offset: int
    public: bool
    facets: bool
    correct: bool
    typing: bool


def search(location: CollectionLocation, db: Database, request: SearchRequest) -> Results:
    typed = parse_within_limit(request.text)
    found = with_searcher(
        location, db, partial(_search, location, db, request, typed), request.public
    )
    return found or Results(0, (), facets=Facets() if request.facets else None)


def suggest(
    location: CollectionLocation, db: Database, text: str, limit: int, public: bool
) -> list[str]:
    """Return queries that complete the last word of `text`."""
    parse_within_limit(text)
    return with_searcher(location, db, lambda s: complete_query(db, s, text, limit), public) or []


def _search(
    location: CollectionLocation,
    db: Database,
    request: SearchRequest,
    typed: list[Clause],
    searcher: Searcher,
) -> Results:
    searcher.prefetch(term_queries.likely_terms(searcher, clean_query(request.text)))
    rewritten = rewrite(searcher, request.text, correct=request.correct, typing=request.typing)
    plain = plain_words_in(rewritten.clauses)
    kept = min(len(plain), searcher.max_plain_words or len(plain))
    while True:
        dropped = set(plain[kept:])
        clauses = [one for index, one in enumerate(rewritten.clauses) if index not in dropped]
        try:
            results = _results(location, db, request, typed, searcher, clauses)
            break
        except TooManyClausesError:
            if not (kept := 2 * kept // 3):
                raise
    return replace(
        results,
        correction=rewritten.correction,
        corrected=rewritten.corrected,
        excluded=rewritten.excluded,
        notice=_SHORTENED if dropped else results.notice,
    )


def _results(
    location: CollectionLocation,
    db: Database,
    request: SearchRequest,
    typed: list[Clause],
    searcher: Searcher,
    clauses: list[Clause],
) -> Results:
    searched = " ".join(t.text for clause in clauses for t in clause.terms if not t.operator)
    searcher.prefetch(term_queries.likely_terms(searcher, searched))
    builder = QueryBuilder(db, searcher, clauses)
    ranking = _rank(location, db, searcher, builder, request, typed)
    # Counting runs the query again, which the engine can do while the hits are built here.
    counter = run_in_thread(partial(searcher.count_hits, ranking.query, ranking.matches))
    pages = ranking.pages[request.offset : request.offset + request.limit]
    groups = searcher.groups([page.id for page in pages])
    grouped = [page.id for page in pages if page.id in groups]
    others = counter.result().others_in_group(grouped) if grouped else {}
    pages = [replace(page, collapsed=others.get(page.id, [])) for page in pages]
    shown = choose_variants(db, searcher, pages, builder)
    terms = highlight_terms(searcher, clauses, builder.content_words)
    wording = QueryWording(
        tuple(builder.tokens), tuple(builder.content_words), tuple(builder.names)
    )
    hits = tuple(build_hits(db, shown, terms, wording, request.public, ranking.passages))
    return Results(
        total=counter.result().total,
        hits=hits,
        facets=_count_facets(counter.result()) if request.facets else None,
        notice=ranking.notice,
    )


def _rank(
    location: CollectionLocation,
    db: Database,
    searcher: Searcher,
    builder: QueryBuilder,
    request: SearchRequest,
    typed: list[Clause],
) -> Ranking:
    """Rank the matches. Lists and the furniture of pages match only if nothing else does."""
    reranker = Reranker(db, searcher, builder.content_words, builder.language)
    wanted, ranker = request.offset + request.limit, None
    if location.has_vectors():
        from spinrag.search.semantic.ranker import SemanticRanker

        ranker = SemanticRanker(location, db, searcher, builder, typed)
        wanted = max(wanted, ranker.depth)

    def by_words(fields: term_queries.FieldBoosts) -> Ranking:
        query = builder.query(fields)
        if request.offset > MAX_OFFSET and searcher.count(query) > MAX_OFFSET:
            raise UsageError(
                f"this query is too expensive: the limit of an offset is {MAX_OFFSET:,}. Narrow"
                " the query, or get all pages from `spinrag export`"
            )
        return Ranking(query, *reranker.top_hits(builder.with_boosts(query, fields), wanted))

    def with_meaning(ranking: Ranking) -> Ranking:
        return ranker.rank(ranking) if ranker else ranking

    if not builder.asks_for_lists:
        first = by_words(term_queries.PAGE)
        # A filter may leave only pages that match by meaning. Its count has promised just those.
        if first.matches or (ranker and searcher.count(builder.without_filters().query())):
            if (ranking := with_meaning(first)).matches:
                return ranking
    return with_meaning(by_words(term_queries.LAST_RESORT))


def _count_facets(counter: HitCounts) -> Facets:
    def count(operator: str) -> tuple[Facet, ...]:
        return tuple(Facet(value, hits) for value, hits in counter.by_value(operator))

    return Facets(count("site"), count("filetype"), count("lang"), count("version"))
