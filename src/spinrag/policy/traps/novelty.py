"""How much a page adds to what its site has said before.

A new digest proves nothing: filters reshuffle old text, and calendars renumber it.
"""

import re
from collections.abc import Iterable, Iterator
from enum import IntEnum
from itertools import chain, compress, filterfalse, islice, repeat

from spinrag.model.document import Link
from spinrag.model.job import Via
from spinrag.model.records import record
from spinrag.policy.traps.url_pattern import NUMBER, echo_of, repeats_itself
from spinrag.system.bounded import GenerationalSet

NEW_TEXT_WORDS = 8  # that lie in no run of three words seen before
NEW_PROSE_WORDS = 40  # in sentences not seen before: more than a template has
# Reading stops at the first stretch that proves a page new, which keeps the cost of a real site
# low. What was skipped may pass for new once more, and is remembered then.
STRETCH_CHARACTERS = 400
MAX_STRETCHES = 200
STATIC_LINES = 16  # of a file, remembered at a time
REMEMBERED = 75_000  # of each kind, in each of two generations: under 30 MB in all

# Chinese and Japanese have no spaces, so there each character is a word.
_TOKEN = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W_\u3040-\u30ff\u3400-\u9fff]+")
_LIST = re.compile(r"[&,|+]|%2C|%7C", re.IGNORECASE)  # filters combine their numbers
_STRETCH = re.compile(rf".{{1,{STRETCH_CHARACTERS}}}\b|.{{1,{STRETCH_CHARACTERS}}}")
DATE_WORDS = frozenset(  # they count as little as the digits of a date
    """
    january february march april may june july august september october november december
    monday tuesday wednesday thursday friday saturday sunday
    januari februari maart mei juni juli augustus oktober
    maandag dinsdag woensdag donderdag vrijdag zaterdag zondag
    jan feb mar apr jun jul aug sep oct nov dec mon tue wed thu fri sat sun
    """.split()
)


class Novelty(IntEnum):
    NOTHING = 0
    DETAIL = 1  # a number, a code or an image: a terse product, but also the next empty month
    WORD = 2  # a word, or a paragraph, that the site has not used
    TEXT = 3


@record
class PageSample:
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


class NoveltyDetector:
    """One for each worker: its memory is shared by all hosts."""

    def __init__(self) -> None:
        self._lines = GenerationalSet(REMEMBERED)
        self._phrases = GenerationalSet(REMEMBERED)
        self._tokens = GenerationalSet(REMEMBERED)

    def is_copy(self, page: PageSample, site: str) -> bool:
        return not self._lines.add([hash((page.title, page.text, site))])

    def of(self, page: PageSample, site: str, template: str) -> Novelty:
        """Judge a page, and remember it. Details count as new once in each `template`."""
        salt, here = hash(site), (site, template)
        has_detail = self.are_new(here, page.images)
        if self.is_copy(page, site):
            return Novelty.DETAIL if has_detail else Novelty.NOTHING
        # Its number may have come up before, as a link on its neighbours.
        if not (_LIST.search(page.url) or repeats_itself(page.url)):
            has_detail |= self.are_new(here, [" ".join(NUMBER.findall(page.url))])

        echo, anchors = echo_of(page.url) | DATE_WORDS, {link.text for link in page.links}
        new_words, new_prose, has_word = 0, 0, False
        for stretch in islice(self._new_stretches(page, salt), MAX_STRETCHES):
            tokens = tokens_of(stretch)
            words = list(filter(str.isalpha, tokens))
            own = tuple(filterfalse(echo.__contains__, words))
            has_word |= self.are_new(site, own)
            if stretch not in anchors:  # the names of links are cheap to make up
                new_words += sum(w not in echo for w in self._outside_old_phrases(words, salt))
                if new_words >= NEW_TEXT_WORDS:
                    return Novelty.TEXT
                # Formulaic writing runs out of new phrases, but not out of new sentences.
                if len(own) >= NEW_TEXT_WORDS and "." in stretch and "&" not in page.url:
                    new_prose += len(own) * self.are_new(site, [" ".join(own)])
            has_detail |= self.are_new(here, tokens)
        if has_word or new_prose >= NEW_PROSE_WORDS:
            return Novelty.WORD
        return Novelty.DETAIL if has_detail else Novelty.NOTHING

    def are_new(self, where: object, tokens: Iterable[str]) -> bool:
        return bool(self._tokens.add(map(hash(where).__xor__, map(hash, tokens))))

    def _new_stretches(self, page: PageSample, salt: int) -> Iterator[str]:
        """A generated page has all its lines remembered, as variants of it are likely to come."""
        text = page.text[: STRETCH_CHARACTERS * MAX_STRETCHES]
        lines = [page.title, *text.split("\n")]
        step = STATIC_LINES if page.is_static else len(lines)
        for start in range(0, len(lines), step):
            by_hash = {hash(line) ^ salt: line for line in lines[start : start + step]}
            new = self._lines.add(by_hash)
            for line in (line for key, line in by_hash.items() if key in new):
                yield from _STRETCH.findall(line) if len(line) > STRETCH_CHARACTERS else (line,)

    def _outside_old_phrases(self, words: list[str], salt: int) -> Iterator[str]:
        padded = ["", *words, ""]  # so that a line of one or two words makes a phrase too
        phrases = list(map(hash, zip(padded, padded[1:], padded[2:], repeat(salt), strict=False)))
        new = self._phrases.add(phrases)
        is_new = list(chain([True], map(new.__contains__, phrases), [True]))
        return compress(words, map(all, zip(is_new, is_new[1:], is_new[2:], strict=False)))
