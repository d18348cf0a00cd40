"""Runs the queries of one search in OpenSearch, and hides the pages that must not show."""

import time
from base64 import b64decode
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property, lru_cache
from typing import Any, cast

from spinrag.model.errors import SpinragError, UsageError
from spinrag.search.index.schema import IndexUnavailableError
from spinrag.search.opensearch import mapping
from spinrag.search.opensearch.client import OpenSearchClient
from spinrag.search.opensearch.connection import Json, RefusedError
from spinrag.search.opensearch.counts import OpenSearchHitCounter
from spinrag.search.opensearch.lucene_regex import literal
from spinrag.search.opensearch.mapping import own
from spinrag.search.opensearch.query_dsl import EVERY_PAGE, DslTranslator
from spinrag.search.query.combinators import (
    MATCH_ALL,
    Prefix,
    Query,
    Term,
    all_of,
    term,
    term_set,
)
from spinrag.search.searcher import HitCounts, Searcher, TooManyClausesError, TopPages
from spinrag.search.signals.near_duplicates import MinHash
from spinrag.search.spelling.edits import single_edits

HITS_PER_REQUEST = 5000  # OpenSearch gives at most 10,000 by default
SAMPLED_PAGES = 2000  # the completions of a word come from so many pages of each shard
MAX_LISTED_TERMS = 10_000
MAX_NEAR_WORDS = 200
BM25_SCALE = 2.2  # this is k1 + 1, by which tantivy and OpenSearch 2 multiply, but not OpenSearch 3

# Statistics of so many pages are slow to get and slow to change, so searches share them a while.
COMMON_TERM_PAGES = 1000
LARGE_INDEX_PAGES = 100_000
SHARED_SECONDS = 60
MAX_SHARED_STATISTICS = 100_000

_EVERY_PAGE = term("all", mapping.PLACEHOLDER)
_ANCHOR_FIELDS = {"text": "anchor_text", "words": "anchor_words"}


