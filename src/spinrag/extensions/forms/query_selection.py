"""Choosing the next query for a search form.

A query that matches too little wastes its request, and one that matches too much shows the same
first records as all the others. The number of known pages that match it predicts which it will be.
So queries are sorted into classes, by their template and by that number, and the class that has
lately brought the most new records goes next. This needs no knowledge of how the server ranks.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import NamedTuple

from spinrag.extensions.forms.term_stats import STEM_LETTERS, TermStats

CANDIDATES = 40
MAX_DRAWS = 400
BAND_RATIO = 1.5  # Each class has this many times the matches of the one below.
YIELD_WINDOW = 8  # The yield of a class is averaged over about this many queries.
EXPLORATION = 0.25
LENGTH_WEIGHT = 0.8
SHARE_RECORDS = 6  # The share of new records is averaged over this many new records,
SHARE_RESULTS = 200  # or over this many results if that is fewer.
MAX_BLANKS = 4  # After this many empty lists, the server evidently lacks a query syntax.
MAX_CLASSES = 400

_TEMPLATES = ("word", "word", "word", "pair", "pair", "triple", "either", "stem", "none")
# A site without words of its own gets common words, and parts of words.
COMMON_WORDS = """* a e the de ing an er en in on ar te re ra ka la ma lo mi to o i s 1 and of het
    van een der die und le el % ter ent ion ver sta con new all one water house time world red book
    man city tree river stone light green old day king garden huis boek ana ara ala ora ari ito ele
    ba da fa ga na pa sa ta va ko ri ne su ab or is ul 10 100 2000""".split()


class Query(NamedTuple):
    values: Mapping[str, str]
    template: str
    band: int = 0

    @property
    def kind(self) -> str:
        return f"{self.template}/{self.band}"


@dataclass(slots=True)
class QueryYields:
    """The new records that each class of queries has brought. The field names are JSON keys."""

    classes: dict[str, list[float]] = field(default_factory=dict)
    """Each class has its number of tries, and its yield as a multiple of the usual one."""
    blanks: dict[str, int] = field(default_factory=dict)
    """For each way to choose words, this says how far its empty lists outweigh the others."""
    usual: float = 0.0
    unseen: float = 1.0
    """This is the share of new records in the lists that were complete."""
    luck: dict[str, tuple[float, float]] = field(default_factory=dict)
    """Each template has its recent new records, and how many `unseen` would have predicted."""

    def record_response(self, kind: str, results: int, new: float, is_complete: bool) -> None:
        template = kind.partition("/")[0]
        if is_complete and results > 1:
            # Late in a crawl, chance decides which query meets a new record. Length says more.
            expected = self.unseen * (results - 1)
            span = max(results, min(SHARE_RECORDS / self.unseen, SHARE_RESULTS))
            self.unseen = max(self.unseen + (new - expected) / span, 0.001)
            found, due = self.luck.get(template, (0, 0))
            found, due = self.luck[template] = (0.95 * found + new, 0.95 * due + expected)
            new += (expected * (found + 3) / (due + 3) - new) * LENGTH_WEIGHT
        if self.usual:
            words = template.partition(" ")[0]
            self.blanks[words] = max(self.blanks.get(words, 0) + (-3 if results else 1), -50)
        self.usual += (new - self.usual) / 20 if self.usual else new
        if self.usual and (kind in self.classes or len(self.classes) < MAX_CLASSES):
            tries, mean_yield = self.classes.get(kind, (0, 1.0))
            mean_yield += (min(new / self.usual, 4) - mean_yield) / min(tries + 1.5, YIELD_WINDOW)
            self.classes[kind] = [tries + 1, round(mean_yield, 3)]

    def expected_yield(self, query: Query, page_size: int) -> float:
        """Estimate a query's yield. A class with few tries is assumed to be like its neighbours."""
        tries, mean_yield = self.classes.get(query.kind, (0, 0))
        near = [self.classes.get(f"{query.template}/{query.band + offset}") for offset in (-1, 1)]
        fill = BAND_RATIO**query.band / max(page_size, 1)
        untried = min(2 * fill, 1) if fill < 1 else 0.5 / fill
        guess = max((known[1] for known in near if known), default=untried)
        if " " not in query.template or query.template.startswith("none"):
            guess = 1.0  # No matches were counted.
        return (tries * mean_yield + guess / 2) / (tries + 0.5) + EXPLORATION / math.sqrt(tries + 1)

    def is_hopeless(self, template: str) -> bool:
        return template != "word" and self.blanks.get(template, 0) >= MAX_BLANKS


