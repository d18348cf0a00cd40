"""Draw curves and bars as plain SVG, which the docs can show.

Each picture brings its own background, so it reads the same on a light page and a dark one.
"""

import math
from collections.abc import Iterable, Iterator
from html import escape
from itertools import cycle
from pathlib import Path

WIDTH = 720
LEFT, RIGHT, TOP, BOTTOM = 70, 690, 45, 325  # the edges of the area that holds the curves
LEGEND_TOP, LEGEND_LINE = 385, 20
MAX_POINTS = 300  # of a curve: more would not show
BARS_LEFT, BARS_RIGHT = 150, 640  # with room for names before them, and figures after
BAR_LINE, BAR_HEIGHT = 24, 16

# Okabe and Ito's colours, which the colour-blind can tell apart.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_GREY = "#8c8c8c"
_DASHES = ("none", "7 3", "2 3")


def write(
    path: Path | str,
    title: str,
    x_label: str,
    y_label: str,
    series: dict[str, list[tuple[float, float]]],
) -> None:
    """Draw one curve for each name. Both axes start at 0."""
    points = [point for curve in series.values() for point in curve]
    xs = _ticks(max((x for x, _ in points), default=0))
    ys = _ticks(max((y for _, y in points), default=0))
    parts = [
        _text((LEFT + RIGHT) / 2, BOTTOM + 38, x_label),
        _text(-(TOP + BOTTOM) / 2, 18, y_label, extra=' transform="rotate(-90)"'),
        *_grid(xs, ys),
        *_curves(series, xs[-1], ys[-1]),
    ]
    _save(path, title, LEGEND_TOP + LEGEND_LINE * len(series), parts)


def write_bars(
    path: Path | str, title: str, unit: str, groups: dict[str, dict[str, float]], ours: str
) -> None:
    """Draw groups of named bars on one scale, and highlight those that are named `ours`."""
    longest = max(value for bars in groups.values() for value in bars.values())
    parts, y = [], TOP - BAR_LINE // 2
    for heading, bars in groups.items():
        y += BAR_LINE * 3 // 2
        parts.append(_text(BARS_LEFT, y, heading, "start", ' font-weight="bold"'))
        for name, value in bars.items():
            y += BAR_LINE
            width = value / longest * (BARS_RIGHT - BARS_LEFT)
            parts += [
                _text(BARS_LEFT - 8, y, name, "end"),
                f'<rect x="{BARS_LEFT}" y="{y - BAR_HEIGHT + 4}" width="{width:.1f}"'
                f' height="{BAR_HEIGHT}" fill="{_COLOURS[0] if name == ours else _GREY}"/>',
                _text(f"{BARS_LEFT + width + 6:.1f}", y, f"{value:,.1f} {unit}", "start"),
            ]
    _save(path, title, y + BAR_LINE, parts)


def _save(path: Path | str, title: str, height: int, parts: Iterable[str]) -> None:
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" width="{WIDTH}"'
        ' role="img" font-family="sans-serif" font-size="13">',
        f"<title>{escape(title)}</title>",
        '<rect width="100%" height="100%" fill="white"/>',
        _text((LEFT + RIGHT) / 2, 25, title, extra=' font-size="15" font-weight="bold"'),
        *parts,
        "</svg>\n",
    ]
    Path(path).write_text("\n".join(lines), encoding="utf-8")


def _ticks(highest: float) -> list[float]:
    """Return round numbers from 0 to at least `highest`."""
    highest = highest if highest > 0 else 1
    unit = 10 ** math.floor(math.log10(highest / 6))
    step = next(unit * n for n in (1, 2, 2.5, 5, 10) if unit * n * 6 >= highest)
    return [step * n for n in range(math.ceil(highest / step - 1e-9) + 1)]


def _x(share: float) -> str:
    return f"{LEFT + share * (RIGHT - LEFT):.1f}"


def _y(share: float) -> str:
    return f"{BOTTOM - share * (BOTTOM - TOP):.1f}"


def _text(x: float | str, y: float | str, text: str, at: str = "middle", extra: str = "") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{at}"{extra}>{escape(text)}</text>'


def _grid(xs: list[float], ys: list[float]) -> Iterator[str]:
    for x in xs:
        yield f'<path d="M{_x(x / xs[-1])} {TOP}V{BOTTOM}" stroke="#ddd"/>'
        yield _text(_x(x / xs[-1]), BOTTOM + 18, f"{x:,.10g}")
    for y in ys:
        yield f'<path d="M{LEFT} {_y(y / ys[-1])}H{RIGHT}" stroke="#ddd"/>'
        yield _text(LEFT - 8, _y(y / ys[-1]), f"{y:,.10g}", "end", ' dy="4"')


def _curves(
    series: dict[str, list[tuple[float, float]]], wide: float, high: float
) -> Iterator[str]:
    styles = zip(series.items(), cycle(_COLOURS), cycle(_DASHES))
    for number, ((name, curve), colour, dashes) in enumerate(styles):
        stroke = f'fill="none" stroke="{colour}" stroke-width="2" stroke-dasharray="{dashes}"'
        shown = [*curve[: -1 : len(curve) // MAX_POINTS + 1], *curve[-1:]]
        places = " ".join(f"{_x(x / wide)},{_y(y / high)}" for x, y in shown)
        line = LEGEND_TOP + LEGEND_LINE * number
        yield f'<polyline points="{places}" {stroke}/>'
        yield f'<path d="M{LEFT} {line - 4}h30" {stroke}/>'
        yield _text(LEFT + 38, line, name, "start")
