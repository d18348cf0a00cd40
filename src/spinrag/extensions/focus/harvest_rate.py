"""The harvest rate of a focused crawl, which decides how long the crawl persists."""

import json
from dataclasses import astuple, dataclass
from typing import NamedTuple, Self

STATE_NAME = "focus"  # The extension's state is stored under this name.

MIN_PATIENCE = 60  # After an off-topic streak this long, links need ever higher scores.
MAX_PATIENCE = 300  # The patience grows up to this, by one page for every few relevant ones.
RELEVANT_PER_EXTRA_PAGE = 4
PAGES_PER_RELEVANT = 8  # A crawl that needs more pages for each relevant one is running out.
SEARCH_PATIENCE = 1_000  # This applies until the first relevant page.

_STORED_KEYS = ("pages", "finds", "drought", "is_searching")  # in the order of the fields


class PageCount(NamedTuple):
    """What one response means for the harvest."""

    is_first_visit: bool
    is_page: bool
    is_relevant: bool
    starts_search: bool
    """This is True for a seed or an example."""
    shortens_streak: bool
    is_strong: bool


@dataclass(slots=True)
class HarvestStats:
    pages: int = 0
    relevant: int = 0
    off_topic_streak: int = 0
    """Each response adds one, and each relevant page takes some away."""
    is_searching: bool = True
    """This is True if no relevant page has been found since the last seed."""

    def __str__(self) -> str:
        return json.dumps(dict(zip(_STORED_KEYS, astuple(self), strict=True)))

    @classmethod
    def parse(cls, text: str | None) -> Self:
        return cls(*map(json.loads(text).get, _STORED_KEYS)) if text else cls()

    def add(self, count: PageCount) -> None:
        if count.is_first_visit:
            self.pages += count.is_page
            self.relevant += count.is_relevant
            self.off_topic_streak += 1
        if count.starts_search:
            self.off_topic_streak, self.is_searching = 0, True
        if count.shortens_streak:
            self._shorten_streak(count.is_strong)

    def _shorten_streak(self, is_strong: bool) -> None:
        """Credit a relevant page. A weak one only cancels itself: common words occur anywhere."""
        streak = self.off_topic_streak
        if self.is_searching:
            streak, self.is_searching = 0, False
        elif is_strong:
            streak = min(streak, self._patience) - PAGES_PER_RELEVANT
        else:
            streak -= 1
        self.off_topic_streak = max(0, streak)

    @property
    def min_link_score(self) -> float:
        """Return the score that a link needs. It is 1 when the streak is twice the patience."""
        return max(0.0, self.off_topic_streak / self._patience - 1)

    @property
    def _patience(self) -> int:
        if self.is_searching:
            return SEARCH_PATIENCE
        return min(MAX_PATIENCE, MIN_PATIENCE + self.relevant // RELEVANT_PER_EXTRA_PAGE)
