"""Measures how well a word fits among the other words of a query, by the pages that have them.

Every count here leaves out the pages that the searcher hides.
"""

import math
from dataclasses import dataclass
from functools import cached_property

from spinrag.search.query.combinators import Query, all_of, any_of, phrase, term
from spinrag.search.query.term_queries import LAST_RESORT, TermQueryFactory
from spinrag.search.searcher import Searcher

MAX_COMPLETIONS = 5  # so many are taken from the text of pages, and as many from titles

# These weigh the logarithms of the counts of `Usage`.
PAGES_WEIGHT = 0.4
TOGETHER_WEIGHT = 0.6
ADJACENT_WEIGHT = 1.0
TITLE_WEIGHT = 1.0
WHOLE_WEIGHT = 1.5


@dataclass(frozen=True)
class Context:
    """The words around one place in a query, spelt as in the index."""

    searcher: Searcher
    before: list[str]
    after: list[str]
    keywords: list[str]
    """The nearest other words that some page has, and that are no stop words."""

    def usage(self, *words: str) -> "Usage":
        return Usage(self, [*words])

    def completions(self, start: str) -> list[str]:
        """Return the most common words that start so, beside the keywords if there are any."""

        def common(field: str, within: Query | None = None) -> set[str]:
            terms = self.searcher.terms(field, start, within, MAX_COMPLETIONS)
            return {word for word, _ in terms} - {start}

        if self.keywords and (found := common("words", self.with_keywords())):
            return sorted(found | common("title_words", term("title_words", self.keywords[0])))
        return sorted(common("words"))

    def up_to_keyword(self, words: list[str]) -> list[str]:
        """Return the words up to and including the first keyword, or none if there is none."""
        return next((words[: n + 1] for n, word in enumerate(words) if word in self.keywords), [])

    def with_keywords(self, *required: Query) -> Query:
        return all_of([*required, *(term("words", word) for word in self.keywords)])


@dataclass(frozen=True)
class Usage:
    """Counts the pages that use a word, or a few in a row. Each count is made on demand."""

    context: Context
    words: list[str]

    @cached_property
    def pages(self) -> int:
        return self.context.searcher.count_phrase(*self.words)

    @cached_property
    def together(self) -> int:
        """The pages that have the keywords too."""
        if not (self.context.keywords and self.pages):
            return self.pages
        return self.context.searcher.count(self.context.with_keywords(phrase("words", self.words)))

    @cached_property
    def adjacent(self) -> int:
        """The pages on which it stands next to a keyword, as it does in the query."""
        return self._count("words", self._pairs)

    @cached_property
    def in_titles(self) -> int:
        """The pages whose title has it, next to a keyword if the query has it next to one."""
        return self._count("title_words", self._pairs or [self.words])

    @cached_property
    def language(self) -> str:
        """The most common language of the pages that have it."""
        return self.context.searcher.count_tags("lang:", phrase("words", self.words))[0][0]

    @cached_property
    def in_any_form(self) -> int:
        """The pages that have the keywords, and that a search for the word would find."""
        return self.context.searcher.count(self.context.with_keywords(self._query))

    @cached_property
    def is_found(self) -> bool:
        """True if a search for the word alone would find a page."""
        return bool(self.pages or self.context.searcher.count(self._query))

    @cached_property
    def score(self) -> float:
        """A number that grows like the logarithm of how likely the word is in this place."""
        context = self.context
        whole = [*context.before, *self.words, *context.after]
        is_longer = len(whole) > len(self.words) + 1
        counts = (
            (PAGES_WEIGHT, self.pages),
            (TOGETHER_WEIGHT, self.together),
            (ADJACENT_WEIGHT, self.adjacent),
            (TITLE_WEIGHT, self.in_titles),
            (WHOLE_WEIGHT, is_longer and self._count("words", [whole])),
        )
        return sum(weight * math.log1p(pages) for weight, pages in counts)

    @cached_property
    def _query(self) -> Query:
        return TermQueryFactory(self.context.searcher, LAST_RESORT).token(" ".join(self.words))

    @cached_property
    def _pairs(self) -> list[list[str]]:
        """The phrases that reach from it to the nearest keyword on each side."""
        context = self.context
        left, right = map(context.up_to_keyword, (context.before[::-1], context.after))
        phrases = ([*left[::-1], *self.words], [*self.words, *right])
        return [words for words in phrases if words != self.words]

    def _count(self, field: str, phrases: list[list[str]]) -> int:
        if not (phrases and self.pages):
            return 0
        return self.context.searcher.count(any_of(phrase(field, words) for words in phrases))
