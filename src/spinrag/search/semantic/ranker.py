"""Adds the pages that are close in meaning to the matches of a query, and ranks them all.

The ranking by words is made first, as it is without vectors. The nearest pages that pass the
query's operators then match too. They are chosen for each facet (a site, a language, a file type
and a version) on its own. So a narrow filter gets its own nearest pages, and it still leaves just
the pages that its count has promised.
"""

import math
import os
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import replace

from spinrag.model.errors import SpinragError
from spinrag.search.analysis.analyzers import words_of
from spinrag.search.analysis.identifiers import identifiers_in, tokens_of
from spinrag.search.query.builder import QueryBuilder
from spinrag.search.query.combinators import (
    MATCH_ALL,
    Query,
    all_of,
    any_of,
    constant,
    phrase,
    term_set,
)
from spinrag.search.query.parser import Clause, Occur
from spinrag.search.query.ranking import Ranking
from spinrag.search.query.term_queries import LAST_RESORT, TITLE, TermQueryFactory
from spinrag.search.searcher import Searcher
from spinrag.search.semantic.fusion import FUSED_PAGES, SimilarPage, fuse, min_similarity
from spinrag.search.semantic.maintenance import reconcile
from spinrag.search.semantic.model import EmbeddingModel, MissingExtraError
from spinrag.search.semantic.nearest import (
    ScoredPages,
    VectorComparison,
    VectorSearcher,
    cached_vector_searcher,
)
from spinrag.search.semantic.table import VectorTable, open_table
from spinrag.store.db.database import Database
from spinrag.store.location import CollectionLocation

LONG_QUERY_WORDS = 5
SHORT_QUERY_SHARE = 0.3  # a few keywords say more by their letters than by their meaning
LONG_QUERY_SHARE = 0.5
MAX_SHARE = 0.8
HEADING_WORDS = 4  # many headings have any fewer words in a row
COVERAGE_PAGES = 10  # so many of the best pages by words are checked for the words that they have
NARROW_FILTER_PAGES = 2000  # beside an approximate index, so many pages are compared one by one

_BY_WORDS = "Searched by words alone, as"


