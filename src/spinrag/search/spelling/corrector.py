"""Corrects the words of a query one by one, and completes the last."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import islice, pairwise, takewhile

from spinrag.search.analysis.analyzers import UNSPACED, words_of
from spinrag.search.analysis.identifiers import first_identifier
from spinrag.search.analysis.stopwords import guess_language, is_stop_word
from spinrag.search.query.combinators import phrase
from spinrag.search.query.parser import MAX_TERMS, Occur, last_term, typed_terms
from spinrag.search.searcher import Searcher
from spinrag.search.spelling.candidates import (
    WordCandidate,
    best_of,
    completions,
    respellings,
)
from spinrag.search.spelling.confidence import Confidence, Suspect
from spinrag.search.spelling.context import Context
from spinrag.search.spelling.dictionary import is_in_dictionary

MAX_CHECKED = 10  # so many words of one query are checked in their context
MAX_SUSPECTS = 4  # candidates are looked up for so many of those
MIN_PREFIX = 2
SHORT_PART = 2  # this is a number of letters
MAX_NAMES = 5  # so many identifiers may complete a name
NEAR_WORDS = 20  # two words are not joined if a page has them this close to each other
CONTEXT_WORDS = 2  # so many words on each side of a word, and so many keywords, are its context
RARE_SHARE = 0.01  # a word on a larger share of the pages is no typo, except within a name
CHANCE_PAGES = 2  # the start of a word may stand beside a keyword on so many pages by chance
WHOLE_WORD_BONUS = 3.0  # this is added to the score of a word being typed that may be complete

_WORD = re.compile(r"[^\W_]+")


@dataclass(slots=True)
class _Word:
    """A word of the query, or one part of an identifier."""

    start: int
    end: int
    term: str
    """The word as the index spells it. A correction replaces it."""
    is_fixed: bool
    """True if it has to stay as it is, and only serves as context."""
    is_part: bool
    """True for a part of a longer name, such as os.path or lru_cache."""
    is_joined: bool
    """True for a part of a name with underscores. Pages always write such a name in full."""


@dataclass(frozen=True, slots=True)
class Correction:
    """A query with other spellings. If it is not likely, it is offered but not searched for."""

    text: str
    is_likely: bool
    is_completion: bool
    """True if the last word was taken for the start of a longer one."""


class Corrector:
    """Corrects one query, which must have passed through `clean_query`."""

    def __init__(self, searcher: Searcher, query: str) -> None:
        self._searcher = searcher
        self._query = query
        self._words = list(islice(_words_in(query), MAX_TERMS))
        self._language, _ = guess_language([word.term for word in self._words], searcher.languages)
        self._pages = cache(searcher.count_phrase)
        last = None if query[-1:].isspace() else last_term(query)
        ends = (word for word in self._words if last and word.end == last.span[1])
        self._open = next((word for word in ends if not word.is_fixed), None)
        """The last word, if it may be unfinished."""

    def correct(self, typing: bool = False) -> Correction | None:
        """Return the correction, if any. With `typing`, the last word is not completed."""
        likely: dict[tuple[int, int], str] = {}
        doubtful: dict[tuple[int, int], str] = {}
        for word in self._join_split_words():
            likely[word.start, word.end] = word.term
        if finished := None if typing else self._finish_name():
            likely[finished.start, finished.end] = finished.term
        is_completion = bool(finished)
        for word in islice(filter(self._is_suspect, self._rarest_words()), MAX_SUSPECTS):
            candidates = self._respellings(word)
            if word is self._open and (candidates or not typing):
                candidates += self._completions(word)
            options = self._judge(word, candidates)
            if typing and word is self._open and _is_unfinished(options):
                continue
            if best := best_of(options[Confidence.LIKELY]):
                likely[word.start, word.end] = word.term = best.text
                is_completion |= not best.cost
            elif best := best_of(options[Confidence.DOUBTFUL]):
                doubtful[word.start, word.end] = best.text
        if not (likely or doubtful):
            return None
        return Correction(_respell(self._query, likely or doubtful), bool(likely), is_completion)

    def finish(self) -> str | None:
        """Return the query with the likeliest form of its last word, if that may be unfinished."""
        if not (word := self._open):
            return None
        context, in_names = self._context(word), self._endings_in_names(word)
        options = completions(context, word.term, in_names)
        if (whole := context.usage(word.term)).pages and (word.term in in_names or not in_names):
            options.append(WordCandidate(whole, -WHOLE_WORD_BONUS))
        best = best_of(options)
        return _respell(self._query, {(word.start, word.end): best.text}) if best else None

    def _join_split_words(self) -> Iterator[_Word]:
        """Join the neighbours that pages write as one word, and yield those words."""
        for first, second in list(pairwise(self._words)):
            joined = first.term + second.term
            if (
                self._query[first.end : second.start] == " "
                and not any(w.is_fixed or w.is_part for w in (first, second))
                and min(len(first.term), len(second.term)) > 1
                and self._pages(joined)
                and not self._searcher.count(phrase("words", [first.term, second.term], NEAR_WORDS))
                and not (self._is_stop_word(first.term) or self._is_stop_word(second.term))
            ):
                self._words.remove(first)
                second.start, second.term, second.is_fixed = first.start, joined, True
                yield second

    def _rarest_words(self) -> list[_Word]:
        """Return the rarest words, the unknown ones first, as they are context for the others."""
        words = (word for word in self._words if self._may_change(word))
        return sorted(words, key=lambda word: self._pages(word.term))[:MAX_CHECKED]

    def _may_change(self, word: _Word) -> bool:
        if word.is_fixed or word.term[0].isdigit():
            return False
        # Though a small site may lack "what", nobody means "chat".
        return word.is_part or not self._is_stop_word(word.term)

    def _is_suspect(self, word: _Word) -> bool:
        """Return whether no page has a word, or none has it where the query does."""
        if not self._pages(word.term):
            return True
        if not (word is self._open or word.is_joined or self._is_rare(word.term)):
            return False
        context = self._context(word)
        by_chance = CHANCE_PAGES if word is self._open and not word.is_part else 0
        return bool(context.keywords) and context.usage(word.term).adjacent <= by_chance

    def _respellings(self, word: _Word) -> list[WordCandidate]:
        is_right = self._pages(word.term) and (
            not self._is_rare(word.term) or is_in_dictionary(word.term, self._language)
        )
        return respellings(self._context(word), word.term) if word.is_joined or not is_right else []

    def _completions(self, word: _Word) -> list[WordCandidate]:
        if not word.is_part and len(word.term) < MIN_PREFIX:
            return []
        return completions(self._context(word), word.term, self._endings_in_names(word))

    def _endings_in_names(self, word: _Word) -> set[str]:
        """Return what the pages' identifiers have in the place of the last part of a name."""
        name = word.is_part and first_identifier(self._query[: word.end].split()[-1])
        if not (name and name.endswith(word.term)):
            return set()
        names, start = self._searcher.terms("names", name, limit=MAX_NAMES), name.rfind(word.term)
        whole = {word.term} if self._searcher.count(phrase("names", [name])) else set()
        return whole | {words_of(other[start:])[0] for other, _ in names}

    def _finish_name(self) -> _Word | None:
        """Complete a name that no page has, such as `HashMap.p`, and return its last part.

        So short a part is a word on many pages, which would make it look complete.
        """
        if not (word := self._open) or len(word.term) > SHORT_PART:
            return None
        endings = self._endings_in_names(word)
        if not endings or word.term in endings:
            return None
        if not (best := best_of(completions(self._context(word), word.term, endings))):
            return None
        word.term, word.is_fixed = best.text, True
        return word

    def _judge(
        self, word: _Word, candidates: list[WordCandidate]
    ) -> dict[Confidence, list[WordCandidate]]:
        usage = self._context(word).usage(word.term)
        suspect = Suspect(self._query[word.start : word.end], usage, word.is_joined)
        by_confidence = defaultdict(list)
        for candidate in candidates:
            by_confidence[suspect.judge(candidate)].append(candidate)
        return by_confidence

    def _context(self, word: _Word) -> Context:
        index = self._words.index(word)
        terms = [other.term for other in self._words]
        nearest = sorted(range(len(terms)), key=lambda other: abs(other - index))
        others = dict.fromkeys(terms[other] for other in nearest[1:])
        keywords = (term for term in others if not self._is_stop_word(term) and self._pages(term))
        return Context(
            self._searcher,
            before=terms[:index][-CONTEXT_WORDS:],
            after=terms[index + 1 :][:CONTEXT_WORDS],
            keywords=list(islice(keywords, CONTEXT_WORDS)),
        )

    def _is_rare(self, term: str) -> bool:
        return self._pages(term) <= RARE_SHARE * self._searcher.num_docs

    def _is_stop_word(self, term: str) -> bool:
        return is_stop_word(term, self._language)


