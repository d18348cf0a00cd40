"""Translates the tree of a query into the JSON of OpenSearch's query language.

The text of a query only ever becomes the value of a term. It never passes through `query_string`.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from spinrag.search.opensearch.connection import Json
from spinrag.search.opensearch.lucene_regex import for_lucene
from spinrag.search.opensearch.mapping import PLACEHOLDER, own
from spinrag.search.query import combinators as tree

MAX_PHRASE_ENDINGS = 10_000  # so many words may complete the prefix at the end of a phrase
MAX_SET_TERMS = 65_536  # this is the default of index.max_terms_count

EVERY_PAGE: Json = {"term": {own("all"): PLACEHOLDER}}
_NO_PAGE: Json = {"match_none": {}}


@dataclass(frozen=True, slots=True)
class DslTranslator:
    """Translates queries so that they score as they do in tantivy."""

    bm25_factor: float = 1.0
    """Scores by BM25 are multiplied by this, and constant scores are not."""
    renamed: Mapping[str, str] = field(default_factory=dict)
    """This has the fields to search in place of those that a query names."""

    def translate(self, query: tree.Query, weight: float = 1.0) -> Json:
        bm25 = {"boost": weight * self.bm25_factor}
        match query:
            case tree.Term(name, value):
                return {"term": {self._field(name): {"value": value, **bm25}}}
            case tree.Phrase(name, words, slop):
                phrase = {"query": " ".join(words), "slop": slop, **bm25}
                return {"match_phrase": {self._field(name): phrase}}
            case tree.PhrasePrefix(name, words):
                # Lucene would add up the weights of all endings, so only the other words score.
                phrase = {"query": " ".join(words), "max_expansions": MAX_PHRASE_ENDINGS}
                matches = {"match_phrase_prefix": {self._field(name): phrase}}
                scores = self.translate(tree.phrase(name, [*words[:-1]]), weight)
                return {"bool": {"filter": matches, "should": scores}}
            case tree.Boosted(inner, factor):
                return self.translate(inner, weight * factor)
            case tree.ConstantScore(inner, score):
                return _constant(self.translate(inner), weight * score)
            case tree.DisMax(queries, tie_breaker):
                parts = self._all(queries, weight)
                best = {"queries": parts, "tie_breaker": tie_breaker}
                return {"dis_max": best} if parts else _NO_PAGE
            case tree.Boolean():
                return self._boolean(query, weight)
            case tree.TermSet(name, values):
                return _constant(self._terms(name, values), 0)
            case tree.Prefix(name, start):
                return _constant({"prefix": {self._field(name): start}}, weight)
            case tree.Regex(name, pattern):
                regex = {"value": for_lucene(pattern), "flags": "NONE"}
                return _constant({"regexp": {self._field(name): regex}}, weight)
            case tree.NumberRange(name, first, last):
                return _constant(
                    {"range": {self._field(name): {"gte": first, "lte": last}}}, weight
                )
            case tree.MatchAll():
                return _constant(EVERY_PAGE, weight)

    def _boolean(self, query: tree.Boolean, weight: float) -> Json:
        if not (query.must or query.should):  # OpenSearch would match every document
            return _NO_PAGE
        tags = [q.value for q in query.should if isinstance(q, tree.Term) and q.field == "tags"]
        if len(tags) == len(query.should) and query.minimum == 1 and not query.must_not:
            return self._terms("tags", tuple(tags))  # this is one clause, for any number of tags
        groups = {
            "must": self._all(query.must, weight),
            "should": self._all(query.should, weight),
            "must_not": self._all(query.must_not, 1),
            "minimum_should_match": query.minimum,
        }
        return {"bool": {name: group for name, group in groups.items() if group}}

    def _terms(self, name: str, values: tuple[str | int, ...]) -> Json:
        starts = range(0, len(values), MAX_SET_TERMS)
        sets = [{"terms": {self._field(name): values[n : n + MAX_SET_TERMS]}} for n in starts]
        return {"bool": {"should": sets}} if len(sets) > 1 else sets[0] if sets else _NO_PAGE

    def _all(self, queries: Iterable[tree.Query], weight: float) -> list[Json]:
        return [self.translate(query, weight) for query in queries]

    def _field(self, name: str) -> str:
        return own(self.renamed.get(name, name))


def _constant(query: Json, score: float) -> Json:
    return {"constant_score": {"filter": query, "boost": score}}
