"""What is known of a link before its URL is fetched."""

from collections import Counter
from collections.abc import Iterable
from itertools import accumulate
from typing import NamedTuple, Self

from spinrag.model.document import Link
from spinrag.model.text import one_line

ANCHOR_CHARACTERS = 100
NEAR_CHARACTERS = 120  # This much context is taken on either side of a link.
BARE_CHARACTERS = 12  # A line with no more than this beside its link says nothing about it.
SEARCHED_CHARACTERS = 3_000_000  # This limits the search for all the links of a page together.
MAX_LINES = 20_000
MAX_TRIES = 20  # This limits the search for one link's text.


class LinkFeatures(NamedTuple):
    """The features of a link. They are stored as one line in the column `urls.features`."""

    tunnel: int = 0
    """This counts the off-topic pages in a row on the way to the link."""
    page: int = 0
    """This is the id of the page with the link, or 0."""
    relevance: float = 0.0
    """This is the relevance of that page."""
    is_in_text: bool = False
    """This is False for a link in a menu."""
    is_example: bool = False
    language: str = ""
    anchor: str = ""
    near: str = ""

    def __str__(self) -> str:
        flags = f"{self.is_in_text:d}\t{self.is_example:d}"
        words = f"{self.language}\t{self.anchor}\t{self.near}"
        return f"{self.tunnel}\t{self.page}\t{self.relevance:.2f}\t{flags}\t{words}"

    @classmethod
    def parse(cls, line: str) -> Self:
        tunnel, page, relevance, in_text, example, language, anchor, near = line.split("\t", 7)
        source = (int(tunnel), int(page), float(relevance), in_text == "1", example == "1")
        return cls(*source, language, anchor, near)


class AnchorContext:
    """Finds the links of a page in its text, which avoids parsing the page again."""

    def __init__(self, text: str, links: Iterable[Link]) -> None:
        self._text = text
        self._anchors = Counter(link.text for link in links)
        self._after: dict[str, int] = {}  # where the last link with each text ended
        lines = text[:SEARCHED_CHARACTERS].split("\n", MAX_LINES)
        starts = accumulate(map(len, lines), lambda start, size: start + size + 1, initial=0)
        self._lines = dict(zip(lines, starts, strict=False))
        self._last = 0
        self._room = SEARCHED_CHARACTERS

    def is_shared(self, anchor: str) -> bool:
        """Return whether several links have this text. Call `near` for each of those, in order."""
        return self._anchors[anchor] > 1

    def near(self, anchor: str) -> str | None:
        """Return the words around the next link with this text, or None if the page lacks it."""
        if not anchor or (start := self._find(anchor)) < 0:
            return None
        end = self._last = self._after[anchor] = start + len(anchor)
        text = self._text
        *above, before = text[max(0, start - NEAR_CHARACTERS) : start].split("\n")
        after, *below = text[end : end + NEAR_CHARACTERS].split("\n")
        near = f"{before} {after}"
        if len(near) <= BARE_CHARACTERS:  # "Read more" follows its subject; a name precedes it.
            lines = reversed(above) if self.is_shared(anchor) else below
            line = next(filter(None, lines), "")
            near += "" if line in self._anchors else f" {line}"
        return one_line(near)

    def _find(self, anchor: str) -> int:
        if self.is_shared(anchor):
            return self._search(anchor, self._after.get(anchor, 0), len(self._text))
        if (start := self._lines.get(anchor)) is not None:  # Prefer a line of its own.
            return start
        found = self._search(anchor, self._last, len(self._text))
        return found if found >= 0 else self._search(anchor, 0, self._last)

    def _search(self, anchor: str, start: int, stop: int) -> int:
        text = self._text
        for _ in range(MAX_TRIES):
            reach = min(stop, start + max(self._room, 10 * NEAR_CHARACTERS))
            found = text.find(anchor, start, reach)
            self._room -= (found if found >= 0 else reach) - start
            if found < 0:
                break
            start = found + len(anchor)
            beside = (text[found - 1 : found], text[start : start + 1])
            if not any(letter.isascii() and letter.isalnum() for letter in beside):
                return found
        return -1