class OpenSearchSearcher(Searcher):
    """A view of an index in OpenSearch for one search. It asks nothing twice."""

    lists_every_term = False
    max_plain_words = 64  # a word makes about twelve clauses, and OpenSearch takes 1,024 by default

    def __init__(
        self, index: OpenSearchClient, edition: Hashable, public: bool, hidden_ids: Collection[int]
    ) -> None:
        """Searchers with the same `edition` may share statistics."""
        super().__init__(public, hidden_ids)
        self._index = index
        self._shared = _shared_statistics(edition, time.monotonic() // SHARED_SECONDS)
        self._counts: dict[Query, int] = {}
        """These are the numbers of matches, for queries to which the hiding has been applied."""
        self._terms: dict[tuple[str, str, Query | None, int | None], list[tuple[str, int]]] = {}
        self._anchor_scores: dict[tuple[Query, int], dict[int, float]] = {}
        self._signals: dict[int, tuple[float, int | None]] = {}
        """These are the PageRank and the group of each page that has been seen."""
        self.num_docs = self._shared.get("pages") or self._count(_EVERY_PAGE)
        if self.num_docs > LARGE_INDEX_PAGES:
            self._shared["pages"] = self.num_docs

    def top_pages(self, query: Query, limit: int, weighted: bool = False) -> TopPages:
        dsl = DslTranslator(self._bm25_factor).translate(self._exclude_hidden(query))
        if weighted:
            weight = {"field": own("weight"), "missing": 1}
            dsl = {"function_score": {"query": dsl, "field_value_factor": weight}}
        return self._top_pages(dsl, limit, is_counted=True)

    def _top_pages(self, dsl: Json, limit: int, is_counted: bool) -> TopPages:
        scores: dict[int, float] = {}
        request = _doc_values(dsl, "pagerank", "group") | {"track_total_hits": is_counted}
        request["sort"] = [{"_score": "desc"}, {own("id"): "asc"}]
        while True:
            size = min(HITS_PER_REQUEST, limit - len(scores))
            with self._reporting_errors():
                found = self._index.search(request | {"size": size}, is_scored=True)["hits"]
            for hit in found["hits"]:
                score, id = request["search_after"] = hit["sort"]
                scores[id] = score
                self._signals[id] = _value(hit, "pagerank") or 1.0, _value(hit, "group")
            if len(found["hits"]) < size or len(scores) >= limit:
                return TopPages(found["total"]["value"] if is_counted else len(scores), scores)

    @cached_property
    def _bm25_factor(self) -> float:
        """The factor that makes this server's BM25 that of tantivy. An explanation shows it."""
        if "bm25" not in self._shared:
            request = {"query": EVERY_PAGE, "explain": True, "size": 1, "terminate_after": 1}
            hits = self._search(request | {"_source": False})["hits"]["hits"]
            if not hits:
                return 1.0
            self._shared["bm25"] = BM25_SCALE / next(_boosts_in(hits[0]["_explanation"]), 1)
        return float(self._shared["bm25"])

    def count(self, query: Query) -> int:
        return self._count(self._exclude_hidden(query))

    def _count(self, query: Query) -> int:
        self._count_all([query])
        return self._counts[query]

    def count_phrase(self, *words: str) -> int:
        self.prefetch(term("words", word) for word in words)
        is_possible = all(self.doc_freq("words", word) for word in words)
        return super().count_phrase(*words) if is_possible else 0

    def count_hits(self, query: Query, pages: int) -> HitCounts:
        return OpenSearchHitCounter(self, self._aggregate, query, pages)

    def doc_freq(self, field: str, value: str, /) -> int:
        self.prefetch([wanted := term(field, value)])
        return int(self._shared.get(wanted) or self._counts[wanted])

    def prefetch(self, terms: Iterable[Term]) -> None:
        missing = [one for one in terms if one not in self._shared]
        self._count_all(missing)
        if len(self._shared) < MAX_SHARED_STATISTICS:
            counts = ((one, self._counts[one]) for one in missing)
            self._shared.update((one, n) for one, n in counts if n >= COMMON_TERM_PAGES)

    def prefetch_words(self, words: Iterable[str]) -> None:
        terms = [term("words", word) for word in words]
        self._count_all([*terms, *map(self._exclude_hidden, terms)])

    def _count_all(self, queries: Iterable[Query]) -> None:
        if missing := [query for query in dict.fromkeys(queries) if query not in self._counts]:
            with self._reporting_errors():
                counts = self._index.count_each([*map(DslTranslator().translate, missing)])
            self._counts.update(zip(missing, counts, strict=True))

    @cached_property
    def _pages_by_language(self) -> dict[str, int]:
        key = ("languages", *self._hidden)
        if (pages := self._shared.get(key)) is None:
            pages = dict(self.count_tags("lang:"))
            if self.num_docs > LARGE_INDEX_PAGES:
                self._shared[key] = pages
        return cast(dict[str, int], pages)

    def terms(
        self, field: str, prefix: str, within: Query | None = None, limit: int | None = None
    ) -> list[tuple[str, int]]:
        """Tags such as `lang:` are counted on all pages, and other terms on a sample of them."""
        if (key := (field, prefix, within, limit)) not in self._terms:
            size = min(limit or MAX_LISTED_TERMS, MAX_LISTED_TERMS)
            if field == "tags" and (kind := prefix.removesuffix(":")) in mapping.FACETS:
                mark, pages, sample = "", within or MATCH_ALL, None
                terms = {"field": own(f"facet_{kind}")}
            else:
                mark, sample = mapping.VOCABULARY_MARKS[field], SAMPLED_PAGES
                pages = all_of([Prefix(field, prefix), within or MATCH_ALL])
                terms = {
                    "field": own(mapping.vocabulary_field(field, prefix)),
                    "include": f"{literal(mark + prefix)}.*",
                    "execution_hint": "map",  # the default first reads all terms of the index
                }
            found = self._aggregate(pages, {"terms": {"terms": terms | {"size": size}}}, sample)
            buckets = found["terms"]["buckets"]
            self._terms[key] = [(one["key"][len(mark) :], one["doc_count"]) for one in buckets]
        return self._terms[key]

    def has_more_terms(self, field: str, prefix: str, than: int) -> bool:
        return len(self.terms(field, prefix, limit=than + 1)) > than

    def words_near(self, word: str, edits: int) -> Iterable[str]:
        suggester = {
            "field": own("words"),
            "max_edits": edits,
            "prefix_length": 0 if edits == 1 else 2,
            "size": MAX_NEAR_WORDS,
            "min_word_length": 1,
            "suggest_mode": "always",
            "max_term_freq": 2**30,  # by default, a word on many pages gets no suggestions
        }
        found = self._search({"size": 0, "suggest": {"near": {"text": word, "term": suggester}}})
        words = {one["text"] for entry in found["suggest"]["near"] for one in entry["options"]}
        return sorted(words & single_edits(word) if edits == 1 else words)

    def anchor_scores(self, query: Query, limit: int) -> dict[int, float]:
        if (query, limit) not in self._anchor_scores:
            translator = DslTranslator(self._bm25_factor, _ANCHOR_FIELDS)
            dsl = translator.translate(self._exclude_hidden(query))
            self._anchor_scores[query, limit] = self._top_pages(dsl, limit, False).scores
        return self._anchor_scores[query, limit]

    def pageranks(self, ids: Collection[int]) -> dict[int, float]:
        return {id: pagerank for id, (pagerank, _) in self._signals_of(ids)}

    def groups(self, ids: Collection[int]) -> Mapping[int, int]:
        return {id: group for id, (_, group) in self._signals_of(ids) if group is not None}

    def _signals_of(self, ids: Collection[int]) -> list[tuple[int, tuple[float, int | None]]]:
        if missing := [id for id in ids if id not in self._signals]:
            self.top_pages(term_set("id", missing), len(missing))
        return [(id, self._signals.setdefault(id, (1.0, None))) for id in ids]

    def leads(self, ids: Collection[int]) -> dict[int, str]:
        return dict(self._values_of("lead_stems", ids))

    def word_counts(self, ids: Collection[int]) -> dict[int, int]:
        return {
            id: MinHash.from_bytes(b64decode(sketch)).words if sketch else 0
            for id, sketch in self._values_of("sketch", ids)
        }

    def _values_of(self, field: str, ids: Collection[int]) -> Iterator[tuple[int, str]]:
        wanted = list(ids)
        for start in range(0, len(wanted), HITS_PER_REQUEST):
            some = wanted[start : start + HITS_PER_REQUEST]
            request = _doc_values(DslTranslator().translate(term_set("id", some)), "id", field)
            for hit in self._search(request | {"size": len(some)})["hits"]["hits"]:
                yield _value(hit, "id"), _value(hit, field) or ""

    def _aggregate(self, query: Query, aggregations: Json, sample: int | None = None) -> Json:
        """Aggregate the visible matches, or only the first `sample` of them in each shard."""
        dsl = {"bool": {"filter": DslTranslator().translate(self._exclude_hidden(query))}}
        request = {"query": dsl, "size": 0, "track_total_hits": False, "aggs": aggregations}
        found = self._search(request | {"terminate_after": sample} if sample else request)
        return cast(Json, found["aggregations"])

    def _search(self, request: Json) -> Json:
        with self._reporting_errors():
            return self._index.search(request)

    @contextmanager
    def _reporting_errors(self) -> Iterator[None]:
        """Tell the faults of a query from those of the server."""
        try:
            yield
        except UsageError:
            raise
        except SpinragError as error:
            body = error.body if isinstance(error, RefusedError) else ""
            if "too_many_clauses" in body or "too_many_nested_clauses" in body:
                raise TooManyClausesError(
                    "this query has more parts than OpenSearch takes. Use fewer words or operators"
                ) from None
            if "too_complex_to_determinize" in body:
                raise UsageError(
                    "this query is too expensive: OpenSearch refuses its name: pattern. Use fewer"
                    " wildcards and repetitions"
                ) from None
            raise IndexUnavailableError(str(error)) from None


@lru_cache(maxsize=4)
def _shared_statistics(edition: Hashable, period: float) -> dict[Hashable, Any]:
    return {}


def _doc_values(dsl: Json, *fields: str) -> Json:
    """Return a request for some of our fields, which reads no stored document."""
    return {"query": dsl, "stored_fields": "_none_", "docvalue_fields": [*map(own, fields)]}


def _value(hit: Json, field: str) -> Any:
    return hit.get("fields", {}).get(own(field), [None])[0]


def _boosts_in(explanation: Json) -> Iterator[float]:
    if explanation["description"] == "boost":
        yield explanation["value"]
    for part in explanation.get("details", ()):
        yield from _boosts_in(part)
