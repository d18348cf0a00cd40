"""Computes the dashboard's charts. Coordinates run from 0 to 100, from the top left."""

from bisect import bisect
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import accumulate, pairwise
from statistics import median_low

from spinrag.report.census import GrowthPoint
from spinrag.report.progress import TimelinePoint

PAUSE_SECONDS = 60
PAUSE_FACTOR = 20  # a gap is a pause only if it is also this many times as long as the median
RATE_SECONDS = 10
LEAD_SHARE = 0.02  # the lines of the census chart rise from zero in this share of its width


@dataclass(frozen=True, slots=True)
class ProgressChart:
    """The number of requests over time, without the pauses between runs."""

    points: str
    pauses: tuple[float, ...]
    """The x coordinates at which the crawl resumed after a pause."""
    requests: int
    top: int
    """The round number of requests at the upper edge."""
    seconds: float
    rate: float
    """The requests a second: the recent rate while the crawl runs, or else the average."""

    def seconds_left(self, queued: int, failed: int) -> float:
        """Estimate the time for the queue. The URLs of a dead host fail without any request."""
        return queued / max(self.rate, failed / self.seconds)


def progress_chart(timeline: Sequence[TimelinePoint], now: float | None) -> ProgressChart | None:
    """Plot a crawl. Pass `now` while it runs, so that a stall shows as a level line."""
    if len(timeline) < 2:
        return None
    steps = [after.at - before.at for before, after in pairwise(timeline)]
    median = median_low(steps)
    longest = max(PAUSE_SECONDS, PAUSE_FACTOR * median)
    times = list(accumulate((median if step > longest else step for step in steps), initial=0.0))
    idle = max(0.0, now - timeline[-1].at) if now else 0.0
    seconds, requests = max(times[-1] + idle, 0.001), timeline[-1].requests
    top = round_up(requests)
    xs = [round(100 * time / seconds, 2) for time in [*times, seconds]]
    ys = [round(100 - 100 * moment.requests / top, 2) for moment in [*timeline, timeline[-1]]]
    since = max(0, bisect(times, seconds - RATE_SECONDS) - 1) if now else 0
    return ProgressChart(
        points=" ".join(f"{x},{y}" for x, y in zip(xs, ys, strict=True)),
        pauses=tuple(x for x, step in zip(xs[1:-1], steps, strict=True) if step > longest),
        requests=requests,
        top=top,
        seconds=seconds,
        rate=(requests - timeline[since].requests) / (seconds - times[since]),
    )


@dataclass(frozen=True, slots=True)
class GrowthChart:
    """The numbers of servers that were seen and that answered, over time."""

    seen: str
    answered: str
    top: int
    labels: tuple[str, str]


def growth_chart(growth: Sequence[GrowthPoint]) -> GrowthChart | None:
    if not growth:
        return None
    times = [datetime.fromisoformat(point.at) for point in growth]
    span, top = times[-1] - times[0], round_up(growth[-1].servers)
    shares = [(time - times[0]) / span if span else 0 for time in times]
    xs = [round(100 * (LEAD_SHARE + (1 - LEAD_SHARE) * share), 2) for share in shares]

    def line(counts: Iterable[int]) -> str:
        ys = [round(100 - 100 * count / top, 2) for count in counts]
        points = [(0, 100), *zip(xs, ys, strict=True), (100, ys[-1])]
        return " ".join(f"{x},{y}" for x, y in points)

    return GrowthChart(
        seen=line(point.servers for point in growth),
        answered=line(point.answered for point in growth),
        top=top,
        labels=(f"{times[0]:%Y-%m-%d %H:%M:%S}", f"{times[-1]:%Y-%m-%d %H:%M:%S} UTC"),
    )


def round_up(number: int) -> int:
    """Round up to a number whose half is also round, for the labels of an axis."""
    unit: int = 10 ** max(0, len(str(number)) - 2)
    return next(n * unit for n in (2, 4, 10, 16, 20, 30, 40, 60, 80, 100) if n * unit >= number)
