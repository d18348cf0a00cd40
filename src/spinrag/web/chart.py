"""The progress chart: requests against time, without the rests between runs."""

from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from statistics import median_low

from spinrag.report.progress import Moment

REST_SECONDS = 60
REST_STEPS = 20  # a step is a rest if it also took this many times as long as is usual
RATE_SECONDS = 10


@dataclass(frozen=True, slots=True)
class Chart:
    """Coordinates run from 0 to 100, from the top left."""

    points: str
    rests: tuple[float, ...]
    """Where the crawl went on after one."""
    requests: int
    top: int
    """The round number of requests at the upper edge."""
    seconds: float
    rate: float
    """Requests a second: of late if the crawl runs, else over all."""


def draw(timeline: Sequence[Moment], now: float | None) -> Chart | None:
    """`now` is given while the crawl runs, so that a stall shows as a level line."""
    if len(timeline) < 2:
        return None
    steps = [after.at - before.at for before, after in pairwise(timeline)]
    usual = median_low(steps)
    longest = max(REST_SECONDS, REST_STEPS * usual)
    times = list(accumulate((usual if step > longest else step for step in steps), initial=0.0))
    idle = max(0.0, now - timeline[-1].at) if now else 0.0
    seconds, requests = max(times[-1] + idle, 0.001), timeline[-1].requests
    top = round_up(requests)
    xs = [round(100 * time / seconds, 2) for time in [*times, seconds]]
    ys = [round(100 - 100 * moment.requests / top, 2) for moment in [*timeline, timeline[-1]]]
    since = max(0, bisect(times, seconds - RATE_SECONDS) - 1) if now else 0
    return Chart(
        points=" ".join(f"{x},{y}" for x, y in zip(xs, ys, strict=True)),
        rests=tuple(x for x, step in zip(xs[1:-1], steps, strict=True) if step > longest),
        requests=requests,
        top=top,
        seconds=seconds,
        rate=(requests - timeline[since].requests) / (seconds - times[since]),
    )


def round_up(number: int) -> int:
    """To a number whose half is round too."""
    unit: int = 10 ** max(0, len(str(number)) - 2)
    return next(n * unit for n in (2, 4, 10, 16, 20, 30, 40, 60, 80, 100) if n * unit >= number)
