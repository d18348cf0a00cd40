"""Reorders the best BM25 matches by title, language, PageRank and relevance feedback.

Every step here only raises scores, and applies to a fixed number of the best matches. So a longer
list starts as a shorter one does, and paging shows each hit once.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial

from spinrag.model.language import is_in_other_language_folder
from spinrag.search.analysis.identifiers import split_camel_case
from spinrag.search.analysis.word_order import share_in_order, stems_in_order
from spinrag.search.query.combinators import Query, term
from spinrag.search.query.feedback import feedback_scores
from spinrag.search.searcher import Searcher
from spinrag.store.db.database import Database
from spinrag.store.read import urls

WINDOW = 200  # so many of the best matches are boosted by their PageRank
PAGERANK_POWER = 0.03  # a higher power lets tables of contents outrank what they list

TITLE_WINDOW = 30  # the titles of so many of the best matches are compared with the query
LANGUAGE_WINDOW = 100  # so many get the language factors, as a manual may be translated often
TITLE_FACTOR = 1.3  # this rewards a title that equals the query
ORDER_SHARE = 0.3  # so much of that reward depends on the order of the words
LANGUAGE_FACTOR = 1.1  # this rewards a page in the language of the query
LANGUAGE_PATH_FACTOR = 1.3  # all get this but untranslated pages under another language's path
PLAIN_URL_FACTOR = 1.1  # this lets a page beat its near-copies, such as the same with ?tab=notes

FEEDBACK_WORDS = 4  # a query with fewer words tends to name a page, and feedback would blur that
FEEDBACK_PAGES = 5  # so many of the best hits supply the words
FEEDBACK_WINDOW = 30  # so many of the best matches are scored by those words
FEEDBACK_WEIGHT = 0.5  # feedback adds at most this share of the best score


@dataclass(slots=True)
class RankedPage:
    """A matching page with its score, and the near-duplicates and variants collapsed into it."""

    id: int
    score: float
    collapsed: list[int] = field(default_factory=list)


class Reranker:
    """Runs a query, reorders its best matches and collapses near-duplicates."""

    def __init__(self, db: Database, searcher: Searcher, words: list[str], language: str) -> None:
        self._db = db
        self._searcher = searcher
        self._language = language
        self._uses_feedback = len(words) >= FEEDBACK_WORDS
        self._query_stems = cache(partial(stems_in_order, " ".join(words)))
        self._idf = cache(lambda stem: searcher.idf(searcher.doc_freq("title", stem)))

    def top_hits(self, query: Query, wanted: int) -> tuple[int, list[RankedPage]]:
        """Return the number of matching pages, and at least the `wanted` best hits, or all."""
        size = WINDOW
        while True:
            matches, scores = self._searcher.top_pages(query, size, weighted=True)
            # A bare filter scores 0.
            pages = self._rescore({id: score or 1 for id, score in scores.items()})
            groups = self._searcher.groups(scores.keys())
            if self._uses_feedback and pages:
                pages[:FEEDBACK_WINDOW] = self._with_feedback(pages[:FEEDBACK_WINDOW], groups)
            pages = collapse_duplicates(pages, groups)
            if size >= matches or len(pages) >= wanted:
                return matches, pages
            size = max(4 * size, 2 * wanted)

    def _rescore(self, scored: dict[int, float]) -> list[RankedPage]:
        ids = list(scored)
        best = set(ids[:TITLE_WINDOW])
        window = LANGUAGE_WINDOW if self._searcher.is_multilingual else TITLE_WINDOW
        titles = urls.titles(self._db, ids[:window])
        self._searcher.prefetch(
            term("title", stem)
            for id, (_, title, language) in titles.items()
            if id in best
            for stems in _title_stems(title, language)
            if not set(stems).isdisjoint(self._query_stems(language))
            for stem in stems
        )
        for id, (url, title, language) in titles.items():
            scored[id] *= LANGUAGE_FACTOR if language in (self._language, "") else 1
            scored[id] *= 1 if is_in_other_language_folder(url, language) else LANGUAGE_PATH_FACTOR
            scored[id] *= 1 if "?" in url else PLAIN_URL_FACTOR
            if id in best:
                scored[id] *= 1 + (TITLE_FACTOR - 1) * self._title_match(title, language)
        for id, pagerank in self._searcher.pageranks(ids[:WINDOW]).items():
            scored[id] *= pagerank**PAGERANK_POWER
        ids[:WINDOW] = sorted(ids[:WINDOW], key=lambda id: (-scored[id], id))
        return [RankedPage(id, scored[id]) for id in ids]

    def _with_feedback(
        self, pages: list[RankedPage], groups: Mapping[int, int]
    ) -> list[RankedPage]:
        """Move up the pages with the words that the best of them begin with. The first stays."""
        distinct = collapse_duplicates([RankedPage(p.id, p.score) for p in pages], groups)
        best = {page.id: page.score for page in distinct[:FEEDBACK_PAGES]}
        found = feedback_scores(self._searcher, best, [page.id for page in pages], self._language)
        found[pages[0].id] = 1  # a right first hit would too often lose to a group of similar pages
        weight = FEEDBACK_WEIGHT * pages[0].score
        raised = (
            RankedPage(page.id, page.score + weight * found.get(page.id, 0)) for page in pages
        )
        return sorted(raised, key=lambda page: -page.score)

    def _title_match(self, title: str, language: str) -> float:
        """Score from 0 to 1 how well a title matches. Words that all titles share hardly count."""
        query = self._query_stems(language)
        wanted, best = set(query), 0.0
        for stems in _title_stems(title, language):
            found = {stem for stem in stems if stem in wanted or stem.isalpha()}
            if shared := self._sum_idf(wanted & found):
                recall, precision = shared / self._sum_idf(wanted), shared / self._sum_idf(found)
                disorder = 1 - share_in_order([stem for stem in query if stem in found], stems)
                best = max(best, recall * precision**2 * (1 - ORDER_SHARE * disorder))
        return best

    def _sum_idf(self, stems: set[str]) -> float:
        return sum(map(self._idf, sorted(stems)))


def _title_stems(title: str, language: str) -> Iterator[Sequence[str]]:
    """Yield the stems of a title as it is written, and with its camel case split."""
    for spelling in {title, " ".join(split_camel_case(title))}:
        yield stems_in_order(spelling, language)


def collapse_duplicates(pages: list[RankedPage], groups: Mapping[int, int]) -> list[RankedPage]:
    """Keep only the first page of each group of near-duplicates and variants."""
    firsts: dict[int, RankedPage] = {}
    for page in pages:
        first = firsts.setdefault(groups.get(page.id, page.id), page)
        if first is not page:
            first.collapsed.append(page.id)
    return list(firsts.values())
