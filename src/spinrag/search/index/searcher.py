"""Runs queries on one commit of the folder's index, and hides the pages that must not show."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from collections.abc import Set as AbstractSet
from functools import cache, cached_property
from pathlib import Path

import tantivy

from spinrag.search.index.counts import HitCounter
from spinrag.search.index.facets import WEIGHT
from spinrag.search.index.read_only import cached_searcher
from spinrag.search.index.schema import ANCHORS, STATIC_SCORES, ScoredDocs, ids_of
from spinrag.search.index.tantivy_queries import TantivyTranslator
from spinrag.search.query.combinators import MATCH_ALL, Query, all_of, any_of, boost, term_set
from spinrag.search.searcher import HitCounts, Searcher, TopPages
from spinrag.search.signals.near_duplicates import MinHash
from spinrag.search.signals.static_scores import open_scores, page_groups
from spinrag.search.spelling.edits import single_edits

_MAX_TERMS = 100_000  # tantivy fails on a limit that is too large
MAX_COUNTED_PAGES = 2000  # the pages of a more common word are not counted one by one
MAX_COMPARED_WORDS = 5000  # a misspelt word is compared with so many others that start like it
_READS_PER_LOOKUP = 4  # so many matches are read in the time that it takes to look up one id


class IndexSearcher(Searcher):
    """A view of the folder's index for one query, with its term statistics."""

    def __init__(self, path: Path, public: bool = False, forgotten: Sequence[int] = ()) -> None:
        """Hide the `forgotten` ids, which stay in the index until it is rebuilt.

        With `public`, also hide the pages that were fetched with credentials.
        """
        super().__init__(public, forgotten)
        self.path = path
        self.raw = cached_searcher(path)
        self.num_docs = self.raw.num_docs
        self._doc_freq = cache(self.raw.doc_freq)
        self._translate = TantivyTranslator(self.has_more_terms).translate

    def close(self) -> None:
        """Release the index now, even if something still refers to this object.

        A searcher has a thread and maps its segments. If a reference cycle or a traceback kept it
        until the next garbage collection, a server would pile up one for each commit of a crawl.
        """
        vars(self).clear()

    def top_pages(self, query: Query, limit: int, weighted: bool = False) -> TopPages:
        matches, hits = self._top_docs(self._weighted(query) if weighted else query, limit)
        return TopPages(matches, _scores_by_id(self.raw, hits))

    def _top_docs(self, query: Query, limit: int) -> tuple[int, ScoredDocs]:
        size = min(limit, self.num_docs) or 1  # tantivy allocates this many, and refuses 0
        found = self.raw.search(self._visible(query), size)
        return found.count, found.hits  # type: ignore[attr-defined]

    def _weighted(self, query: Query) -> Query:
        """Multiply each score by the weight of its page. Few different weights are in use."""
        tags = [tag for tag, _ in self.raw.terms_with_prefix("tags", WEIGHT, None, None)]
        if not tags:
            return query
        weighted = (
            boost(all_of([term_set("tags", [tag]), query]), float(tag.removeprefix(WEIGHT)))
            for tag in tags
        )
        return any_of([all_of([query], must_not=[term_set("tags", tags)]), *weighted])

    def count(self, query: Query) -> int:
        return self._top_docs(query, 1)[0]

    def count_hits(self, query: Query, pages: int) -> HitCounts:
        return HitCounter(self, query, pages, page_groups(self.path))

    def doc_freq(self, field: str, value: str, /) -> int:
        return self._doc_freq(field, value)

    def matches_among(self, query: Query, ids: AbstractSet[int], at_most: int) -> set[int]:
        """Read all the matches or look up the `ids`, whichever is less work."""
        if not (ids and at_most):
            return set()
        if at_most > _READS_PER_LOOKUP * len(ids):
            query, at_most = all_of([term_set("id", ids), query]), len(ids)
        hits = self.raw.search(self._visible(query), at_most, order_by_field="id").hits
        return {id for id, _ in hits if id in ids}

    def count_phrase(self, *words: str) -> int:
        """The count of a single common word may include some lately deleted pages."""
        at_most = min((self.doc_freq("words", word) for word in words), default=0)
        is_common = len(words) == 1 and at_most > MAX_COUNTED_PAGES
        if not at_most or (is_common and not self._hidden and at_most > self._deleted_pages):
            return at_most
        return super().count_phrase(*words)

    @cached_property
    def _deleted_pages(self) -> int:
        """The number of pages that are deleted, but whose terms stay until a merge."""
        tags = self.raw.terms_with_prefix("tags", "lang:", None, None)  # each page has one
        return sum(self.doc_freq("tags", tag) for tag, _ in tags) - self.num_docs

    def terms(
        self, field: str, prefix: str, within: Query | None = None, limit: int | None = None
    ) -> list[tuple[str, int]]:
        pages = self._visible(within or MATCH_ALL) if within or self._hidden else None
        found = self.raw.terms_with_prefix(field, prefix, pages, limit and min(limit, _MAX_TERMS))
        return [(text, count) for text, count in found if count]

    def has_more_terms(self, field: str, prefix: str, than: int) -> bool:
        return len(self.raw.terms_with_prefix(field, prefix, None, than + 1)) > than

    def words_near(self, word: str, edits: int) -> Iterable[str]:
        if edits == 1:
            return (other for other in single_edits(word) if self.raw.doc_freq("words", other))
        return (other for other, _ in self.terms("words", word[:2], limit=MAX_COMPARED_WORDS))

    def anchor_scores(self, query: Query, limit: int) -> dict[int, float]:
        if not (anchors := self._anchors):
            return {}
        hits = anchors.search(self._translate(query), limit, count=False).hits
        return _scores_by_id(anchors, hits)

    @cached_property
    def _anchors(self) -> tantivy.Searcher | None:
        """The searcher for anchor text. It is None until link analysis has run."""
        return (
            cached_searcher(self.path / ANCHORS) if (self.path / STATIC_SCORES).exists() else None
        )

    def pageranks(self, ids: Collection[int]) -> dict[int, float]:
        with open_scores(self.path) as table:
            return {id: table[id].pagerank for id in ids}

    def groups(self, ids: Collection[int]) -> Mapping[int, int]:
        return page_groups(self.path)

    def leads(self, ids: Collection[int]) -> dict[int, str]:
        return {id: stored.get_first("lead") or "" for id, stored in self._stored(ids)}

    def word_counts(self, ids: Collection[int]) -> dict[int, int]:
        sketches = ((id, stored.get_first("sketch")) for id, stored in self._stored(ids))
        return {id: MinHash.from_bytes(bytes(one)).words if one else 0 for id, one in sketches}

    def _stored(self, ids: Collection[int]) -> Iterator[tuple[int, tantivy.Document]]:
        _, hits = self._top_docs(term_set("id", ids), len(ids))
        for id, (_, address) in zip(ids_of(self.raw, hits), hits, strict=True):
            yield id, self.raw.doc(address)

    def _visible(self, query: Query) -> tantivy.Query:
        return self._translate(self._exclude_hidden(query))


def _scores_by_id(searcher: tantivy.Searcher, hits: ScoredDocs) -> dict[int, float]:
    return {id: score for id, (score, _) in zip(ids_of(searcher, hits), hits, strict=True)}
