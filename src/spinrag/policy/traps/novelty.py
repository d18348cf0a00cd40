"""How much a page adds to what its site has said before.

A new digest proves nothing: filters reshuffle old text, and calendars renumber it.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from itertools import chain, compress, filterfalse, repeat

from spinrag.model.document import Link
from spinrag.model.job import Via
from spinrag.policy.traps.memory import Hashes
from spinrag.policy.traps.shape import echo_of

NEW_TEXT_WORDS = 8  # that lie in no run of three words seen before
NEW_PROSE_WORDS = 40  # in sentences not seen before: more than a template has
# Reading stops at the first stretch that proves a page new, which keeps the cost of a real site
# low. What was skipped may pass for new once more, and is remembered then.
STRETCH_CHARACTERS = 400
MAX_STRETCHES = 200
REMEMBERED = 150_000  # of each kind, in each of two generations: under 50 MB in all

# Chinese and Japanese have no spaces, so there each character is a word.
_TOKEN = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W_\u3040-\u30ff\u3400-\u9fff]+")


class Novelty(IntEnum):
    NOTHING = 0
    DETAIL = 1  # a number, a code or an image: a terse product, but also the next empty month
    WORD = 2  # a word, or a paragraph, that the site has not used
    TEXT = 3


@dataclass(frozen=True, slots=True)
class Page:
    url: str
    title: str = ""
    text: str = ""
    links: tuple[Link, ...] = ()
    is_static: bool = False
    """Whether it was served like a file, with both validators."""

    @property
    def images(self) -> Iterator[str]:
        return (link.url for link in self.links if link.via is Via.IMAGE)


def tokens_of(text: str) -> list[str]:
    return _TOKEN.findall(text.lower())


class Novelties:
    """One for each worker: its memory is shared by all hosts."""

    def __init__(self) -> None:
        self._lines = Hashes(REMEMBERED)
        self._phrases = Hashes(REMEMBERED)
        self._tokens = Hashes(REMEMBERED)

    def of(self, page: Page, site: str, template: str) -> Novelty:
        """Judge a page, and remember it. Details count as new once in each `template`."""
        salt, echo = hash(site), echo_of(page.url)
        anchors = {link.text for link in page.links}
        new_words, prose_words, novelty = 0, 0, Novelty.NOTHING
        if self._are_new((site, template), page.images):
            novelty = Novelty.DETAIL
        for stretch, _ in zip(self._new_stretches(page, salt), range(MAX_STRETCHES), strict=False):
            tokens = tokens_of(stretch)
            words = list(filter(str.isalpha, tokens))
            if self._are_new(site, list(filterfalse(echo.__contains__, words))):
                novelty = Novelty.WORD
            if stretch not in anchors:  # the names of links are cheap to make up
                new_words += sum(
                    word not in echo for word in self._outside_old_phrases(words, salt)
                )
                prose_words += (
                    self._new_prose(stretch, words, echo, salt) if "&" not in page.url else 0
                )
            if new_words >= NEW_TEXT_WORDS:
                return Novelty.TEXT
            if self._are_new((site, template), tokens):
                novelty = max(novelty, Novelty.DETAIL)
        return Novelty.WORD if prose_words >= NEW_PROSE_WORDS else novelty

    def _new_prose(self, stretch: str, words: list[str], echo: frozenset[str], salt: int) -> int:
        """Formulaic writing runs out of new phrases, but not out of new sentences."""
        if len(words) < NEW_TEXT_WORDS or "." not in stretch:
            return 0
        own = tuple(filterfalse(echo.__contains__, words))
        return len(own) if self._lines.add([hash((own, salt))]) else 0

    def _are_new(self, where: object, tokens: Iterator[str] | list[str]) -> bool:
        return bool(self._tokens.add(map(hash(where).__xor__, map(hash, tokens))))

    def _new_stretches(self, page: Page, salt: int) -> Iterator[str]:
        lines = [page.title, *page.text.split("\n")]
        by_hash = dict(zip(map(salt.__xor__, map(hash, lines)), lines, strict=True))
        new = self._lines.add(by_hash)
        for line in (line for key, line in by_hash.items() if key in new):
            while len(line) > STRETCH_CHARACTERS:
                end = line.rfind(" ", 1, STRETCH_CHARACTERS) % (STRETCH_CHARACTERS + 1)
                yield line[:end]
                line = line[end : STRETCH_CHARACTERS * MAX_STRETCHES]
            yield line

    def _outside_old_phrases(self, words: list[str], salt: int) -> Iterator[str]:
        padded = ["", *words, ""]  # so that a line of one or two words makes a phrase too
        phrases = list(map(hash, zip(padded, padded[1:], padded[2:], repeat(salt), strict=False)))
        new = self._phrases.add(phrases)
        is_new = list(chain([True], map(new.__contains__, phrases), [True]))
        return compress(words, map(all, zip(is_new, is_new[1:], is_new[2:], strict=False)))
