"""Translates the tree of a query into tantivy's queries."""

import re
from collections.abc import Callable
from functools import lru_cache

import tantivy
from tantivy import FieldType, Occur

from spinrag.search.index.schema import SCHEMA
from spinrag.search.query import combinators as tree

MAX_PHRASE_ENDINGS = 10_000  # tantivy fails on a phrase whose patterns fit over 16,384 words


class TantivyTranslator:
    """Translates the queries of one search, which share many of their parts."""

    def __init__(self, has_more_terms: Callable[[str, str, int], bool]) -> None:
        self._has_more_terms = has_more_terms
        self._translated: dict[int, tuple[tree.Query, tantivy.Query]] = {}
        """The key is the identity of a query. The query is kept, so no other can get that."""

    def translate(self, query: tree.Query) -> tantivy.Query:
        if not (known := self._translated.get(id(query))):
            known = self._translated[id(query)] = query, self._translate(query)
        return known[1]

    def _translate(self, query: tree.Query) -> tantivy.Query:
        make, translate = tantivy.Query, self.translate
        match query:
            case tree.Term():
                return make.term_query(SCHEMA, query.field, query.value, "freq")
            case tree.Boosted():
                return make.boost_query(translate(query.query), query.weight)
            case tree.ConstantScore():
                return make.const_score_query(translate(query.query), query.score)
            case tree.Boolean():
                return self._boolean(query)
            case tree.Phrase():
                return make.phrase_query(SCHEMA, query.field, [*query.words], query.slop)
            case tree.DisMax():
                parts = [*map(translate, query.queries)]
                return make.disjunction_max_query(parts, query.tie_breaker)
            case tree.TermSet():
                terms = make.term_set_query(SCHEMA, query.field, [*query.values])
                return make.const_score_query(terms, 0)
            case tree.PhrasePrefix():
                return self._phrase_prefix(query)
            case tree.Prefix():
                return make.regex_query(SCHEMA, query.field, f"{re.escape(query.start)}.*")
            case tree.Regex():
                return compile_regex(query)
            case tree.NumberRange():
                bounds = query.first, query.last
                return make.range_query(SCHEMA, query.field, FieldType.Integer, *bounds)
            case tree.MatchAll():
                return make.all_query()

    def _boolean(self, query: tree.Boolean) -> tantivy.Query:
        if not (query.must or query.should):
            return tantivy.Query.empty_query()
        groups = (
            (Occur.Must, query.must),
            (Occur.Should, query.should),
            (Occur.MustNot, query.must_not),
        )
        parts = [(occur, self.translate(part)) for occur, group in groups for part in group]
        return tantivy.Query.boolean_query(parts, query.minimum)

    def _phrase_prefix(self, query: tree.PhrasePrefix) -> tantivy.Query:
        """Use a regex if possible, as tantivy's prefix query tries only 50 completions."""
        if self._has_more_terms(query.field, query.words[-1], MAX_PHRASE_ENDINGS):
            return tantivy.Query.phrase_prefix_query(SCHEMA, query.field, [*query.words])
        *before, last = map(re.escape, query.words)
        return tantivy.Query.regex_phrase_query(SCHEMA, query.field, [*before, f"{last}.*"])


@lru_cache(maxsize=64)
def compile_regex(regex: tree.Regex) -> tantivy.Query:
    """Raise ValueError if the pattern is malformed or too large. The result is cached."""
    return tantivy.Query.regex_query(SCHEMA, regex.field, regex.pattern)
