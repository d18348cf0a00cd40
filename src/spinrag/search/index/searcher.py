"""The index as one query sees it."""

import math
from collections.abc import Sequence
from functools import cache, cached_property
from pathlib import Path

import tantivy
from tantivy import Query

from spinrag.search.analysis import dutch
from spinrag.search.index.facets import PRIVATE
from spinrag.search.index.read_only import searcher_of
from spinrag.search.index.schema import ANCHORS, STANDINGS, Scored
from spinrag.search.query.combinators import all_of, one_of, phrase, term

_MAX_TERMS = 100_000  # tantivy takes no number of any size


class IndexSearcher:
    def __init__(self, path: Path, public: bool = False, forgotten: Sequence[int] = ()) -> None:
        """With `public`, nothing tells of the pages that were fetched with credentials.

        Nothing tells of the `forgotten` ids either, which the index holds until it is rebuilt.
        """
        self.path = path
        self.public = public
        self.searcher = searcher_of(path)
        self.pages = cache(self.searcher.doc_freq)
        """How many have a term in a field, hidden and lately deleted ones included."""
        self._size = self.searcher.num_docs
        self._hidden = [term("tags", PRIVATE)] if public else []
        self._hidden += [one_of("id", forgotten)] if forgotten else []

    def close(self) -> None:
        """Let go of the index now, even if something still refers to this reader.

        A searcher has a thread and maps its segments. If a reference cycle or a traceback kept it
        until the next garbage collection, a server would pile up one for each commit of a crawl.
        """
        vars(self).clear()

    def hide_sites(self, sites: frozenset[str]) -> None:
        """Leave out the pages of these sites. Call it before the first query."""
        if sites:
            self._hidden.append(one_of("tags", [f"origin:{site}" for site in sites]))
            self.anchors = None  # anchor text does not record which site wrote it

    @cached_property
    def anchors(self) -> tantivy.Searcher | None:
        """None before the first link pass."""
        has_passed = (self.path / STANDINGS).exists()
        return searcher_of(self.path / ANCHORS) if has_passed else None

    @cached_property
    def languages(self) -> list[str]:
        """Those of the pages, the commonest first."""
        return list(self._pages_by_language)

    @property
    def is_multilingual(self) -> bool:
        """A few pages are always taken for another language."""
        known = [pages for language, pages in self._pages_by_language.items() if language]
        return sum(known[1:]) > sum(known) / 20

    @cached_property
    def _pages_by_language(self) -> dict[str, int]:
        return dict(self.tally("lang:"))

    def best(self, query: Query, limit: int) -> tuple[int, Scored]:
        """How many pages match, and the best of them."""
        room = min(limit, self.searcher.num_docs) or 1  # tantivy reserves that much, and needs some
        found = self.searcher.search(self._visible(query), room)
        return found.count, found.hits  # type: ignore[attr-defined]

    def count(self, query: Query) -> int:
        return self.best(query, 1)[0]

    def pages_with(self, *words: str) -> int:
        """How many have these words in a row, spelt as the index spells them."""
        may_have = all(self.pages("words", word) for word in words)
        return self.count(phrase("words", [*words])) if may_have else 0

    def dutch_forms(self, word: str) -> list[str]:
        """Those of `word` that some page has, if any page is Dutch."""
        forms = dutch.other_forms(word) if "nl" in self.languages else ()
        return sorted(form for form in forms if self.pages("words", form))

    def tally(self, kind: str, among: Query | None = None) -> list[tuple[str, int]]:
        """The values of one kind of tag, and their numbers of pages."""
        return [(tag.removeprefix(kind), n) for tag, n in self.terms("tags", kind, among)]

    def terms(
        self, field: str, prefix: str, among: Query | None = None, limit: int | None = None
    ) -> list[tuple[str, int]]:
        """Those that start with `prefix`, with their numbers of pages, the commonest first."""
        if among or self._hidden:
            among = self._visible(among or Query.all_query())
        found = self.searcher.terms_with_prefix(
            field, prefix, among, limit and min(limit, _MAX_TERMS)
        )
        return [(text, pages) for text, pages in found if pages]

    def has_more_terms(self, field: str, prefix: str, than: int) -> bool:
        """That start with `prefix`, hidden ones included."""
        return len(self.searcher.terms_with_prefix(field, prefix, None, than + 1)) > than

    def idf(self, pages: int) -> float:
        """BM25's weight for a term that is on so many pages."""
        return math.log(1 + (max(0, self._size - pages) + 0.5) / (pages + 0.5))

    def _visible(self, query: Query) -> Query:
        return all_of([query], barred=self._hidden) if self._hidden else query