def _is_unfinished(options: dict[Confidence, list[WordCandidate]]) -> bool:
    """Return whether any completion of a word is better than all its likely respellings."""
    endings = [one for some in options.values() for one in some if not one.cost]
    return bool(endings) and best_of([*endings, *options[Confidence.LIKELY]]) in endings


def _words_in(query: str) -> Iterator[_Word]:
    """Yield the words that a query looks for in the text or the titles of pages."""
    for occur, term, (start, end) in typed_terms(query):
        if occur is Occur.MUST_NOT or term.operator not in ("", "title"):
            continue
        matches, terms = list(_WORD.finditer(query, start, end)), words_of(query[start:end])
        if len(matches) == len(terms) and not UNSPACED.search(term.text):
            is_fixed = term.is_phrase or term.is_prefix or query[start - 1 : start] == "-"
            for match, word in zip(matches, terms, strict=True):
                is_joined = "_" in query[max(start, match.start() - 1) : match.end() + 1]
                yield _Word(*match.span(), word, is_fixed, len(terms) > 1, is_joined)


def _respell(query: str, replacements: dict[tuple[int, int], str]) -> str:
    """Replace words. What was right at the ends of each keeps its case and its accents."""
    for (start, end), meant in sorted(replacements.items(), reverse=True):
        typed = query[start:end]
        folded = " ".join(words_of(typed))
        if len(folded) == len(typed):
            head = _common_start(folded, meant)
            tail = _common_start(folded[head:][::-1], meant[head:][::-1])
            middle = meant[head : len(meant) - tail]
            is_capitals = typed.isupper() and (len(typed) > 1 or query[:start].endswith("_"))
            middle = middle.upper() if is_capitals else middle
            meant = typed[:head] + middle + typed[len(typed) - tail :]
        query = query[:start] + meant + query[end:]
    return query


def _common_start(first: str, second: str) -> int:
    """Return the number of characters with which both strings start."""
    return sum(takewhile(bool, map(str.__eq__, first, second)))
