"""When a page is worth another visit."""

from collections.abc import Iterable
from typing import NamedTuple


class History(NamedTuple):
    """What the visits to a page have shown. Its fields are numbers, stored as a JSON list."""

    checks: float = 0

    def after(self, elapsed: float, has_changed: bool) -> "History":
        """With one more visit, `elapsed` seconds after the last."""
        return History(self.checks + 1)


class Schedule:
    def __init__(self, histories: Iterable[History], mean_interval: float) -> None:
        """Spends, on pages with these histories, one visit a page in `mean_interval` seconds."""
        self._mean_interval = mean_interval

    def interval(self, history: History) -> float:
        """Seconds from the last visit to the next."""
        return self._mean_interval
