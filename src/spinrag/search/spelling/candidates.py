"""Finds the words that a typed word may stand for, and decides which of them was meant.

This is a noisy-channel model. A candidate is likely if the pages use it in this context, and if
the error that leads from it to the typed word is a common one.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from spinrag.search.query.combinators import term
from spinrag.search.spelling.context import Context, Usage
from spinrag.search.spelling.edits import edit_cost

MIN_LETTERS = 3
MAX_LETTERS = 40
MIN_LETTERS_FOR_TWO_EDITS = 7
MAX_CANDIDATES = 5

COST_WEIGHT = 2.0  # this weighs the cost of an error against the score of the usage
MISSING_SPACE = 1.5  # this is the cost of running two words together

# The longer a word is, the less likely it is to resemble another by chance.
ALLOWED_COST = {3: 0.0, 4: 1.0, 5: 1.5, 6: 1.6, 7: 2.4, 8: 2.6, 9: 3.2}
MAX_ALLOWED_COST = 3.4
ADJACENT_BONUS = 1.4  # this much more is allowed if pages have the candidate next to a keyword
APART_PENALTY = 0.7  # this much less is allowed if no page has it along with the keywords


@dataclass(frozen=True, slots=True)
class WordCandidate:
    """What a typed word may stand for, and the cost of the error. A completion costs nothing."""

    usage: Usage
    cost: float = 0

    @property
    def text(self) -> str:
        return " ".join(self.usage.words)

    @property
    def score(self) -> float:
        return self.usage.score - COST_WEIGHT * self.cost

    def excess_cost(self, typed: str) -> float:
        """Return by how much the error is too unlikely. At 0 or less, it is probably a typo."""
        excess = self.cost - ALLOWED_COST.get(len(typed), MAX_ALLOWED_COST)
        if not self.cost or excess <= -APART_PENALTY:
            return min(excess, 0)
        if self.usage.adjacent:
            return excess - ADJACENT_BONUS
        return excess if self.usage.together else excess + APART_PENALTY


def best_of(candidates: list[WordCandidate]) -> WordCandidate | None:
    if len(candidates) == 1:  # its score is not needed, and takes several queries
        return candidates[0]
    return max(candidates, key=lambda candidate: candidate.score, default=None)


def completions(context: Context, start: str, in_names: set[str]) -> list[WordCandidate]:
    """Return the longer words that start so. If identifiers have some, no others will do."""
    usages = map(context.usage, sorted(in_names - {start}) or context.completions(start))
    return [WordCandidate(usage) for usage in usages if usage.pages]


def respellings(context: Context, typed: str) -> list[WordCandidate]:
    """Return the likeliest few words, or pairs of words, that are spelt nearly like `typed`."""
    if not MIN_LETTERS <= len(typed) <= MAX_LETTERS:
        return []
    limit = ALLOWED_COST.get(len(typed), MAX_ALLOWED_COST) + ADJACENT_BONUS

    def weigh(near: Iterable[str]) -> list[WordCandidate]:
        context.searcher.prefetch_words(words := list(near))
        found = (WordCandidate(context.usage(word), edit_cost(typed, word)) for word in words)
        return [one for one in found if one.cost <= limit and one.usage.pages]

    found = weigh(context.searcher.words_near(typed, edits=1))
    found += _splits(context, typed)
    if not found and len(typed) >= MIN_LETTERS_FOR_TWO_EDITS:
        found = weigh(_with_similar_letters(context, typed))
    found.sort(key=lambda one: (-one.usage.pages / 8**one.cost, one.text))
    return found[:MAX_CANDIDATES]


def _splits(context: Context, typed: str) -> Iterator[WordCandidate]:
    places = range(MIN_LETTERS, len(typed) - MIN_LETTERS + 1)
    context.searcher.prefetch(term("words", p) for n in places for p in (typed[:n], typed[n:]))
    for index in places:
        if (usage := context.usage(typed[:index], typed[index:])).pages:
            yield WordCandidate(usage, MISSING_SPACE)


def _with_similar_letters(context: Context, typed: str) -> Iterator[str]:
    """Yield the words that start like `typed`, and could be two edits away from it."""
    pairs = {typed[index : index + 2] for index in range(len(typed) - 1)}
    for word in context.searcher.words_near(typed, edits=2):
        if abs(len(word) - len(typed)) <= 2 and len({*word} ^ {*typed}) <= 3:
            if word != typed and sum(pair not in word for pair in pairs) <= 5:
                yield word
