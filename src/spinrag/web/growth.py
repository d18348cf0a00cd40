"""The census chart: servers seen, and servers that have answered, against the calendar."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

from spinrag.report.census import Growth
from spinrag.web.chart import round_up

LEAD_SHARE = 0.02  # of the width, in which the lines rise from zero


@dataclass(frozen=True, slots=True)
class GrowthChart:
    """Coordinates run from 0 to 100, from the top left."""

    seen: str
    answered: str
    top: int
    labels: tuple[str, str]


def draw(growth: Sequence[Growth]) -> GrowthChart | None:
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
