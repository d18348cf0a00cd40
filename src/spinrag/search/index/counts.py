"""Counts the hits of a query in the folder's index, in all and for each value of a filter.

A group of near-duplicates, versions and translations is one hit. The index counts pages, and knows
no groups. So a count is that of the index, less the pages that share their group with another
match. Only those pages are read, which keeps a broad query on a large collection fast.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence

from spinrag.policy.pages.version_folders import UNVERSIONED
from spinrag.search.index.facets import tags_for, url_tags
from spinrag.search.query.combinators import Query, all_of, term_set
from spinrag.search.searcher import MAX_FACET_VALUES, Searcher


class HitCounter:
    """The matches of one query, counted as the hits that they make."""

    def __init__(
        self, searcher: Searcher, query: Query, pages: int, groups: Mapping[int, int]
    ) -> None:
        """`pages` is the number of pages that match the query."""
        self._searcher = searcher
        self._query = query
        self._group_of = groups
        self._members: defaultdict[int, list[int]] = defaultdict(list)
        for id in searcher.matches_among(query, self._group_of.keys(), pages):
            self._members[self._group_of[id]].append(id)
        self._sharing = {id for ids in self._members.values() if len(ids) > 1 for id in ids}
        self.total = pages - self._surplus(self._sharing)

    def others_in_group(self, ids: Sequence[int]) -> Mapping[int, list[int]]:
        """Return, for each of some matching pages, the other matches in its group."""
        return {
            id: [other for other in self._members[self._group_of[id]] if other != id]
            for id in self._sharing.intersection(ids)
        }

    def by_value(self, operator: str) -> list[tuple[str, int]]:
        """Return each value of a filter with the total that it would leave, the highest first."""
        hits = Counter(dict(self._pages_by_value(operator).most_common(MAX_FACET_VALUES)))
        for value in hits:
            if hits[value] > 1:
                hits[value] -= self._surplus(self._sharing_with(tags_for(operator, value)))
        return hits.most_common()

    def _sharing_with(self, tags: list[str]) -> set[int]:
        """Return the matches that share their group and have any of these tags."""
        pages = sum(self._searcher.doc_freq("tags", tag) for tag in tags)
        return self._searcher.matches_among(term_set("tags", tags), self._sharing, pages)

    def _surplus(self, ids: Collection[int]) -> int:
        """Return how many more pages than groups these are."""
        return len(ids) - len({self._group_of[id] for id in ids})

    def _pages_by_value(self, operator: str) -> Counter[str]:
        if operator == "site":
            return self._pages_by_site()
        pages = Counter(dict(self._searcher.count_tags(f"{operator}:", self._query)))
        del pages[""]
        if operator == "version" and UNVERSIONED in pages:  # it finds more than its own tag
            current = term_set("tags", tags_for(operator, UNVERSIONED))
            pages[UNVERSIONED] = self._searcher.count(all_of([self._query, current]))
        return pages

    def _pages_by_site(self) -> Counter[str]:
        """Count the pages of each site with those of its subdomains, as `site:` finds them."""
        own, by_tag = self._searcher.count_tags("origin:", self._query), Counter[str]()
        for site, pages in own:
            by_tag.update(dict.fromkeys(url_tags(f"http://{site}/"), pages))
        return Counter({site: by_tag[f"site:{site}"] for site, _ in own})
