"""The harvest rate of a focused crawl, which decides how long the crawl persists."""

import json
from dataclasses import astuple, dataclass, field
from typing import NamedTuple, Self

STATE_NAME = "focus"  # The extension's state is stored under this name.

MIN_PATIENCE = 60  # After an off-topic streak this long, links need ever higher scores.
MAX_PATIENCE = 300  # The patience grows up to this, by one page for every few relevant ones.
RELEVANT_PER_EXTRA_PAGE = 4
PAGES_PER_RELEVANT = 8  # A crawl that needs more pages for each relevant one is running out.
SEARCH_PATIENCE = 1_000  # This applies until the first relevant page.
EXPLORE_STREAK = 10  # After an off-topic streak this long, the other seeds' hosts get a turn.
EXPLORE_HOST_PAGES = 100  # The turn of one host lasts at most this many pages,
EXPLORE_PAGES = 1_000  # or fewer if all the turns together would be longer than this.

# These name the fields of `HarvestStats` in the store, in the same order.
_STORED_KEYS = ("pages", "finds", "drought", "is_searching", "seed_hosts")


class PageCount(NamedTuple):
    """What one response means for the harvest."""

    host: str
    is_seed: bool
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
    seed_hosts: dict[str, int] = field(default_factory=dict)
    """This counts the pages of each seed's host. A highly relevant one completes the count."""

    def __str__(self) -> str:
        return json.dumps(dict(zip(_STORED_KEYS, astuple(self), strict=True)))

    @classmethod
    def parse(cls, text: str | None) -> Self:
        stored = json.loads(text or "{}")
        return cls(*(stored[key] for key in _STORED_KEYS if key in stored))

    def add(self, count: PageCount) -> None:
        if count.is_first_visit:
            self.pages += count.is_page
            self.relevant += count.is_relevant
            # Exploring one host must not use up the patience for the others.
            self.off_topic_streak += not self.should_explore(count.host)
            self._count_for_host(count)
        if count.starts_search:
            self.off_topic_streak, self.is_searching = 0, True
        if count.shortens_streak:
            self._shorten_streak(count.is_strong)

    def _count_for_host(self, count: PageCount) -> None:
        if count.is_seed and len(self.seed_hosts) <= EXPLORE_PAGES:
            self.seed_hosts.setdefault(count.host, 0)
        if count.host in self.seed_hosts:
            self.seed_hosts[count.host] += EXPLORE_HOST_PAGES if count.is_strong else 1

    def is_unexplored(self, host: str) -> bool:
        """Return whether too little is known of the host of one of several seeds to give it up."""
        if len(self.seed_hosts) < 2 or host not in self.seed_hosts:
            return False
        turn = min(EXPLORE_HOST_PAGES, EXPLORE_PAGES // len(self.seed_hosts))
        return self.seed_hosts[host] < turn

    def should_explore(self, host: str) -> bool:
        """Return whether a host should go first, however low its links score.

        A site may have many pages on the topic and no word of it on its front page. Its links then
        score lower than the worst links of a site whose relevant pages have all been fetched.
        """
        return self.off_topic_streak >= EXPLORE_STREAK and self.is_unexplored(host)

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
