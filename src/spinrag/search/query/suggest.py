"""Corrects the spelling of a query, and completes a query that is being typed."""

import re
import string
from collections.abc import Iterator
from difflib import get_close_matches
from itertools import islice

from spinrag.search.analysis.analyzers import UNSPACED, words_of
from spinrag.search.analysis.stopwords import is_stop_word
from spinrag.search.index.searcher import IndexSearcher
from spinrag.search.query.builder import QueryBuilder
from spinrag.search.query.cost import parse_within_limit
from spinrag.search.query.parser import MAX_TERMS, clean_query
from spinrag.search.query.term_queries import LAST_RESORT, PAGE, TermQueryFactory
from spinrag.store.db.database import Database

MAX_CORRECTIONS = 4
MIN_SIMILARITY = 0.8  # a word that is two edits away must be this similar
MAX_COMPARED = 5000  # an unknown word is compared with so many words that start like it
MIN_TYPED = 2

# This matches whole words of four letters or more. Shorter ones are all near each other.
_WORD = re.compile(
    r"(?:(?<![^\s\"+(])|(?<=title:))[^\W\d_]{4,30}(?![^\s\",.?!)])(?!\.\S)", re.IGNORECASE
)
_UNFINISHED = re.compile(r"(?P<before>.*?(?:^|[\s\"])[+-]?)(?P<start>\w[\w.]*)", re.DOTALL)


def correct_spelling(searcher: IndexSearcher, query: str) -> str | None:
    """Replace the words that are on no page with similar ones. Return None if none changes."""
    query = clean_query(query)
    words = islice(dict.fromkeys(_WORD.findall(query)), MAX_TERMS)
    unknown = (word for word in words if not (UNSPACED.search(word) or _is_known(searcher, word)))
    fixes = {
        word: _nearest_word(searcher, "".join(words_of(word)))
        for word in islice(unknown, MAX_CORRECTIONS)
    }
    corrected = _WORD.sub(lambda word: fixes.get(word[0]) or word[0], query)
    return corrected if corrected != query else None


def _is_known(searcher: IndexSearcher, word: str) -> bool:
    as_typed = "".join(words_of(word))
    if not as_typed or searcher.count_phrase(as_typed):
        return True
    if any(is_stop_word(word, language) for language in searcher.languages):
        return True  # though a small site may lack "what", nobody means "chat"
    return any(
        searcher.count(TermQueryFactory(searcher, f).token(word.lower()))
        for f in (PAGE, LAST_RESORT)
    )


def _nearest_word(searcher: IndexSearcher, word: str) -> str | None:
    pages = {edit: searcher.count_phrase(edit) for edit in _single_edits(word)}
    best = max(pages, key=pages.__getitem__)
    if pages[best]:
        return best
    frequent = searcher.terms("words", word[:2], limit=MAX_COMPARED)
    known = (text for text, _ in frequent if abs(len(text) - len(word)) < 3)
    return next(iter(get_close_matches(word, known, 1, MIN_SIMILARITY)), None)


def _single_edits(word: str) -> Iterator[str]:
    """Yield every string that is one deletion, insertion, substitution or transposition away."""
    letters = string.ascii_lowercase if word.isascii() else _alphabet_of(word)
    for index in range(len(word) + 1):
        head, tail = word[:index], word[index:]
        yield head + tail[1:2] + tail[:1] + tail[2:]
        yield head + tail[1:]
        for letter in letters:
            yield head + letter + tail
            yield head + letter + tail[1:]


def _alphabet_of(word: str) -> str:
    """Guess a word's alphabet from the lower-case letters near its own in Unicode."""
    middle = sorted(map(ord, word))[len(word) // 2]
    return "".join(filter(str.islower, map(chr, range(middle - 32, middle + 33))))


def complete_query(db: Database, searcher: IndexSearcher, typed: str, limit: int) -> list[str]:
    """Complete the last word of `typed` with words from the pages that match the rest."""
    match = _UNFINISHED.fullmatch(clean_query(typed).lstrip())
    if not match or len(match["start"]) < MIN_TYPED:
        return []
    before, start = match["before"], match["start"].lower()
    field, start = ("words", "".join(words_of(start))) if start.isalnum() else ("names", start)
    within = QueryBuilder(db, searcher, parse_within_limit(before)).require_all()
    typed_words = set(words_of(before))
    found = searcher.terms(field, start, within, limit + len(typed_words)) if start else []
    return [before + word for word, _ in found if word not in typed_words][:limit]
