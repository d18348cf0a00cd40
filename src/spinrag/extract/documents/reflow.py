"""Joins the lines of a printed page back into paragraphs and headings."""

import re
from collections.abc import Iterator, Sequence
from statistics import median
from typing import NamedTuple

BREAK = "\ufffe"
"""This character stands for the hyphen at the end of a line."""
FULL_LINE = 0.7  # of the length of a page's long lines: a shorter one ends its paragraph
NARROWEST_COLUMN = 25  # characters
DISPLAY_SIZE = 1.4  # times that of the body; such type wraps after a few words
HEADING_LINES = 3

_COMPOUND = re.compile(r"\b(\w+)-(?=(\w+))")
_BROKEN_WORD = re.compile(rf"\b(\w+){BREAK}(?=(\w*))")
_ITEM = re.compile(r"[\u2022\u2013\u25a0-\u25ff\uf000-\uf0ff*$#-] |\(?\d{1,2}(?:\.\d+)*[.)] ")
_SENTENCE_END = re.compile(r"[.!?:\u3002][\"')\u2019\u201d]?$|\. ?\. ?\d+$")  # or that of a leader
_UNSPACED = re.compile(r"[\u3000-\u30ff\u3400-\u9fff\uff00-\uffef]{2}")  # Chinese and Japanese
_NUMBERING = re.compile(r"(?:chapter|appendix|part|section|hoofdstuk)?(?:\d*|[a-z]\d*|[ivx]+)")
_NOT_A_LETTER = re.compile(r"[\W_]+")


class PrintedLine(NamedTuple):
    """A line of a page, or a paragraph that was joined from several."""

    text: str
    size: float = 0.0
    """This is its font size in points."""
    level: int = 0
    """This is its level as a heading, or 0 if it is none."""


class Reflow:
    """Joins the lines of one document, knowing its font size and the words that it hyphenates."""

    def __init__(self, pages: Sequence[Sequence[PrintedLine]]) -> None:
        lines = [line for page in pages for line in page]
        sizes = [line.size for line in lines if len(line.text) >= NARROWEST_COLUMN]
        self._display_size = DISPLAY_SIZE * median(sizes or [float("inf")])
        self._compounds = {
            pair
            for line in lines
            if "-" in line.text
            for pair in _COMPOUND.findall(line.text.lower())
        }

    def paragraphs(
        self, lines: Sequence[PrintedLine], bookmarks: Sequence[PrintedLine]
    ) -> Iterator[PrintedLine]:
        """Yield the paragraphs of one page, with a heading for each of its bookmarks."""
        lengths = sorted(len(line.text) for line in lines) or [0]
        full = max(NARROWEST_COLUMN, FULL_LINE * lengths[len(lengths) * 4 // 5])
        run: list[PrintedLine] = []
        for line in _with_headings(lines, bookmarks):
            if run and not self._continues(run[-1], line, full):
                yield self._join_lines(run)
                run = []
            run.append(line)
        if run:
            yield self._join_lines(run)

    def _continues(self, above: PrintedLine, line: PrintedLine, full: float) -> bool:
        if above.level or line.level:
            return False
        if above.text.endswith(BREAK):
            return True
        if abs(above.size - line.size) > above.size / 8 or _ITEM.match(line.text):
            return False
        is_wrapped = len(above.text) >= full or above.size >= self._display_size
        return is_wrapped and (line.text[0].islower() or not _SENTENCE_END.search(above.text[-12:]))

    def _join_lines(self, run: Sequence[PrintedLine]) -> PrintedLine:
        text = _text_of(run)
        return run[0]._replace(
            text=_BROKEN_WORD.sub(self._join_word, text) if BREAK in text else text
        )

    def _join_word(self, word: re.Match[str]) -> str:
        """Join a broken word. Keep the hyphen in Anglo-Saxon, and in a compound seen elsewhere."""
        head, tail = word.groups()
        is_one_word = tail[:1].islower() or (head + tail).isupper()
        is_compound = (head.lower(), tail.lower()) in self._compounds
        return head if is_one_word and not is_compound else f"{head}-"


def _text_of(lines: Sequence[PrintedLine]) -> str:
    pieces = [lines[0].text]
    for line in lines[1:]:
        is_glued = pieces[-1].endswith(BREAK) or _UNSPACED.match(pieces[-1][-1] + line.text[0])
        pieces.append(line.text if is_glued else f" {line.text}")
    return "".join(pieces)


def _with_headings(
    lines: Sequence[PrintedLine], bookmarks: Sequence[PrintedLine]
) -> Iterator[PrintedLine]:
    """Make a heading of the lines that spell a bookmark, or else add the bookmark as a line."""
    keys = [_key(line.text) for line in lines] if bookmarks else []
    done = 0
    for bookmark in bookmarks:
        places = _find_title(_key(bookmark.text), keys, done)
        # A running head may spell it too, in smaller type.
        if place := max(places, key=lambda place: lines[place[0]].size, default=None):
            start, end = place
            yield from lines[done:start]
            yield bookmark._replace(text=_text_of(lines[start:end]))
            done = end
        else:
            yield bookmark
    yield from lines[done:]


def _find_title(title: str, keys: Sequence[str], first: int) -> Iterator[tuple[int, int]]:
    """Yield the runs of lines that say `title`, perhaps after a number, the shortest first."""
    for length in range(1, HEADING_LINES + 1):
        for start in range(first, len(keys) - length + 1):
            joined = "".join(keys[start : start + length])
            if title and joined.endswith(title):
                number = joined.removesuffix(title)
                if len(number) < len(keys[start]) and _NUMBERING.fullmatch(number):
                    yield start, start + length


def _key(text: str) -> str:
    return _NOT_A_LETTER.sub("", text.casefold())
