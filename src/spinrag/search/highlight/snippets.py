"""The passage of a page that shows why it matched."""

import re
from itertools import chain, islice
from typing import NamedTuple

from spinrag.model.document import Document
from spinrag.search.highlight.best_section import BestSection
from spinrag.search.highlight.highlighter import Highlighter, HighlightTerm, Span

SNIPPET_CHARACTERS = 220
LEAD_SHARE = 0.3  # of it, that may come before the first word of the query
PLACES = 5  # that are tried for one word
MAX_LINES = 200  # looked through for the start of a page's own text

_SENTENCE_START = re.compile(r"\n|[.!?] |[\u3002\uff01\uff1f]")
_LAST_SPACE = re.compile(r"\s(?=\S*$)")


class Snippet(NamedTuple):
    text: str
    highlights: tuple[Span, ...]


class Snippets:
    """Of one page."""

    def __init__(
        self,
        page: Document,
        finder: Highlighter,
        needles: list[HighlightTerm],
        boilerplate: frozenset[str],
    ) -> None:
        self._page = page
        self._finder = finder
        self._needles = needles
        self._boilerplate = boilerplate

    def of(self, section: BestSection, limit: int | None) -> Snippet:
        """At most `limit` characters, and where the query's words stand in them."""
        length = SNIPPET_CHARACTERS if limit is None else min(limit, SNIPPET_CHARACTERS)
        text = self._page.text
        places = self._places(section.start, section.end) or self._places(0, len(text))
        if starts := [_lead_in(text, place, length) for place in places]:
            best = max(sorted(starts), key=lambda start: self._worth(start, start + length))
            passage = self._passage(best, length)
        else:
            passage = _cut(self._page.description, length) or self._opening(length)
        finder = Highlighter(passage, self._page.language)
        spans = (span for n in self._needles for span in finder.spans(n, 0, len(passage)))
        return Snippet(passage, _merged(sorted(spans)))

    def _places(self, start: int, end: int) -> list[int]:
        """Some where the rarest words stand. The best passage hardly ever lacks those."""
        found = (
            islice(filter(self._is_in_own_line, self._finder.spans(needle, start, end)), PLACES)
            for needle in self._needles
        )
        return [place for place, _ in islice(chain.from_iterable(found), 2 * PLACES)]

    def _worth(self, start: int, end: int) -> float:
        return sum(n.weight for n in self._needles if self._finder.has(n, start, end))

    def _is_in_own_line(self, span: Span) -> bool:
        text = self._page.text
        start, end = text.rfind("\n", 0, span[0]) + 1, text.find("\n", span[0])
        return self._is_own(text[start:] if end < 0 else text[start:end])

    def _is_own(self, line: str) -> bool:
        """The hit shows the title already."""
        return line not in self._boilerplate and line not in self._page.title

    def _passage(self, start: int, length: int) -> str:
        text = self._page.text
        first, *rest = text[start : start + 4 * length].split("\n")
        is_whole = start == 0 or _SENTENCE_START.search(text, max(0, start - 2), start)
        lines = [first, *(line for line in rest if line not in self._boilerplate)]
        return _cut(("" if is_whole else "\u2026") + " ".join(lines), length)

    def _opening(self, length: int) -> str:
        lines = self._page.text.split("\n", MAX_LINES)[:MAX_LINES]
        return _cut(" ".join(list(filter(self._is_own, lines)) or lines), length)


def _lead_in(text: str, place: int, length: int) -> int:
    """The start of its sentence if that is near, else of a word some way before it."""
    earliest = max(0, place - int(length * LEAD_SHARE))
    starts = [match.end() for match in _SENTENCE_START.finditer(text, earliest, place)]
    if starts or earliest == 0:
        return max(starts, default=0)
    return text.find(" ", earliest, place) + 1 or earliest


def _cut(text: str, length: int) -> str:
    text = text[: length + 1].replace("\t", " ")
    if len(text) <= length:
        return text
    space = _LAST_SPACE.search(text, length // 2, length)
    return text[: space.start() if space else length - 1] + "\u2026" if length else ""


def _merged(spans: list[Span]) -> tuple[Span, ...]:
    merged: list[Span] = []
    for start, end in spans:
        if merged and start <= merged[-1][1]:
            start, before = merged.pop()
            end = max(end, before)
        merged.append((start, end))
    return tuple(merged)
