"""What the topic is, as far as the crawl has learnt.

Only pages that have the user's own words, or that resemble an example, teach new words. A page that
is relevant by learnt words alone teaches none, so the topic cannot drift from word to word.
"""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from heapq import nlargest
from operator import itemgetter
from typing import Any

from spinrag.extensions.focus.term_vectors import Bag
from spinrag.extensions.focus.tokenizer import COGNATE, TermExtractor, stemmer_of

RELEVANT = 0.4
"""A page with at least this relevance is on the topic."""

COGNATE_WORTH = 0.4  # of the word itself
ONE_WORD = 0.55  # the most that a page gets for one word of several
STRONG_SHARE = 0.9  # of the relevance of the pages that taught, which makes a find strong
MAX_TERMS = 10_000  # of a profile
TELLING_TERMS = 20
REVIEW_GROWTH = 1.1  # of a profile, at which the telling terms are chosen anew


@dataclass(slots=True)
class _Profile:
    """The sum of some pages, each with a weight."""

    pages: float = 0.0
    sums: dict[str, float] = field(default_factory=dict)

    def add(self, bag: Bag, weight: float) -> None:
        self.pages += weight
        sums = self.sums
        for term, strength in bag.items():
            sums[term] = sums.get(term, 0.0) + weight * strength
        if len(sums) > MAX_TERMS:
            self.sums = dict(nlargest(MAX_TERMS // 2, sums.items(), key=itemgetter(1)))

    def mean(self, term: str, doubt: float = 0) -> float:
        return self.sums.get(term, 0.0) / (self.pages + doubt)


class _Signature:
    """The terms that tell the pages of one profile from those of another."""

    def __init__(self, on: _Profile, off: _Profile, given: Collection[str] = ()) -> None:
        weights = {}
        for term, total in nlargest(20 * TELLING_TERMS, on.sums.items(), key=itemgetter(1)):
            inside, outside = total / on.pages, off.mean(term, doubt=2)
            if term.rstrip(COGNATE) not in given:
                weights[term] = inside * (inside / (inside + 3 * outside)) ** 2
        self.weights = dict(nlargest(TELLING_TERMS, weights.items(), key=itemgetter(1)))
        self._least = sum(weight * off.mean(t, doubt=1) for t, weight in self.weights.items())
        self._most = sum(weight * on.mean(t) for t, weight in self.weights.items())

    def likeness(self, bag: Bag) -> float:
        """0 for a page like the others, and 1 for one like these."""
        if self._most <= self._least:
            return 0.0
        score = sum(weight * bag.get(term, 0.0) for term, weight in self.weights.items())
        return min(1.0, max(0.0, (score - self._least) / (self._most - self._least)))


class TopicModel:
    def __init__(self, words: str, saved: Mapping[str, Any]) -> None:
        self._words = words
        self._lexicons: dict[str, TermExtractor] = {}
        # The last two sum up the topic's words where they had others beside them, and where not.
        self._examples, self._on, self._off, self._company, self._alone = (
            _Profile(*saved.get(name, ())) for name in ("examples", "on", "off", "company", "alone")
        )
        self._quality: float = saved.get("quality", 0.0)
        """How relevant the pages that taught were, on average."""
        self._review()

    @property
    def state(self) -> dict[str, Any]:
        profiles = {"examples": self._examples, "on": self._on, "off": self._off}
        profiles |= {"company": self._company, "alone": self._alone}
        return {"quality": self._quality} | {
            name: (profile.pages, {term: round(sum, 3) for term, sum in profile.sums.items()})
            for name, profile in profiles.items()
        }

    def lexicon(self, language: str) -> TermExtractor:
        if (lexicon := self._lexicons.get(stemmer := stemmer_of(language))) is None:
            lexicon = self._lexicons[stemmer] = TermExtractor(language, self._words)
        return lexicon

    def relevance(self, lexicon: TermExtractor, bag: Bag) -> float:
        learnt = self._trust * self._learnt.likeness(bag)
        return 1 - (1 - self._own_relevance(lexicon, bag)) * (1 - learnt)

    def is_strong(self, relevance: float) -> bool:
        return relevance >= max(RELEVANT, STRONG_SHARE * self._quality)

    def by_one_word(self, lexicon: TermExtractor, bag: Bag) -> float:
        """A topic's words may be alternatives. One keeps a branch alive, but teaches nothing."""
        said = _said(lexicon, bag).items()
        return ONE_WORD * max((self._rarity(word) * strength for word, strength in said), default=0)

    def learn(self, lexicon: TermExtractor, bag: Bag, promise: float, is_stranger: bool) -> None:
        """A page that promised much is poor proof of what other subjects look like.

        But words that turn up in one new folder after another, without the user's, are the site's
        habits. So a stranger, the first page of its folder, counts even if it seems relevant.
        """
        own = self._own_relevance(lexicon, bag)
        if own >= RELEVANT:
            self._teach(bag, own)
        else:
            weight = (1 - self.relevance(lexicon, bag)) ** 2 * (1 - promise)
            self._off.add(bag, max(weight, is_stranger * (1 - own / RELEVANT)))
        said = _said(lexicon, bag)
        for term, strength in said.items():
            company = min(1.0, sum(said.values()) - strength) if len(said) > 1 else 1.0
            self._company.add({term: strength**2}, company)
            self._alone.add({term: strength**2}, 1 - company)
        if self._on.pages >= self._review_at[0] or self._off.pages >= self._review_at[1]:
            self._review()

    def learn_example(self, bag: Bag) -> None:
        self._examples.add(bag, 1)
        self._teach(bag, 1)
        self._review()

    def _teach(self, bag: Bag, own: float) -> None:
        self._on.add(bag, weight := own**3)
        self._quality += (own - self._quality) * weight / self._on.pages

    def match(self, lexicon: TermExtractor, terms: frozenset[str]) -> float:
        """How much a few words, such as those of a link, speak of the topic."""
        doubt, cues = 1.0, self._cues
        for term in lexicon.topic:
            if worth := 1.0 if term in terms else COGNATE_WORTH * (term + COGNATE in terms):
                doubt *= 1 - 0.9 * worth * self._weight(term) / _needed(lexicon)
        for term in terms & cues.keys():
            if term.rstrip(COGNATE) not in lexicon.topic:
                doubt *= 1 - cues[term]
        return 1 - doubt

    def telling(self, lexicon: TermExtractor, text: str) -> list[str]:
        """The words of `text` that speak of the topic, the user's own first."""
        own = [word + mark for word in lexicon.topic for mark in ("", COGNATE)]
        words = lexicon.spellings(text, {*self._cues, *own})
        return sorted(words, key=lambda word: lexicon.terms(word).isdisjoint(own))

    def _own_relevance(self, lexicon: TermExtractor, bag: Bag) -> float:
        """By what the user gave. Words count for more together, as one alone has other senses."""
        said = _said(lexicon, bag)
        total = sum(self._weight(word) * strength for word, strength in said.items())
        if len(said) > 1:
            total += 0.5 * (sum(said.values()) - max(said.values()) - 0.3)
        likeness = math.sqrt(self._of_examples.likeness(bag))
        return max(min(1.0, total / _needed(lexicon)), likeness)

    def _rarity(self, word: str) -> float:
        return min(1.0, max(0.1, 1.4 - 2 * self._off.mean(word, doubt=5)))

    def _weight(self, word: str) -> float:
        """Less for a word of the topic that is everywhere, or seldom beside the others."""
        company, alone = self._company.sums.get(word, 0.0), self._alone.sums.get(word, 0.0)
        sociability = min(1.0, 2 * (company + 1) / (company + alone + 2))
        return self._rarity(word) * (0.4 + 0.6 * sociability)

    def _review(self) -> None:
        self._review_at = [REVIEW_GROWTH * side.pages + 0.05 for side in (self._on, self._off)]
        self._of_examples = _Signature(self._examples, self._off)
        self._learnt = _Signature(self._on, self._off, self.lexicon("").topic)
        self._trust = math.sqrt(self._quality) * (self._off.pages + 4) / (self._off.pages + 5)
        best = max(self._learnt.weights.values(), default=1.0)
        self._cues = {
            term: 0.25 * self._trust * weight / best
            for term, weight in self._learnt.weights.items()
        }


def _said(lexicon: TermExtractor, bag: Bag) -> Bag:
    """How much a page is about each word of the topic."""
    return {
        word: max(bag.get(word, 0.0), COGNATE_WORTH * bag.get(word + COGNATE, 0.0))
        for word in lexicon.topic
    }


def _needed(lexicon: TermExtractor) -> float:
    """How many of the topic's words make a page relevant beyond doubt."""
    return min(2.5, math.sqrt(len(lexicon.topic) or 1))
