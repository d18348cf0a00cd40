"""Term statistics of the known pages, which estimate those of the pages behind a form."""

import re
import sys
from array import array
from collections import Counter
from collections.abc import Sequence

from spinrag.extensions.forms.state import Journal

MAX_EXCESS = 1.25  # The statistics may cover this many times the pages that are kept.
OTHER_PAGES = 300  # Once a host has this many pages, only records are added.
FIRST_PAGES = 10
PAGE_WORDS = 100
READ_CHARACTERS = 20_000
STEM_LETTERS = 3

_UNSPACED = r"\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]{{2}}|(?<!\w)[^\W_{_UNSPACED}]{{2,30}}(?![^\W{_UNSPACED}])")


def words_in(text: str) -> list[str]:
    """Return the distinct words of a text, in order."""
    return [*dict.fromkeys(_WORD.findall(text[:READ_CHARACTERS].lower()))]


class TermStats:
    """An inverted index of the known pages of one host."""

    def __init__(self) -> None:
        self.pages: list[tuple[str, ...]] = []
        self.words: list[str] = []
        self.stems = Counter[str]()
        self._pages_with: dict[str, array[int]] = {}

    def add(self, words: Sequence[str]) -> None:
        page = tuple(map(sys.intern, words))
        for word in page:
            if word not in self._pages_with:
                self._pages_with[word] = array("I")
                self.words.append(word)
            self._pages_with[word].append(len(self.pages))
        self.stems.update({word[:STEM_LETTERS] for word in page})
        self.pages.append(page)

    def matches(self, words: Sequence[str]) -> int:
        """Return the number of pages that have all these words."""
        rarest, *others = sorted((self._pages_with[word] for word in words), key=len)
        return len(set(rarest).intersection(*others) if others else rarest)


class SiteTermStats(Journal):
    """The words of each known page of a host. The statistics are rebuilt as pages are dropped."""

    chunk_size = 20

    def _on_load(self) -> None:
        self.terms = TermStats()
        for words in self:
            self.terms.add(words.split())

    def _on_drop(self, entries: list[str]) -> None:
        if len(self.terms.pages) > MAX_EXCESS * self.size:
            self._on_load()

    def add(self, text: str, is_record: bool) -> None:
        if (is_record or len(self.terms.pages) < OTHER_PAGES) and (words := words_in(text)):
            words = words[:: len(words) // PAGE_WORDS + 1]
            self.terms.add(words)
            self._append(" ".join(words))

    def prime(self, text: str) -> None:
        """Add the text of a result list, if too few of the host's records have been read yet."""
        if len(self.terms.pages) < FIRST_PAGES:
            self.add(text, is_record=False)
