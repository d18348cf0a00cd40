"""Finding the words of a query in the text of a hit.

Analysing a long page again would take longer than the search did. So its text is folded a
character for a character, searched for the starts of words, and only those words are analysed.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

from spinrag.search.analysis.analyzers import UNSPACED, WORDS, beyond_ascii, normalised, stemmer

Span = tuple[int, int]

LONG_CHARACTERS = 50_000
MAX_REPLACEMENTS = 12  # each reads the whole text; for more, one slower pass is quicker
MAX_TRIES = 200  # for one needle in one stretch of text

_TO_FOLDED = bytes(
    b if b > 127 else ord(chr(b).lower()) if chr(b).isalnum() else 32 for b in range(256)
)
_DUTCH_VOWEL = re.compile(r"([aeou])\1(?=[^aeiou]$)")
_DUTCH_CONSONANTS = {"f": "v", "s": "z"}
_JOINT = re.compile(rf" (?={UNSPACED.pattern})|(?<={UNSPACED.pattern[:-1]}) ")


class HighlightTerm(NamedTuple):
    words: tuple[str, ...]
    """One word in any of its forms, or several as they are."""
    weight: float
    is_prefix: bool = False


class Highlighter:
    def __init__(self, text: str, language: str, needles: Sequence[HighlightTerm] = ()) -> None:
        """`needles` are all that will be looked for, if that is known."""
        self.text = text
        are_plain = needles and all(word.isascii() for needle in needles for word in needle.words)
        fold = _roughly_folded if are_plain and len(text) > LONG_CHARACTERS else folded
        self._folded = f" {fold(text)} "  # so a word at `n` has its space at `n`
        self._language = language

    def has(self, needle: HighlightTerm, start: int, end: int) -> bool:
        """Roughly, and at once: any word that starts like it will do."""
        for key in _keys(needle, self._language):
            if self._folded.find(key, start, end + 1) >= 0:
                return True
        return False

    def count(self, needle: HighlightTerm, start: int, end: int) -> int:
        """As roughly."""
        total = 0
        for key in _keys(needle, self._language):
            total += self._folded.count(key, start, end + 1)
        return total

    def next(self, needle: HighlightTerm, start: int) -> int | None:
        """Where it may stand next."""
        keys = _keys(needle, self._language)
        places = (self._folded.find(k, start + (k[0] != " ")) - (k[0] != " ") for k in keys)
        return min((place for place in places if place >= 0), default=None)

    def spans(self, needle: HighlightTerm, start: int, end: int) -> Iterator[Span]:
        for key in _keys(needle, self._language):
            body, place = key.lstrip(), start
            for _ in range(MAX_TRIES):
                if (place := self._folded.find(body, place + 1, end + 1)) < 0:
                    break
                if span := self._span(needle, place - 1, place - 1 + len(body), body != key):
                    yield span

    def _span(self, needle: HighlightTerm, start: int, end: int, is_spaced: bool) -> Span | None:
        if not is_spaced:
            return start, end
        if not self._is_edge(start):
            return None
        word_end = min(self._folded.find(" ", end + 1) - 1, end + 40)
        hump_end = next((place for place in range(end, word_end) if self._is_edge(place)), word_end)
        if needle.is_prefix or len(needle.words) > 1:
            return start, word_end
        stem = _stem(needle.words[0], self._language)
        for stop in (word_end, hump_end):
            word = self.text[start:stop]
            if _stem(word, self._language) == stem or folded(word) == folded(needle.words[0]):
                return start, stop
        return None

    def _is_edge(self, place: int) -> bool:
        """Whether a word, or a hump of one, may start here."""
        before, here = self._folded[place], self.text[place]
        return before == " " or here.isupper() or bool(UNSPACED.search(before + here))


def folded(text: str) -> str:
    """As long as `text`: in lower case, without accents, and with spaces for its punctuation."""
    data = text.encode()
    rare = beyond_ascii(data) if len(data) > len(text) else ()
    changes = {one: plain for one in rare if (plain := _plain(one)) != one}
    if len(changes) > MAX_REPLACEMENTS:
        data = text.translate(str.maketrans(changes)).encode()
    else:
        for character, plain in changes.items():
            data = data.replace(character.encode(), plain.encode())
    return data.translate(_TO_FOLDED).decode()


def _roughly_folded(text: str) -> str:
    """Three times as fast, as all that is not in Latin-1 becomes a space."""
    return text.encode("latin-1", "replace").translate(_latin_table()).decode("latin-1")


@cache
def _latin_table() -> bytes:
    return bytes(ord(folded(chr(code)).encode("latin-1", "replace")) for code in range(256))


@lru_cache(maxsize=20_000)
def _plain(character: str) -> str:
    terms = WORDS.analyze(normalised(character))
    if not terms:
        return " "
    return terms[0] if len(terms[0]) == 1 else character.lower()[0]


@lru_cache(maxsize=4096)
def _stem(word: str, language: str) -> list[str]:
    return stemmer(language).analyze(normalised(word))


@lru_cache(maxsize=1024)
def _keys(needle: HighlightTerm, language: str) -> tuple[str, ...]:
    """What its forms start with in folded text."""
    typed = _JOINT.sub("", folded(" ".join(needle.words)))
    if UNSPACED.match(typed):
        return (typed,)
    stem = "".join(_stem(needle.words[0], language))
    if needle.is_prefix or len(needle.words) > 1 or not stem:
        return (f" {typed}",)
    root = stem[:-1] if len(stem) > 3 and stem[-1] in "eiy" else stem  # hope, hoping
    keys = {root, _other_spelling(root, language)}
    return tuple(f" {key}" for key in sorted(keys if typed.startswith(root) else {*keys, typed}))


def _other_spelling(root: str, language: str) -> str:
    if language == "nl":  # boom and bomen, kaas and kazen
        return _DUTCH_VOWEL.sub(r"\1", root)[:-1] + _DUTCH_CONSONANTS.get(root[-1], root[-1])
    return root.replace("ss", "\u00df") if language == "de" else root
