"""The section of a page that answers a query best."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from spinrag.model.document import Document, Heading
from spinrag.search.highlight.highlighter import Highlighter, HighlightTerm

MAX_CANDIDATES = 30  # sections, those with the rarest words first
MAX_NEEDLES = 6
USUAL_CHARACTERS = 1500
HEADING_WEIGHT = 1.0


class BestSection(NamedTuple):
    start: int
    end: int
    heading: Heading | None = None
    """None at the top of the page."""
    fragment: str = ""


def best_section(page: Document, finder: Highlighter, needles: list[HighlightTerm]) -> BestSection:
    title = Highlighter(page.title, page.language)
    # The words of the title hold for the whole page, so the others choose.
    needles = [n for n in needles if not title.has(n, 0, len(page.title))][:MAX_NEEDLES]
    if not (page.headings and needles):
        return BestSection(0, len(page.text))
    starts = [0, *[heading.offset for heading in page.headings], len(page.text)]

    def score(number: int) -> float:
        start, end = starts[number : number + 2]
        damping = 0.6 + 0.6 * (end - start) / USUAL_CHARACTERS
        heading = len(page.headings[number - 1].text) if number else 0
        total = 0.0
        for needle in needles:
            if count := finder.count(needle, start, end):
                total += needle.weight * (1 + count / (count + damping))
                if heading and finder.has(needle, start, start + heading):
                    filled = min(1, sum(map(len, needle.words)) / heading)
                    total += needle.weight * HEADING_WEIGHT * (1 + filled)
        return total

    holding = (number for needle in needles for number in _holding(needle, finder, starts))
    candidates = set(islice(holding, MAX_CANDIDATES))
    if not candidates:
        return BestSection(0, len(page.text))
    best = max(sorted(candidates), key=score)
    start, end = starts[best : best + 2]
    if best == 0 or (best == 1 and page.headings[0].text and page.headings[0].text in page.title):
        return BestSection(start, end)
    return BestSection(start, end, page.headings[best - 1], _fragment(page.headings[:best]))


def _holding(needle: HighlightTerm, finder: Highlighter, starts: list[int]) -> Iterator[int]:
    place = finder.next(needle, 0)
    while place is not None and place < starts[-1]:
        following = bisect_right(starts, place)
        yield following - 1
        place = finder.next(needle, starts[following])


def _fragment(headings: tuple[Heading, ...]) -> str:
    """That of the last heading, or else of the nearest that it lies under."""
    level = headings[-1].level + 1
    for heading in reversed(headings):
        if heading.fragment and (heading.level < level or not heading.text):
            return heading.fragment
        level = min(level, heading.level)
    return ""
