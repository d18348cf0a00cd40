"""How relevant the pages have been that links with some trait led to: a folder, a page, a word."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import islice

MAX_TRAITS = 20_000
RECENT_PAGES = 20  # older ones fade, since the best of a folder is fetched first
UNKNOWN = 0.25  # the yield that says nothing for a link, and nothing against it


class FeatureStats:
    def __init__(self, saved: Mapping[str, Sequence[float]]) -> None:
        self.traits = {trait: (pages, mean) for trait, (pages, mean) in saved.items()}
        """How many pages, and their mean relevance. The latest come last."""

    def add(self, traits: Iterable[str], relevance: float) -> None:
        known = self.traits
        for trait in traits:
            pages, mean = known.pop(trait, (0, 0.0))
            pages = min(pages + 1, RECENT_PAGES)
            known[trait] = (pages, round(mean + (relevance - mean) / pages, 3))
        if len(known) > MAX_TRAITS:
            self.traits = dict(islice(known.items(), MAX_TRAITS // 4, None))

    def of(self, trait: str, expected: float = UNKNOWN, doubt: float = 2) -> float:
        """`expected` counts as `doubt` pages."""
        pages, mean = self.traits.get(trait, (0, 0.0))
        return (pages * mean + doubt * expected) / (pages + doubt)