class SemanticRanker:
    """Ranks the pages for one query by both words and meaning."""

    depth = FUSED_PAGES
    """The ranking by words must have so many pages, if there are so many."""

    def __init__(
        self,
        location: CollectionLocation,
        db: Database,
        searcher: Searcher,
        builder: QueryBuilder,
        typed: list[Clause],
    ) -> None:
        """The clauses are those that were `typed`, before any correction or completion."""
        self._folder, self._searcher, self._builder = location.vectors, searcher, builder
        self._least = min_similarity(searcher.num_docs)
        self._comparison: Future[VectorComparison] | None = None
        self._notice: str | None = None
        with self._noticing_failure():
            model = EmbeddingModel.read(self._folder)
            vectors = cached_vector_searcher(self._folder, model)
            with open_table(self._folder) as table:
                if os.access(self._folder, os.W_OK):  # another machine may have forgotten pages
                    reconcile(self._folder, table, db)
                if model.knows(builder.language) and self._has_meaning(typed, vectors):
                    text = _text_of(builder.clauses)
                    self._comparison = vectors.compare(table, text, self._least)

    def rank(self, by_words: Ranking) -> Ranking:
        """Return the fused ranking, or `by_words` with a notice if the vectors cannot be used."""
        if self._comparison:
            with self._noticing_failure(), open_table(self._folder) as table:
                return self._fuse(by_words, self._comparison.result(), table)
        return replace(by_words, notice=self._notice)

    @contextmanager
    def _noticing_failure(self) -> Iterator[None]:
        try:
            yield
        except MissingExtraError as error:
            self._notice = f"{_BY_WORDS} {error}"
        except SpinragError:  # its message names files, and a visitor may read the notice
            self._notice = f"{_BY_WORDS} the vectors cannot be used. `spinrag verify` says why"

    def _has_meaning(self, typed: list[Clause], vectors: VectorSearcher) -> bool:
        """Return False for a query that is meant literally, and for one that is nonsense.

        A model gives nonsense a vector too, and some page is always close to that.
        """
        optional = (terms for occur, terms in typed if occur is Occur.SHOULD)
        if any(len(terms) > 1 or terms[0].is_prefix for terms in optional):
            return False
        words = [word for word in self._builder.content_words if not _is_identifier(word)]
        return any(map(vectors.encoder.knows_word, words)) or any(
            self._searcher.count_phrase(*words_of(word)) for word in words
        )

    def _fuse(self, by_words: Ranking, comparison: VectorComparison, table: VectorTable) -> Ranking:
        searcher = self._searcher
        first = [page.id for page in by_words.pages[:FUSED_PAGES]]
        near = self._close_pages(comparison, table).first_of_each_facet(FUSED_PAGES)
        others = comparison.among(table, set(first).difference(near), -math.inf)
        passages = near | others.first_of_each_facet(FUSED_PAGES)
        admitted = self._builder.restrict(term_set("id", near.keys() - first))
        candidates = constant(any_of([admitted, term_set("id", passages.keys() & first)]), 1)
        weights = searcher.top_pages(candidates, len(passages), weighted=True).scores
        similar = {id: SimilarPage(passages[id].similarity, weights[id]) for id in weights}
        added = similar.keys() - (page.id for page in by_words.pages)
        added -= searcher.matches_among(by_words.query, added, by_words.matches)
        groups = searcher.groups([*similar, *(page.id for page in by_words.pages)])
        settled = self._settled(first)
        share = SHORT_QUERY_SHARE if settled else self._share(first)
        return Ranking(
            query=any_of([by_words.query, term_set("id", added)]) if added else by_words.query,
            matches=by_words.matches + len(added),
            pages=fuse(by_words.pages, similar, groups, share=share, settled=settled),
            passages={id: passage.start for id, passage in near.items()},
        )

    def _close_pages(self, comparison: VectorComparison, table: VectorTable) -> ScoredPages:
        """Return the pages that are close in meaning. Those of other facets may be among them."""
        searcher, builder = self._searcher, self._builder
        if comparison.is_approximate:
            allowed = builder.restrict(MATCH_ALL)
            if searcher.count(allowed) <= NARROW_FILTER_PAGES:
                ids = self._scores(allowed, NARROW_FILTER_PAGES)
                return comparison.among(table, ids, self._least)
        close = comparison.nearest(table)
        if all(map(_keeps_facets_whole, builder.clauses)):
            return close
        allowed = builder.restrict(MATCH_ALL)
        return close.only(searcher.matches_among(allowed, close.ids(), searcher.count(allowed)))

    def _share(self, best_by_words: list[int]) -> float:
        """Return the weight of meaning. It is higher if even the best pages lack many words."""
        words, factory = self._builder.content_words, TermQueryFactory(self._searcher, LAST_RESORT)
        each = (constant(factory.token(word), 1 / len(words)) for word in words)
        covered = self._scores(all_of([term_set("id", best_by_words[:COVERAGE_PAGES])], each), 1)
        is_long = len(self._builder.tokens) >= LONG_QUERY_WORDS
        least = LONG_QUERY_SHARE if is_long else SHORT_QUERY_SHARE
        return max(least, min(MAX_SHARE, 1 - max(covered.values(), default=0)))

    def _settled(self, best_by_words: list[int]) -> int:
        """Return how many of the best pages by words meaning cannot improve on.

        Those are all for a single word, which may be a name, and the first if it is asked for by
        its title or by a heading. A model hardly tells "Release 3.7" from "Release 3.0", or "a
        number to a string" from "a string to a number".
        """
        if len(self._builder.tokens) == 1:
            return len(best_by_words)
        in_title = map(TermQueryFactory(self._searcher, TITLE).token, self._builder.content_words)
        words = words_of(" ".join(self._builder.tokens))
        in_heading = [phrase("heading_words", words)] if len(words) >= HEADING_WORDS else []
        is_named = any_of([all_of(in_title), *in_heading])
        return self._searcher.count(all_of([term_set("id", best_by_words[:1]), is_named]))

    def _scores(self, query: Query, limit: int) -> dict[int, float]:
        return self._searcher.top_pages(query, limit).scores


def _text_of(clauses: list[Clause]) -> str:
    """Return the words that are asked for. A completed word comes before its prefix."""
    terms = (terms[0] for occur, terms in clauses if occur is not Occur.MUST_NOT)
    return " ".join(term.text for term in terms if not term.operator)


def _keeps_facets_whole(clause: Clause) -> bool:
    """Return whether a clause lets all pages of a facet pass or none, which needs no query."""
    return clause.occur is Occur.SHOULD or all(
        term.operator in ("site", "lang", "filetype", "version") and "/" not in term.text
        for term in clause.terms
    )


def _is_identifier(word: str) -> bool:
    return any(map(identifiers_in, tokens_of(word)))
