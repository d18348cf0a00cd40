"""Decides when a page is worth another visit.

A page is taken to change at random, at a rate estimated from its history. Freshness, the share of
the time that copies equal their pages, is highest when one more visit would gain the same on every
page (Cho and Garcia-Molina). That gain is the price of a visit, and the budget sets it.

Unless seconds are named, times are in mean intervals, and rates in changes per mean interval.
"""

import math
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

DUE_FRACTION = 0.9  # of an interval, or a daily run would find a daily page not quite due

MIN_INTERVAL = 1 / 24
MAX_INTERVAL = 8  # the longest that the first change of a static page may go unseen

DECAY = 0.85  # of the evidence, with each change: a rate rests on the last seven or so
MAX_QUIET_SPANS = 8  # kept for each change, or years of quiet would outweigh months of changes
MIN_SPAN_SECONDS = 0.001  # a clock may be set back

# What is assumed of a page beforehand. Fewer changes would suit a mostly static collection better,
# and more would suit one whose pages are all alike.
PRIOR_CHANGES = 0.15
PRIOR_QUIET = 0.5

# Rates are rounded into bins, so that any number of pages makes one small histogram.
BINS_PER_DOUBLING = 4
MIN_RATE, MAX_RATE = 2**-12, 2**8

MIN_PRICE = 0.02  # of fresh time: a visit that gains less is saved, though the budget has room
MAX_PRICE = MAX_INTERVAL  # no visit gains more
PRICE_STEPS = 12


class ChangeHistory(NamedTuple):
    """What the visits to a page have shown. Its fields are numbers, stored as a JSON list."""

    changes: float = 0
    """How many visits found a change."""
    span: float = 0
    """The seconds before those visits, as a geometric mean, which one long gap moves little."""
    quiet: float = 0
    """The seconds in which the page is known not to have changed."""

    def after(self, elapsed: float, has_changed: bool) -> "ChangeHistory":
        """Return the history with one more visit, `elapsed` seconds after the last."""
        elapsed = max(elapsed, MIN_SPAN_SECONDS)
        if not has_changed:
            return ChangeHistory(self.changes, self.span, self.quiet + elapsed)
        changes = DECAY * self.changes + 1
        span = self.span ** (1 - 1 / changes) * elapsed ** (1 / changes)
        return ChangeHistory(
            changes, span, min(DECAY * self.quiet, MAX_QUIET_SPANS * changes * span)
        )


class RecrawlSchedule:
    """Shares a budget of visits among pages: on average, one a page in each `mean_interval`."""

    def __init__(self, histories: Iterable[ChangeHistory], mean_interval: float) -> None:
        """`mean_interval` is in seconds."""
        self._mean_interval = mean_interval
        self._price = _price(Counter(map(self._rate, histories)))

    def interval(self, history: ChangeHistory) -> float:
        """Return the seconds from the last visit to the next."""
        return self._mean_interval * _interval(self._rate(history), self._price)

    def _rate(self, history: ChangeHistory) -> float | None:
        """Return the change rate, or None if the history is too short: new, or all one burst."""
        changes = history.changes
        span, quiet = history.span / self._mean_interval, history.quiet / self._mean_interval
        if quiet + changes * span < PRIOR_QUIET:
            return None
        # The prior gives way, or no page could seem to change much faster than it is visited.
        rate = (changes + PRIOR_CHANGES) / (quiet + PRIOR_QUIET / (1 + changes))
        if span:  # a visit sees one change, however many there were: this is the likeliest rate
            rate = math.log1p(rate * span) / span
        rate_bin = round(math.log2(min(max(rate, MIN_RATE), MAX_RATE)) * BINS_PER_DOUBLING)
        return math.exp2(rate_bin / BINS_PER_DOUBLING)


def _price(pages_by_rate: Counter[float | None]) -> float:
    """Return the lowest price that keeps to the budget, even if every visit comes early."""
    budget = DUE_FRACTION * pages_by_rate.total()
    low, high = MIN_PRICE, float(MAX_PRICE)
    for _ in range(PRICE_STEPS):
        price = math.sqrt(low * high)
        visits = sum(pages / _interval(rate, price) for rate, pages in pages_by_rate.items())
        low, high = (price, high) if visits > budget else (low, price)
    return high


@lru_cache(maxsize=4096)
def _interval(rate: float | None, price: float) -> float:
    """Return the interval at which one more visit gains `price`.

    The gain is (1 - (1 + x) exp(-x)) / rate, where x = rate * interval.
    """
    if rate is None:
        return 1
    # A page too busy to keep fresh is not chased. Nor is it given up, as freshness alone would
    # have it: front pages are of this kind, and they link to what is new.
    longest = min(max(1 / rate, 1), MAX_INTERVAL)
    if price * rate >= 1:
        return longest
    z = -math.log1p(-price * rate)
    x = math.sqrt(2 * z) + 2 * z / 3  # the start of the series that solves x - log(1 + x) = z
    return min(max(x / rate, MIN_INTERVAL), longest)
