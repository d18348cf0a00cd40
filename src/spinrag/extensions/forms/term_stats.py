"""Term statistics of the known pages, which estimate those of the pages behind a form."""

import re
import sys
from array import array
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from spinrag.extensions.forms.state import Journal

MAX_PAGES = 12_000  # This counts the pages of all hosts together.
CHUNK_PAGES = 20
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


class SiteTermStats:
    """The term statistics of each host with a form. They are rebuilt as old pages are dropped."""

    def __init__(self, saved: Mapping[str, str]) -> None:
        self._journal = Journal("words", saved, CHUNK_PAGES, MAX_PAGES // CHUNK_PAGES)
        self._of: defaultdict[str, TermStats] = defaultdict(TermStats)
        self._dropped = 0
        self.checkpoint = self._journal.checkpoint
        self._rebuild()

    def of(self, host: str) -> TermStats:
        return self._of[host]

    def add(self, host: str, text: str, is_record: bool) -> None:
        if (is_record or len(self._of[host].pages) < OTHER_PAGES) and (words := words_in(text)):
            words = words[:: len(words) // PAGE_WORDS + 1]
            self._of[host].add(words)
            self._dropped += len(self._journal.append((host, " ".join(words))))
            if self._dropped > MAX_PAGES // 4:
                self._rebuild()

    def prime(self, host: str, text: str) -> None:
        """Add the text of a result list, if too few of the host's records have been read yet."""
        if len(self._of[host].pages) < FIRST_PAGES:
            self.add(host, text, is_record=False)

    def _rebuild(self) -> None:
        self._of.clear()
        self._dropped = 0
        for host, words in self._journal:
            self._of[host].add(words.split())
