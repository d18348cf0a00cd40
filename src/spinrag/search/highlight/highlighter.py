"""Finds the terms of a query in the text of a hit.

Analysing a long page again would take longer than the search did. So its text is folded without
changing its length and searched for the starts of words, and only those words are analysed.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from itertools import islice, pairwise
from typing import NamedTuple

from spinrag.search.analysis.analyzers import (
    UNSPACED,
    WORDS,
    non_ascii_in,
    normalise,
    stemmer,
    unfolded_words,
    words_of,
)
from spinrag.search.query.parser import Clause, Occur
from spinrag.search.query.term_queries import SHORT_RUN, split_tokens
from spinrag.search.searcher import Searcher
from spinrag.system.bounded import cached_up_to

Span = tuple[int, int]

LONG_CHARACTERS = 50_000
CACHED_CHARACTERS = 10_000_000  # long pages match many queries, so their folded texts are kept
MAX_REPLACEMENTS = 12  # each reads the whole text; for more, one slower pass is quicker
MAX_TRIES = 200  # so many occurrences of one term are checked in one range of text

_TO_FOLDED = bytes(
    b if b > 127 else ord(chr(b).lower()) if chr(b).isalnum() else 32 for b in range(256)
)
_DUTCH_VOWEL = re.compile(r"([aeou])\1(?=[^aeiou]$)")
_DUTCH_CONSONANTS = {"f": "v", "s": "z"}
_UNSPACED_GAP = re.compile(rf" (?={UNSPACED.pattern})|(?<={UNSPACED.pattern[:-1]}) ")

MAX_TERMS = 16


class HighlightTerm(NamedTuple):
    """A word or a phrase to highlight, with a weight that is higher if it is rare."""

    words: tuple[str, ...]
    """A single word matches in any inflection, and several words match only as they are."""
    weight: float
    is_prefix: bool = False


class Highlighter:
    """Finds the occurrences of query terms in one text."""

    def __init__(self, text: str, language: str, terms: Sequence[HighlightTerm] = ()) -> None:
        """Pass all `terms` that will be looked for, if known: that speeds up a long text."""
        self.text = text
        are_ascii = terms and all(word.isascii() for term in terms for word in term.words)
        is_long = are_ascii and len(text) > LONG_CHARACTERS
        self._folded = _fold_long_text(text) if is_long else f" {fold_text(text)} "
        """It starts with a space, so a word at `n` in the text has its space at `n` here."""
        self._language = language

    def has(self, term: HighlightTerm, start: int, end: int) -> bool:
        """Return whether a word in the range starts like the term. This is fast but inexact."""
        for prefix in _prefixes(term, self._language):
            if self._folded.find(prefix, start, end + 1) >= 0:
                return True
        return False

    def count(self, term: HighlightTerm, start: int, end: int) -> int:
        """Count the words in the range that start like the term."""
        total = 0
        for prefix in _prefixes(term, self._language):
            total += self._folded.count(prefix, start, end + 1)
        return total

    def find_next(self, term: HighlightTerm, start: int) -> int | None:
        """Return the offset of the next word that starts like the term, if there is one."""
        nearest = None
        for prefix in _prefixes(term, self._language):
            shift = prefix[0] != " "  # a prefix of unspaced characters has no space before it
            end = None if nearest is None else nearest + len(prefix)
            if (offset := self._folded.find(prefix, start + shift, end)) >= 0:
                nearest = offset - shift
        return nearest

    def spans(self, term: HighlightTerm, start: int, end: int) -> Iterator[Span]:
        """Yield the start and the end of each true occurrence of the term in the range."""
        for prefix in _prefixes(term, self._language):
            body, offset = prefix.lstrip(), start
            for _ in range(MAX_TRIES):
                if (offset := self._folded.find(body, offset + 1, end + 1)) < 0:
                    break
                if span := self._verify(term, offset - 1, offset - 1 + len(body), body != prefix):
                    yield span

    def _verify(self, term: HighlightTerm, start: int, end: int, is_spaced: bool) -> Span | None:
        """Extend a prefix to the end of its word. Return None if that is no form of the term."""
        if not is_spaced:
            return start, end
        if not self._is_boundary(start):
            return None
        word_end = min(self._folded.find(" ", end + 1) - 1, end + 40)
        part_end = next(filter(self._is_boundary, range(end, word_end)), word_end)
        if term.is_prefix or len(term.words) > 1:
            return start, word_end
        stem = _stem(term.words[0], self._language)
        for stop in (word_end, part_end):
            word = self.text[start:stop]
            if _stem(word, self._language) == stem or fold_text(word) == fold_text(term.words[0]):
                return start, stop
        return None

    def _is_boundary(self, offset: int) -> bool:
        """Return whether a word, or a camel-case part of one, may start here."""
        before, here = self._folded[offset], self.text[offset]
        return before == " " or here.isupper() or bool(UNSPACED.search(before + here))


def fold_text(text: str) -> str:
    """Lower the case, drop accents and turn punctuation into spaces, keeping the same length."""
    data = text.encode()
    non_ascii = non_ascii_in(data) if len(data) > len(text) else ()
    changes = {old: new for old in non_ascii if (new := _fold_character(old)) != old}
    if len(changes) > MAX_REPLACEMENTS:
        data = text.translate(str.maketrans(changes)).encode()
    else:
        for character, plain in changes.items():
            data = data.replace(character.encode(), plain.encode())
    return data.translate(_TO_FOLDED).decode()


def _fold_latin1(text: str) -> str:
    """Fold three times as fast, by turning all that is not in Latin-1 into a space."""
    return f" {text} ".encode("latin-1", "replace").translate(_latin_table()).decode("latin-1")


_fold_long_text = cached_up_to(CACHED_CHARACTERS, len, _fold_latin1)


@cache
def _latin_table() -> bytes:
    return bytes(ord(fold_text(chr(code)).encode("latin-1", "replace")) for code in range(256))


@lru_cache(maxsize=20_000)
def _fold_character(character: str) -> str:
    terms = WORDS.analyze(normalise(character))
    if not terms:
        return " "
    return terms[0] if len(terms[0]) == 1 else character.lower()[0]


@lru_cache(maxsize=4096)
def _stem(word: str, language: str) -> list[str]:
    return stemmer(language).analyze(normalise(word))


@lru_cache(maxsize=1024)
def _prefixes(term: HighlightTerm, language: str) -> tuple[str, ...]:
    """Return the prefixes with which the forms of a term start in folded text."""
    typed = _UNSPACED_GAP.sub("", fold_text(" ".join(term.words)))
    if UNSPACED.match(typed):
        return (typed,)
    stem = "".join(_stem(term.words[0], language))
    if term.is_prefix or len(term.words) > 1 or not stem:
        return (f" {typed}",)
    root = stem[:-1] if len(stem) > 3 and stem[-1] in "eiy" else stem  # hope, hoping
    prefixes = {root, _other_spelling(root, language)}
    if not typed.startswith(root):
        prefixes.add(typed)
    return tuple(f" {prefix}" for prefix in sorted(prefixes))


def _other_spelling(root: str, language: str) -> str:
    if language == "nl":  # boom and bomen, kaas and kazen
        return _DUTCH_VOWEL.sub(r"\1", root)[:-1] + _DUTCH_CONSONANTS.get(root[-1], root[-1])
    return root.replace("ss", "\u00df") if language == "de" else root


def highlight_terms(
    searcher: Searcher, clauses: list[Clause], content_words: list[str]
) -> list[HighlightTerm]:
    """Return the terms by falling weight. Rare words weigh more, and a phrase sums its words."""

    def weigh(words: list[str], is_prefix: bool = False) -> HighlightTerm:
        pages = (searcher.doc_freq("words", word) for word in words_of(" ".join(words)))
        return HighlightTerm(tuple(words), sum(map(searcher.idf, pages)), is_prefix)

    found, tokens = [], [*content_words]
    for occur, terms in clauses:
        for query_term in terms:
            if occur is Occur.MUST_NOT or query_term.operator not in ("", "title"):
                continue
            if query_term.is_phrase or query_term.is_prefix:
                found.append(weigh(unfolded_words(query_term.text), query_term.is_prefix))
            elif occur is Occur.MUST:
                tokens += split_tokens(query_term.text)
    found += islice((weigh(words) for token in tokens for words in _forms(token)), MAX_TERMS)
    found += (
        HighlightTerm((form,), original.weight / 2)
        for original in tuple(found)
        if len(original.words) == 1
        for form in searcher.dutch_forms(original.words[0])
    )
    distinct = (term for term in dict.fromkeys(found) if term.words)
    return sorted(distinct, key=lambda term: -term.weight)[:MAX_TERMS]


def _forms(token: str) -> Iterator[list[str]]:
    """Yield the words of a token as one phrase, and then its pairs of characters or its parts."""
    yield (words := unfolded_words(token))
    if UNSPACED.match(token):
        yield from map(list, pairwise(words if len(words) >= SHORT_RUN else ()))
    elif len(words) > 1:
        yield from ([word] for word in words if len(word) > 2)
