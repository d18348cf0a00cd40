"""The model of the topic, which the crawl learns from the pages that it reads.

Only pages that have the user's own words, or that resemble an example, teach new words. A page that
is relevant by learnt words alone teaches none, so the topic cannot drift from word to word.
"""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from heapq import nlargest
from operator import itemgetter
from typing import Any

from spinrag.extensions.focus.tokenizer import COGNATE, TermExtractor, stemmer_of
from spinrag.model.document import Document

RELEVANT = 0.4
"""A page with at least this relevance is on the topic."""

COGNATE_WEIGHT = 0.4  # A cognate counts for this share of the word itself.
ONE_WORD_RELEVANCE = 0.55  # A page gets at most this relevance for one of several topic words.
STRONG_SHARE = 0.9  # A page is strongly relevant at this share of the training pages' mean.
MAX_TERMS = 10_000  # This limits the terms of a profile.
DISTINCTIVE_TERMS = 20
REFRESH_GROWTH = 1.1  # The distinctive terms are chosen again when a profile grows by this factor.
SAMPLE_CHARACTERS = 4_800  # Half comes from the start of a page, and half from the rest.
EXAMPLE_CHARACTERS = 60_000
SAMPLE_PIECES = 6
MENU_LINKS = 100
TITLE_MENTIONS = 3  # A word in the title counts as this many mentions.
URL_MENTIONS = 2
WORDS_PER_MENTION = 150  # At this rate of mentions, a word gets the weight 0.5.

TermVector = dict[str, float]
"""A term vector says how much a page is about each of its terms, from 0 to 1."""


def term_vector(
    extractor: TermExtractor, page: Document, url_path: str, menu: list[str], is_example: bool
) -> TermVector:
    """Build the vector of a sample of a page. `menu` has the link texts that other pages share."""
    text = _sample(page.text, EXAMPLE_CHARACTERS if is_example else SAMPLE_CHARACTERS)
    for anchor in menu[:MENU_LINKS]:
        text = text.replace(anchor, " ", 1)
    counts = extractor.counts(f"{page.description} {text}")
    half = 0.5 + counts.total() / WORDS_PER_MENTION
    vector = {term: number / (number + half) for term, number in counts.items()}
    for words, mentions in ((url_path, URL_MENTIONS), (page.title, TITLE_MENTIONS)):
        for term in extractor.terms(words):
            vector[term] = 1 - (1 - vector.get(term, 0.0)) * 2 / (2 + mentions)
    return vector


def _sample(text: str, size: int) -> str:
    if len(text) <= size:
        return text
    head = size // 2
    step, piece = (len(text) - head) // SAMPLE_PIECES, head // SAMPLE_PIECES
    starts = range(head + step - piece, len(text) - piece + 1, step)
    return " ".join([text[:head], *(text[start : start + piece] for start in starts)])


