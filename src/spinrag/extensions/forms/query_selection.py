"""Choosing the next query.

A query that matches too little wastes its page, and one that matches too much shows the same first
records as all the others. How many known pages match it tells which it will be. So queries are
sorted into classes, by their make and by that number, and the class that has lately brought most
unseen records goes next. That needs no knowledge of how the server matches or ranks.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import NamedTuple

from spinrag.extensions.forms.term_stats import STEM_LETTERS, TermStats

CANDIDATES = 40
MAX_DRAWS = 400
BAND_RATIO = 1.5  # between the numbers of matches of neighbouring classes
REMEMBERED = 8  # about so many queries make up the worth of a class
CURIOSITY = 0.25
TRUST_IN_LENGTH = 0.8
SHARE_RECORDS = 6  # so many new ones tell their share, or else
SHARE_RESULTS = 200  # so many results
MAX_BLANKS = 4  # after which it is plain that the server does not understand such words
MAX_CLASSES = 400

_MAKES = ("word", "word", "word", "pair", "pair", "triple", "either", "stem", "none")
# For a site that shows no words of its own: common ones, and what may match inside a word.
STARTERS = """* a e the de ing an er en in on ar te re ra ka la ma lo mi to o i s 1 and of het van
    een der die und le el % ter ent ion ver sta con new all one water house time world red book man
    city tree river stone light green old day king garden huis boek ana ara ala ora ari ito ele
    ba da fa ga na pa sa ta va ko ri ne su ab or is ul 10 100 2000""".split()


class Query(NamedTuple):
    values: Mapping[str, str]
    make: str
    band: int = 0

    @property
    def kind(self) -> str:
        return f"{self.make}/{self.band}"


@dataclass(slots=True)
class QueryYields:
    """What each class of queries has been worth."""

    classes: dict[str, list[float]] = field(default_factory=dict)
    """How often each was tried, and its yield as a multiple of the usual one at the time."""
    blanks: dict[str, int] = field(default_factory=dict)
    """For each way to choose words: by how much its empty lists outweigh the others."""
    usual: float = 0.0
    unseen: float = 1.0
    """The share of new records in the lists that were complete."""
    luck: dict[str, tuple[float, float]] = field(default_factory=dict)
    """Of each make: the new records of late, and how many that share would have given."""

    def note(self, kind: str, results: int, new: float, is_complete: bool) -> None:
        make = kind.partition("/")[0]
        if is_complete and results > 1:
            # Late in a harvest it is luck which query meets a new record. Length tells more.
            expected = self.unseen * (results - 1)
            span = max(results, min(SHARE_RECORDS / self.unseen, SHARE_RESULTS))
            self.unseen = max(self.unseen + (new - expected) / span, 0.001)
            found, due = self.luck.get(make, (0, 0))
            found, due = self.luck[make] = (0.95 * found + new, 0.95 * due + expected)
            new += (expected * (found + 3) / (due + 3) - new) * TRUST_IN_LENGTH
        if self.usual:
            words = make.partition(" ")[0]
            self.blanks[words] = max(self.blanks.get(words, 0) + (-3 if results else 1), -50)
        self.usual += (new - self.usual) / 20 if self.usual else new
        if self.usual and (kind in self.classes or len(self.classes) < MAX_CLASSES):
            tries, worth = self.classes.get(kind, (0, 1.0))
            worth += (min(new / self.usual, 4) - worth) / min(tries + 1.5, REMEMBERED)
            self.classes[kind] = [tries + 1, round(worth, 3)]

    def promise(self, query: Query, page_size: int) -> float:
        """A class that was hardly tried is taken to be like those next to it."""
        tries, worth = self.classes.get(query.kind, (0, 0))
        near = [self.classes.get(f"{query.make}/{query.band + step}") for step in (-1, 1)]
        fill = BAND_RATIO**query.band / max(page_size, 1)
        untried = min(2 * fill, 1) if fill < 1 else 0.5 / fill
        guess = max((known[1] for known in near if known), default=untried)
        if " " not in query.make or query.make.startswith("none"):  # no matches were counted
            guess = 1.0
        return (tries * worth + guess / 2) / (tries + 0.5) + CURIOSITY / math.sqrt(tries + 1)

    def is_hopeless(self, make: str) -> bool:
        return make != "word" and self.blanks.get(make, 0) >= MAX_BLANKS


class QuerySelector:
    def __init__(
        self,
        boxes: Sequence[str],
        menus: Mapping[str, Sequence[str]],
        lexicon: TermStats,
        page_size: int,
        random: Random,
        is_fresh: Callable[[Mapping[str, str]], bool],
    ) -> None:
        self._boxes = boxes
        self._menus = menus
        self._lexicon = lexicon
        self._page_size = page_size
        self._random = random
        self._is_fresh = is_fresh

    def opening(self) -> Query | None:
        """Until there is a first result: menus, the site's words and common words, in turns."""
        words = (self._random.choice(self._lexicon.words or STARTERS) for _ in range(CANDIDATES))
        sources = [self._options(), self._typed(words), self._typed(iter(STARTERS))]
        self._random.shuffle(sources)
        values = (one for source in sources for one in source if self._is_fresh(one))
        return next((Query(one, "opening") for one in values), None)

    def best(self, yields: QueryYields, others: Sequence[Query]) -> Query | None:
        """Of `others` and some that are drawn at random."""
        drawn = list(others)
        for _ in range(MAX_DRAWS):
            if (query := self._draw(yields)) and self._is_fresh(query.values):
                drawn.append(query)
            if len(drawn) >= CANDIDATES:
                break
        if not yields.is_hopeless("menu"):
            if option := next(filter(self._is_fresh, self._options()), None):
                drawn.append(Query(option, "menu"))
        return max(drawn, key=lambda query: yields.promise(query, self._page_size), default=None)

    def _options(self) -> Iterator[dict[str, str]]:
        return ({name: value} for name, values in self._menus.items() for value in values)

    def _typed(self, words: Iterator[str]) -> Iterator[dict[str, str]]:
        return ({self._random.choice(self._boxes): word} for word in words if self._boxes)

    def _draw(self, yields: QueryYields) -> Query | None:
        random, names = self._random, list(self._menus)
        make = random.choice(_MAKES) if self._boxes and self._lexicon.pages else "none"
        wanted = random.randint(2, 4) if make == "none" else random.choice((0, 0, 1, 1, 1, 2))
        menus = sorted(random.sample(names, min(wanted, len(names))))
        box = "" if make == "none" else random.choice(self._boxes)
        label = " ".join((make, box, *menus)).replace("/", "")
        if yields.is_hopeless(make) or not (box or len(menus) > 1):
            return None
        values = {name: random.choice(self._menus[name]) for name in menus}
        if not box:
            return Query(values, label)
        values[box], matches = self._words(make)
        share = matches / math.prod(len(self._menus[name]) + 1 for name in menus)
        if share < 2 and make != "word" and len(self._lexicon.pages) > self._page_size:
            return None
        return Query(values, label, round(math.log(max(share, 0.5), BAND_RATIO)))

    def _words(self, make: str) -> tuple[str, int]:
        """What to type, and how many known pages it matches."""
        random, lexicon = self._random, self._lexicon
        # What was found last lies nearest to what has not been found.
        page = lexicon.pages[-1 - int(len(lexicon.pages) * random.random() ** 3)]
        if make == "stem":
            stem = random.choice(page)[:STEM_LETTERS]
            return stem, lexicon.stems[stem]
        if make == "either":
            some = random.choices(lexicon.words, k=random.choice((2, 4, 8)))
            return " ".join(some), sum(lexicon.matches([word]) for word in some)
        length = {"word": 1, "pair": 2, "triple": 3}[make]
        start = random.randrange(max(1, len(page) - length + 1))
        words = page[start : start + length]  # side by side, in case it looks for phrases
        if length == 1 and random.random() < 0.3:
            words = (random.choice(lexicon.words),)
        return " ".join(words), lexicon.matches(words)
