"""How a focused crawl is faring, and so how long it should persist."""

import json
from dataclasses import asdict, dataclass
from typing import Self

STATE_NAME = "focus"  # under which the extension's state is stored

PATIENCE_PAGES = 60  # of drought, after which links must promise ever more,
MOST_PATIENCE_PAGES = 300  # or up to this many, where there were many finds
FINDS_PER_PAGE = 4
PAGES_PER_FIND = 8  # a crawl that needs more than these for a find is drying up
SEARCH_PAGES = 1_000  # the same, before the first find


@dataclass(slots=True)
class HarvestStats:
    pages: int = 0
    finds: int = 0
    drought: int = 0
    """Each answer adds one, and each find takes some away."""
    is_searching: bool = True
    """Whether nothing has been found since the last seed."""

    def __str__(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def parse(cls, text: str | None) -> Self:
        return cls(**json.loads(text or "{}"))

    def count(self, is_page: bool, is_find: bool) -> None:
        self.pages += is_page
        self.finds += is_find
        self.drought += 1

    def refresh(self, is_strong: bool) -> None:
        """After a find. A weak one only makes up for itself: common words bring those anywhere."""
        if self.is_searching:
            self.drought, self.is_searching = 0, False
        elif is_strong:
            self.drought = max(0, min(self.drought, self._patience) - PAGES_PER_FIND)
        else:
            self.drought = max(0, self.drought - 1)

    @property
    def least_promise(self) -> float:
        """That a link needs. It reaches 1 when the drought has lasted twice the patience."""
        return max(0.0, self.drought / self._patience - 1)

    @property
    def _patience(self) -> int:
        if self.is_searching:
            return SEARCH_PAGES
        return min(MOST_PATIENCE_PAGES, PATIENCE_PAGES + self.finds // FINDS_PER_PAGE)