@dataclass(frozen=True, slots=True)
class QuerySelector:
    boxes: Sequence[str]
    menus: Mapping[str, Sequence[str]]
    terms: TermStats
    page_size: int
    random: Random
    is_untried: Callable[[Mapping[str, str]], bool]

    def first_query(self) -> Query | None:
        """Pick a menu option, a site word or a common word, for a form without any result yet."""
        words = (self.random.choice(self.terms.words or COMMON_WORDS) for _ in range(CANDIDATES))
        sources = [self._options(), self._typed(words), self._typed(iter(COMMON_WORDS))]
        self.random.shuffle(sources)
        values = (one for source in sources for one in source if self.is_untried(one))
        return next((Query(one, "opening") for one in values), None)

    def best(self, yields: QueryYields, others: Sequence[Query]) -> Query | None:
        """Return the query with the best expected yield, among `others` and some random ones."""
        drawn = list(others)
        for _ in range(MAX_DRAWS):
            if (query := self._draw(yields)) and self.is_untried(query.values):
                drawn.append(query)
            if len(drawn) >= CANDIDATES:
                break
        if not yields.is_hopeless("menu"):
            if option := next(filter(self.is_untried, self._options()), None):
                drawn.append(Query(option, "menu"))
        return max(
            drawn, key=lambda query: yields.expected_yield(query, self.page_size), default=None
        )

    def _options(self) -> Iterator[dict[str, str]]:
        return ({name: value} for name, values in self.menus.items() for value in values)

    def _typed(self, words: Iterator[str]) -> Iterator[dict[str, str]]:
        return ({self.random.choice(self.boxes): word} for word in words if self.boxes)

    def _draw(self, yields: QueryYields) -> Query | None:
        random, names = self.random, list(self.menus)
        template = random.choice(_TEMPLATES) if self.boxes and self.terms.pages else "none"
        wanted = random.randint(2, 4) if template == "none" else random.choice((0, 0, 1, 1, 1, 2))
        menus = sorted(random.sample(names, min(wanted, len(names))))
        box = "" if template == "none" else random.choice(self.boxes)
        label = " ".join((template, box, *menus)).replace("/", "")
        if yields.is_hopeless(template) or not (box or len(menus) > 1):
            return None
        values = {name: random.choice(self.menus[name]) for name in menus}
        if not box:
            return Query(values, label)
        values[box], matches = self._words(template)
        share = matches / math.prod(len(self.menus[name]) + 1 for name in menus)
        if share < 2 and template != "word" and len(self.terms.pages) > self.page_size:
            return None
        return Query(values, label, round(math.log(max(share, 0.5), BAND_RATIO)))

    def _words(self, template: str) -> tuple[str, int]:
        """Return the words to type, and the number of known pages that they match."""
        random, terms = self.random, self.terms
        # What was found last lies nearest to what has not been found.
        page = terms.pages[-1 - int(len(terms.pages) * random.random() ** 3)]
        if template == "stem":
            stem = random.choice(page)[:STEM_LETTERS]
            return stem, terms.stems[stem]
        if template == "either":
            some = random.choices(terms.words, k=random.choice((2, 4, 8)))
            return " ".join(some), sum(terms.matches([word]) for word in some)
        length = {"word": 1, "pair": 2, "triple": 3}[template]
        start = random.randrange(max(1, len(page) - length + 1))
        words = page[start : start + length]  # Adjacent words also match as a phrase.
        if length == 1 and random.random() < 0.3:
            words = (random.choice(terms.words),)
        return " ".join(words), terms.matches(words)