@dataclass(slots=True)
class _Profile:
    """The weighted sum of the term vectors of some pages."""

    pages: float = 0.0
    sums: dict[str, float] = field(default_factory=dict)

    def add(self, vector: TermVector, weight: float) -> None:
        self.pages += weight
        sums = self.sums
        for term, strength in vector.items():
            sums[term] = sums.get(term, 0.0) + weight * strength
        if len(sums) > MAX_TERMS:
            self.sums = dict(nlargest(MAX_TERMS // 2, sums.items(), key=itemgetter(1)))

    def mean(self, term: str, prior_pages: float = 0) -> float:
        return self.sums.get(term, 0.0) / (self.pages + prior_pages)


class _Signature:
    """The terms that distinguish the pages of one profile from those of another."""

    def __init__(self, on: _Profile, off: _Profile, given: Collection[str] = ()) -> None:
        weights = {}
        for term, total in nlargest(20 * DISTINCTIVE_TERMS, on.sums.items(), key=itemgetter(1)):
            inside, outside = total / on.pages, off.mean(term, prior_pages=2)
            if term.rstrip(COGNATE) not in given:
                weights[term] = inside * (inside / (inside + 3 * outside)) ** 2
        self.weights = dict(nlargest(DISTINCTIVE_TERMS, weights.items(), key=itemgetter(1)))
        self._least = sum(weight * off.mean(t, prior_pages=1) for t, weight in self.weights.items())
        self._most = sum(weight * on.mean(t) for t, weight in self.weights.items())

    def similarity(self, vector: TermVector) -> float:
        """Return 0 for a page like those of `off`, and 1 for a page like those of `on`."""
        if self._most <= self._least:
            return 0.0
        score = sum(weight * vector.get(term, 0.0) for term, weight in self.weights.items())
        return min(1.0, max(0.0, (score - self._least) / (self._most - self._least)))


class TopicModel:
    def __init__(self, words: str, saved: Mapping[str, Any]) -> None:
        self._words = words
        self._extractors: dict[str, TermExtractor] = {}
        # The last two count the topic words where they occurred together, and where alone.
        self._examples, self._on, self._off, self._together, self._alone = (
            _Profile(*saved.get(name, ())) for name in ("examples", "on", "off", "company", "alone")
        )
        self._mean_relevance: float = saved.get("quality", 0.0)
        """This is the mean relevance of the pages that the model was trained on."""
        self._refresh_signatures()

    @property
    def state(self) -> dict[str, Any]:
        profiles = {"examples": self._examples, "on": self._on, "off": self._off}
        profiles |= {"company": self._together, "alone": self._alone}
        return {"quality": self._mean_relevance} | {
            name: (profile.pages, {term: round(sum, 3) for term, sum in profile.sums.items()})
            for name, profile in profiles.items()
        }

    def extractor(self, language: str) -> TermExtractor:
        if (extractor := self._extractors.get(stemmer := stemmer_of(language))) is None:
            extractor = self._extractors[stemmer] = TermExtractor(language, self._words)
        return extractor

    def relevance(self, extractor: TermExtractor, vector: TermVector) -> float:
        learnt = self._confidence * self._learnt.similarity(vector)
        return 1 - (1 - self._own_relevance(extractor, vector)) * (1 - learnt)

    def is_strong(self, relevance: float) -> bool:
        return relevance >= max(RELEVANT, STRONG_SHARE * self._mean_relevance)

    def one_word_relevance(self, extractor: TermExtractor, vector: TermVector) -> float:
        """Score a page by its best topic word. That ends a tunnel, but trains nothing."""
        strengths = _topic_strengths(extractor, vector).items()
        best = max((self._rarity(word) * strength for word, strength in strengths), default=0)
        return ONE_WORD_RELEVANCE * best

    def learn(
        self, extractor: TermExtractor, vector: TermVector, score: float, is_new_folder: bool
    ) -> None:
        """Train on a page. One whose link scored high is a poor sample of off-topic pages.

        Words that turn up in one new folder after another, without the user's, are common to the
        whole site. So the first page of a folder counts as off-topic even if it seems relevant.
        """
        own = self._own_relevance(extractor, vector)
        if own >= RELEVANT:
            self._train(vector, own)
        else:
            weight = (1 - self.relevance(extractor, vector)) ** 2 * (1 - score)
            self._off.add(vector, max(weight, is_new_folder * (1 - own / RELEVANT)))
        strengths = _topic_strengths(extractor, vector)
        for term, strength in strengths.items():
            together = min(1.0, sum(strengths.values()) - strength) if len(strengths) > 1 else 1.0
            self._together.add({term: strength**2}, together)
            self._alone.add({term: strength**2}, 1 - together)
        if self._on.pages >= self._refresh_at[0] or self._off.pages >= self._refresh_at[1]:
            self._refresh_signatures()

    def learn_example(self, vector: TermVector) -> None:
        self._examples.add(vector, 1)
        self._train(vector, 1)
        self._refresh_signatures()

    def _train(self, vector: TermVector, own: float) -> None:
        self._on.add(vector, weight := own**3)
        self._mean_relevance += (own - self._mean_relevance) * weight / self._on.pages

    def match(self, extractor: TermExtractor, terms: frozenset[str]) -> float:
        """Return how well a few terms, such as those of a link, match the topic, from 0 to 1."""
        mismatch, weights = 1.0, self._term_weights
        for term in extractor.topic:
            if presence := 1.0 if term in terms else COGNATE_WEIGHT * (term + COGNATE in terms):
                mismatch *= 1 - 0.9 * presence * self._weight(term) / _words_needed(extractor)
        for term in terms & weights.keys():
            if term.rstrip(COGNATE) not in extractor.topic:
                mismatch *= 1 - weights[term]
        return 1 - mismatch

    def matching_words(self, extractor: TermExtractor, text: str) -> list[str]:
        """Return the words of `text` that match the topic, the user's own first."""
        own = [word + mark for word in extractor.topic for mark in ("", COGNATE)]
        words = extractor.spellings(text, {*self._term_weights, *own})
        return sorted(words, key=lambda word: extractor.terms(word).isdisjoint(own))

    def _own_relevance(self, extractor: TermExtractor, vector: TermVector) -> float:
        """Score by the user's words and examples. Words count more together: one is ambiguous."""
        strengths = _topic_strengths(extractor, vector)
        total = sum(self._weight(word) * strength for word, strength in strengths.items())
        if len(strengths) > 1:
            total += 0.5 * (sum(strengths.values()) - max(strengths.values()) - 0.3)
        similarity = math.sqrt(self._example_signature.similarity(vector))
        return max(min(1.0, total / _words_needed(extractor)), similarity)

    def _rarity(self, word: str) -> float:
        return min(1.0, max(0.1, 1.4 - 2 * self._off.mean(word, prior_pages=5)))

    def _weight(self, word: str) -> float:
        """Weigh a topic word lower if it is everywhere, or seldom occurs beside the others."""
        together, alone = self._together.sums.get(word, 0.0), self._alone.sums.get(word, 0.0)
        cooccurrence = min(1.0, 2 * (together + 1) / (together + alone + 2))
        return self._rarity(word) * (0.4 + 0.6 * cooccurrence)

    def _refresh_signatures(self) -> None:
        self._refresh_at = [REFRESH_GROWTH * side.pages + 0.05 for side in (self._on, self._off)]
        self._example_signature = _Signature(self._examples, self._off)
        self._learnt = _Signature(self._on, self._off, self.extractor("").topic)
        off_topic = self._off.pages
        self._confidence = math.sqrt(self._mean_relevance) * (off_topic + 4) / (off_topic + 5)
        best = max(self._learnt.weights.values(), default=1.0)
        self._term_weights = {
            term: 0.25 * self._confidence * weight / best
            for term, weight in self._learnt.weights.items()
        }


def _topic_strengths(extractor: TermExtractor, vector: TermVector) -> TermVector:
    """Return how much a page is about each word of the topic."""
    return {
        word: max(vector.get(word, 0.0), COGNATE_WEIGHT * vector.get(word + COGNATE, 0.0))
        for word in extractor.topic
    }


def _words_needed(extractor: TermExtractor) -> float:
    """Return how many of the topic's words make a page relevant beyond doubt."""
    return min(2.5, math.sqrt(len(extractor.topic) or 1))
