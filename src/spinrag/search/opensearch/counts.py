"""Counts the hits of a query in OpenSearch, in all and for each value of a filter.

A group of near-duplicates, versions and translations is one hit. So a count is the number of
pages, less those that are in a group, plus the number of their groups. OpenSearch counts a few
thousand groups all but exactly, and estimates more to within about one per cent.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property

from spinrag.search.opensearch.connection import Json
from spinrag.search.opensearch.mapping import own
from spinrag.search.query.combinators import NumberRange, Query, all_of, term_set
from spinrag.search.searcher import MAX_FACET_VALUES, Searcher

TOTAL_PRECISION = 40_000  # this is the most that OpenSearch allows
FACET_PRECISION = 3_000  # each value of a filter takes 16 kB with this
MAX_GROUP_MEMBERS = 10_000  # so many are listed for the hits of one search

_FACET_OF_OPERATOR = {
    "site": "origin",
    "filetype": "filetype",
    "lang": "lang",
    "version": "version",
}


class OpenSearchHitCounter:
    """The matches of one query, counted as the hits that they make."""

    def __init__(
        self, searcher: Searcher, aggregate: Callable[[Query, Json], Json], query: Query, pages: int
    ) -> None:
        """`aggregate` runs aggregations on the visible matches of a query."""
        self._searcher = searcher
        self._aggregate = aggregate
        self._query = query
        self.total = pages
        if pages > 1:
            grouped = all_of([query, NumberRange("group", 0, None)])
            self.total -= _surplus(aggregate(grouped, _group_counts(TOTAL_PRECISION)))

    def others_in_group(self, ids: Sequence[int]) -> Mapping[int, list[int]]:
        """Return, for each of some matching pages, the other matches in its group."""
        wanted = self._searcher.groups(ids)
        in_groups = all_of([term_set("group", {wanted[id] for id in ids}), self._query])
        found = self._searcher.top_pages(in_groups, MAX_GROUP_MEMBERS).scores
        group_of, members = self._searcher.groups(found), defaultdict(list)
        for id in found:
            members[group_of.get(id)].append(id)
        return {id: [other for other in members[wanted[id]] if other != id] for id in ids}

    def by_value(self, operator: str) -> list[tuple[str, int]]:
        """Return each value of a filter with the total that it would leave, the highest first."""
        totals = ((*tag.partition(":"), hits) for tag, hits in self._totals.most_common())
        return [(value, hits) for kind, _, value, hits in totals if kind == operator]

    @cached_property
    def _totals(self) -> Counter[str]:
        """Find the values that the matches have, and then count what each finds as a filter.

        The two differ, as `site:` also finds subdomains.
        """
        facets = {
            operator: {"terms": {"field": own(f"facet_{facet}"), "size": MAX_FACET_VALUES}}
            for operator, facet in _FACET_OF_OPERATOR.items()
        }
        filters = [
            f"{operator}:{value}"
            for operator, found in self._aggregate(self._query, facets).items()
            for bucket in found["buckets"]
            if (value := bucket["key"].partition(":")[2])
        ]
        if not filters:
            return Counter()
        terms = {"field": own("filters"), "include": filters, "size": len(filters)}
        by_filter = {"filters": {"terms": terms, "aggs": _group_counts(FACET_PRECISION)}}
        buckets = self._aggregate(self._query, by_filter)["filters"]["buckets"]
        return Counter({one["key"]: one["doc_count"] - _surplus(one) for one in buckets})


def _group_counts(precision: int) -> Json:
    return {
        "pages": {"value_count": {"field": own("group")}},
        "groups": {"cardinality": {"field": own("group"), "precision_threshold": precision}},
    }


def _surplus(counts: Json) -> int:
    """Return how many more pages than groups `_group_counts` has found."""
    return max(0, int(counts["pages"]["value"] - counts["groups"]["value"]))
