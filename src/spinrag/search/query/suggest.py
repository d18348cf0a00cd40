"""The words that a person may have meant, or may be about to type."""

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
from spinrag.search.query.parser import MAX_ITEMS, cleaned
from spinrag.search.query.term_queries import PAGE, REPEATED, Terms
from spinrag.store.db.database import Database

MAX_CORRECTIONS = 4
LIKENESS = 0.8  # of a word that is two slips away
MAX_COMPARED = 5000  # words that start like an unknown one, of which the nearest is sought
MIN_TYPED = 2

# A word on its own, and of four letters or more: shorter ones are all near each other.
_WORD = re.compile(
    r"(?:(?<![^\s\"+(])|(?<=title:))[^\W\d_]{4,30}(?![^\s\",.?!)])(?!\.\S)", re.IGNORECASE
)
_UNFINISHED = re.compile(r"(?P<before>.*?(?:^|[\s\"])[+-]?)(?P<start>\w[\w.]*)", re.DOTALL)


def correction_of(reader: IndexSearcher, query: str) -> str | None:
    """`query` with words that are on no page replaced by near ones that are."""
    query = cleaned(query)
    words = islice(dict.fromkeys(_WORD.findall(query)), MAX_ITEMS)
    unknown = (word for word in words if not (UNSPACED.search(word) or _is_known(reader, word)))
    meant = {
        word: _nearest(reader, "".join(words_of(word))) for word in islice(unknown, MAX_CORRECTIONS)
    }
    corrected = _WORD.sub(lambda word: meant.get(word[0]) or word[0], query)
    return corrected if corrected != query else None


def _is_known(reader: IndexSearcher, word: str) -> bool:
    as_typed = "".join(words_of(word))
    if not as_typed or reader.pages_with(as_typed):
        return True
    if any(is_stop_word(word, language) for language in reader.languages):
        return True  # though a small site may lack "what", nobody means "chat"
    return any(reader.count(Terms(reader, f).piece(word.lower())) for f in (PAGE, REPEATED))


def _nearest(reader: IndexSearcher, word: str) -> str | None:
    pages = {slip: reader.pages_with(slip) for slip in _slips(word)}
    best = max(pages, key=pages.__getitem__)
    if pages[best]:
        return best
    commonest = reader.terms("words", word[:2], limit=MAX_COMPARED)
    known = (text for text, _ in commonest if abs(len(text) - len(word)) < 3)
    return next(iter(get_close_matches(word, known, 1, LIKENESS)), None)


def _slips(word: str) -> Iterator[str]:
    """Every word that is one letter off, or two letters swapped."""
    letters = string.ascii_lowercase if word.isascii() else _alphabet_of(word)
    for place in range(len(word) + 1):
        head, tail = word[:place], word[place:]
        yield head + tail[1:2] + tail[:1] + tail[2:]
        yield head + tail[1:]
        for letter in letters:
            yield head + letter + tail
            yield head + letter + tail[1:]


def _alphabet_of(word: str) -> str:
    """The neighbours of its letters in Unicode."""
    middle = sorted(map(ord, word))[len(word) // 2]
    return "".join(filter(str.islower, map(chr, range(middle - 32, middle + 33))))


def completions_of(db: Database, reader: IndexSearcher, typed: str, limit: int) -> list[str]:
    """`typed` with its last word finished, by words from the pages that match the rest."""
    match = _UNFINISHED.fullmatch(cleaned(typed).lstrip())
    if not match or len(match["start"]) < MIN_TYPED:
        return []
    before, start = match["before"], match["start"].lower()
    field, start = ("words", "".join(words_of(start))) if start.isalnum() else ("names", start)
    among, said = (
        QueryBuilder(db, reader, parse_within_limit(before)).narrowest(),
        set(words_of(before)),
    )
    found = reader.terms(field, start, among, limit + len(said)) if start else []
    return [before + word for word, _ in found if word not in said][:limit]
