"""Finds the section of a page that matches a query best."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from spinrag.extract.section_links import link_target
from spinrag.model.document import Document, Heading
from spinrag.search.highlight.highlighter import Highlighter, HighlightTerm

MAX_CANDIDATES = 30  # so many sections are scored, starting with those that have the rarest words
MAX_TERMS = 6
AVERAGE_CHARACTERS = 1500
HEADING_WEIGHT = 1.0


class BestSection(NamedTuple):
    """A range of a page's text, with its heading."""

    start: int
    end: int
    heading: Heading | None = None
    """It is None for the top of the page."""
    target: Heading | None = None
    """A link to the section leads to this heading."""


def best_section(
    page: Document, highlighter: Highlighter, terms: list[HighlightTerm]
) -> BestSection:
    title = Highlighter(page.title, page.language)
    # Words in the title apply to the whole page, so only the other words can choose a section.
    terms = [n for n in terms if not title.has(n, 0, len(page.title))][:MAX_TERMS]
    if not (page.headings and terms):
        return BestSection(0, len(page.text))
    starts = [0, *[heading.offset for heading in page.headings], len(page.text)]

    def score(number: int) -> float:
        start, end = starts[number : number + 2]
        damping = 0.6 + 0.6 * (end - start) / AVERAGE_CHARACTERS
        heading = len(page.headings[number - 1].text) if number else 0
        total = 0.0
        for term in terms:
            if count := highlighter.count(term, start, end):
                total += term.weight * (1 + count / (count + damping))
                if heading and highlighter.has(term, start, start + heading):
                    coverage = min(1, sum(map(len, term.words)) / heading)
                    total += term.weight * HEADING_WEIGHT * (1 + coverage)
        return total

    matching = (number for term in terms for number in _sections_with(term, highlighter, starts))
    candidates = set(islice(matching, MAX_CANDIDATES))
    if not candidates:
        return BestSection(0, len(page.text))
    best = max(sorted(candidates), key=score)
    start, end = starts[best : best + 2]
    if best == 0 or (best == 1 and page.headings[0].text and page.headings[0].text in page.title):
        return BestSection(start, end)
    return BestSection(start, end, page.headings[best - 1], link_target(page, page.headings[:best]))


def _sections_with(
    term: HighlightTerm, highlighter: Highlighter, starts: list[int]
) -> Iterator[int]:
    """Yield the number of each section that contains the term."""
    offset = highlighter.find_next(term, 0)
    while offset is not None and offset < starts[-1]:
        following = bisect_right(starts, offset)
        yield following - 1
        offset = highlighter.find_next(term, starts[following])
