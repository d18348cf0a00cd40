"""Finds the pages that share the most distinctive words of a given page."""

import math
from collections import Counter
from collections.abc import Collection
from heapq import nlargest

from spinrag.model.document import Document
from spinrag.model.errors import SpinragError
from spinrag.model.url import parse_url, site_of
from spinrag.search.analysis.analyzers import prepare_text, stemmer, words_of
from spinrag.search.analysis.stopwords import is_stop_word
from spinrag.search.engines import with_searcher
from spinrag.search.highlight.best_section import QueryWording
from spinrag.search.hits import build_hits
from spinrag.search.query.combinators import all_of, any_of, boost, term
from spinrag.search.query.list_queries import all_lists
from spinrag.search.query.rerank import RankedPage, collapse_duplicates
from spinrag.search.query.variants import choose_variants
from spinrag.search.search import Results
from spinrag.search.searcher import Searcher
from spinrag.store.db.database import Database
from spinrag.store.derived import boilerplate, link_graph
from spinrag.store.location import CollectionLocation
from spinrag.store.read import urls
from spinrag.store.read.redirects import original_of, redirect_chain
from spinrag.store.read.urls import UrlRecord

MAX_CHARACTERS = 100_000
MAX_CANDIDATES = 400  # the query terms are chosen from so many of the most frequent stems
MAX_QUERY_TERMS = 30
TITLE_REPEATS = 3
WINDOW = 200  # so many matches are reranked, unless more are asked for
AVERAGE_WORDS = 1_000
LENGTH_POWER = 0.25  # this penalises far longer pages, as a table of contents has every word
LINK_FACTOR = 1.3  # this rewards pages that link to each other; a one-way link may be a menu
MAX_SOURCES = 5_000


def similar(
    location: CollectionLocation, db: Database, url: str, limit: int, public: bool
) -> Results:
    """Return the pages most like the one at `url`, without its near-duplicates and any lists."""
    hidden = location.hidden_sites(db) if location.hidden_sites else frozenset()
    record, page = _resolve_page(db, url, public, hidden)

    def task(searcher: Searcher) -> Results:
        pages = _rank_similar(db, searcher, record, page, max(WINDOW, 2 * limit))[:limit]
        shown = choose_variants(db, searcher, pages, None)
        hits = tuple(build_hits(db, shown, [], QueryWording(), public))
        return Results(len(hits), hits)

    return with_searcher(location, db, task, public) or Results(0, ())


def _resolve_page(
    db: Database, text: str, public: bool, hidden: frozenset[str]
) -> tuple[UrlRecord, Document]:
    """Return the indexed page that a URL redirects to or duplicates, or raise SpinragError."""
    named = urls.by_typed_url(db, text)
    hops = list(redirect_chain(db, named))
    if hops and (original := original_of(db, hops[-1])):
        hops.append(original)
    is_hidden = public and any(hop.credentialed or site_of(hop.url) in hidden for hop in hops)
    if hops and not is_hidden and (found := urls.load_hits(db, [hops[-1].id])):
        return found[hops[-1].id]
    if public:  # all cases get one message, or it would reveal which private pages exist
        raise SpinragError(f"{parse_url(text)} is not among the indexed pages")
    if named:
        raise SpinragError(f"{named.url} is not indexed; `spinrag why` says more")
    raise SpinragError(f"{parse_url(text)} is not in this collection; `spinrag why` says more")


def _rank_similar(
    db: Database, searcher: Searcher, record: UrlRecord, page: Document, size: int
) -> list[RankedPage]:
    stems = _count_stems(db, record, page)

    def duplicates_among(ids: Collection[int]) -> set[int]:
        groups = searcher.groups([record.id, *ids])
        return {id for id in ids if groups.get(id, id) == groups.get(record.id, record.id)}

    scores = _score_pages(searcher, stems, 1, size)
    # Only its duplicates may share the most distinctive words of the page.
    if (duplicates := len(duplicates_among(scores))) > 1:
        scores = _score_pages(searcher, stems, duplicates, size + duplicates)
    for id in _mutual_links(db, record, searcher.public) & scores.keys():
        scores[id] *= LINK_FACTOR
    best = sorted(scores.keys() - duplicates_among(scores), key=lambda id: (-scores[id], id))
    return collapse_duplicates([RankedPage(id, scores[id]) for id in best], searcher.groups(best))


def _count_stems(db: Database, record: UrlRecord, page: Document) -> Counter[str]:
    text = boilerplate.for_url(db, record.url).strip(page)[:MAX_CHARACTERS]
    text = prepare_text(f"{page.title}\n" * TITLE_REPEATS + text)
    analyze = stemmer(page.language).analyze
    stops = (word for word in set(words_of(text)) if is_stop_word(word, page.language or "en"))
    stop_stems = set(analyze(" ".join(stops)))
    return Counter(s for s in analyze(text) if s not in stop_stems and not s.isdecimal())


def _score_pages(
    searcher: Searcher, stems: Counter[str], duplicates: int, size: int
) -> dict[int, float]:
    """Score pages by the most distinctive of the stems that more than `duplicates` pages have."""
    tf = {stem: 1 + math.log(count) for stem, count in stems.most_common(MAX_CANDIDATES)}
    searcher.prefetch(term("text", stem) for stem in tf)
    doc_freqs = {stem: searcher.doc_freq("text", stem) for stem in tf}
    tf_idf = {stem: tf[stem] * searcher.idf(n) for stem, n in doc_freqs.items() if n > duplicates}
    top_terms = nlargest(MAX_QUERY_TERMS, tf_idf, key=tf_idf.__getitem__)
    if not top_terms:
        return {}
    parts = (boost(term(field, s), tf[s]) for s in top_terms for field in ("text", "title"))
    scores = searcher.top_pages(all_of([any_of(parts)], must_not=[all_lists()]), size).scores
    length = max(AVERAGE_WORDS, stems.total())
    return {
        id: scores[id] * min(1, length / max(1, words)) ** LENGTH_POWER
        for id, words in searcher.word_counts(scores.keys()).items()
    }


def _mutual_links(db: Database, record: UrlRecord, public: bool) -> set[int]:
    """Return the ids of the pages that this page links to and that link back."""
    targets = {link.url for link in urls.links(db, record.id)}
    sources = urls.titles(db, link_graph.pages_linking_to(db, record, public)[0][:MAX_SOURCES])
    return {id for id, (url, _, _) in sources.items() if url in targets}
