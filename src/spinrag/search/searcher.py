"""The interface to a search engine. The folder's index and OpenSearch both implement it.

Both have the fields that `index/schema.py` describes. So all code above this interface, from the
spelling correction to the snippets, is the same for both.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
from collections.abc import Set as AbstractSet
from functools import cached_property
from typing import NamedTuple, Protocol

from spinrag.model.errors import UsageError
from spinrag.search.analysis import analyzers
from spinrag.search.index.facets import PRIVATE
from spinrag.search.query.combinators import Query, Term, all_of, phrase, term, term_set

MAX_FACET_VALUES = 1000  # a crawl of the open web may have a million sites


class TooManyClausesError(UsageError):
    """The engine refuses a query of this size."""


class TopPages(NamedTuple):
    """The number of pages that match a query, and the scores of the best by id, best first."""

    matches: int
    scores: dict[int, float]


class HitCounts(Protocol):
    """The matches of one query as hits. A page with its near-duplicates and variants is one hit."""

    total: int

    def others_in_group(self, ids: Sequence[int]) -> Mapping[int, list[int]]:
        """Return, for each of some matching pages, the other matches in its group."""

    def by_value(self, operator: str) -> list[tuple[str, int]]:
        """Return each value of a filter with the total that it would leave, the highest first."""


class Searcher(ABC):
    """A view of an index for one search. Only `doc_freq` and `num_docs` count hidden pages."""

    num_docs: int
    lists_every_term = True
    """It is False if `terms` may miss the rare ones among very many."""
    max_plain_words: int | None = None
    """If it is set, the words of a query past so many are left out."""

    def __init__(self, public: bool, hidden_ids: Collection[int]) -> None:
        """Hide the pages with these ids, and with `public` those that needed credentials."""
        self.public = public
        self._hidden: list[Query] = [term("tags", PRIVATE)] if public else []
        self._hidden += [term_set("id", hidden_ids)] if hidden_ids else []
        self.uses_anchors = True

    def hide_sites(self, sites: frozenset[str]) -> None:
        """Leave out the pages of these sites. Call it before the first query."""
        if sites:
            self._hidden.append(term_set("tags", [f"origin:{site}" for site in sites]))
            self.uses_anchors = False  # anchor text does not record which site wrote it

    @abstractmethod
    def top_pages(self, query: Query, limit: int, weighted: bool = False) -> TopPages:
        """Find the `limit` best matches. `weighted` multiplies each score by its page's weight."""

    @abstractmethod
    def count(self, query: Query) -> int: ...

    @abstractmethod
    def count_hits(self, query: Query, pages: int) -> HitCounts:
        """Count the hits of a query that matches so many `pages`."""

    @abstractmethod
    def doc_freq(self, field: str, value: str, /) -> int:
        """Count the pages with a term. Hidden and lately deleted ones may be among them."""

    @abstractmethod
    def terms(
        self, field: str, prefix: str, within: Query | None = None, limit: int | None = None
    ) -> list[tuple[str, int]]:
        """Return the terms with `prefix` and their numbers of pages, the most common first."""

    @abstractmethod
    def has_more_terms(self, field: str, prefix: str, than: int) -> bool:
        """Return whether more than so many terms start with `prefix`. Hidden ones may count."""

    @abstractmethod
    def words_near(self, word: str, edits: int) -> Iterable[str]:
        """Return the indexed words that may be one or two edits away, hidden ones included.

        For two edits, they start with the same two letters.
        """

    @abstractmethod
    def anchor_scores(self, query: Query, limit: int) -> dict[int, float]:
        """Score the best pages by the anchor text of their inlinks, in `text` and `words`."""

    @abstractmethod
    def pageranks(self, ids: Collection[int]) -> dict[int, float]: ...

    @abstractmethod
    def groups(self, ids: Collection[int]) -> Mapping[int, int]:
        """Map those of the pages that have near-duplicates or variants to the id of their group.

        The result may hold other pages too.
        """

    @abstractmethod
    def leads(self, ids: Collection[int]) -> dict[int, str]:
        """Return the stems of the title and the first sentences of each page."""

    @abstractmethod
    def word_counts(self, ids: Collection[int]) -> dict[int, int]:
        """Return the number of words that each page has."""

    def prefetch(self, terms: Iterable[Term]) -> None:  # noqa: B027
        """Say which terms will soon be counted, so that a remote engine needs only one request."""

    def prefetch_words(self, words: Iterable[str]) -> None:  # noqa: B027
        """Say which single words `count_phrase` will soon be asked for."""

    @cached_property
    def languages(self) -> list[str]:
        """The languages of the pages, the most common first."""
        return list(self._pages_by_language)

    @property
    def is_multilingual(self) -> bool:
        """True if over 5% of the pages have other languages. A few are always misdetected."""
        known = [pages for language, pages in self._pages_by_language.items() if language]
        return sum(known[1:]) > sum(known) / 20

    @cached_property
    def _pages_by_language(self) -> dict[str, int]:
        return dict(self.count_tags("lang:"))

    def matches_among(self, query: Query, ids: AbstractSet[int], at_most: int) -> set[int]:
        """Return those of `ids` that match a query which has `at_most` so many matches in all."""
        if not (ids and at_most):
            return set()
        return set(self.top_pages(all_of([term_set("id", ids), query]), len(ids)).scores)

    def count_phrase(self, *words: str) -> int:
        """Count the pages that have these words in a row. They must be analysed already."""
        return self.count(phrase("words", [*words]))

    def dutch_forms(self, word: str) -> list[str]:
        """Return the Dutch inflections of `word` that are indexed, if any page is Dutch."""
        forms = analyzers.guess_inflections(word) if "nl" in self.languages else ()
        self.prefetch(term("words", form) for form in forms)
        return sorted(form for form in forms if self.doc_freq("words", form))

    def count_tags(self, kind: str, within: Query | None = None) -> list[tuple[str, int]]:
        """Return the values of one kind of tag, each with its number of pages."""
        return [(tag.removeprefix(kind), n) for tag, n in self.terms("tags", kind, within)]

    def idf(self, pages: int) -> float:
        """Return BM25's inverse document frequency for a term that is on so many pages."""
        return math.log(1 + (max(0, self.num_docs - pages) + 0.5) / (pages + 0.5))

    def _exclude_hidden(self, query: Query) -> Query:
        return all_of([query], must_not=self._hidden) if self._hidden else query
