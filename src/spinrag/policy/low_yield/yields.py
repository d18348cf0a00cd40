"""Counts what each URL pattern of a host has given, and decides which patterns to skip."""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntEnum, StrEnum
from itertools import chain
from operator import attrgetter
from typing import Any, Self

from spinrag.model.job import NO_LABEL, Job, Via
from spinrag.policy.low_yield.patterns import (
    ANY_FILTERS,
    PatternGroup,
    has_variable,
    masked_path,
    parameter_patterns,
    patterns_of,
)

FEW_SAMPLES = 4  # for links that page after page shows with the same text, such as "Edit"
MANY_SAMPLES = 12  # for any other link
SAMPLES_PER_LEAD = 25  # that a pattern earns with each real page that one of its samples led to
PROVEN_PAGES = 2  # with so many real pages, a pattern is known to give content
MAX_LABELS = 8  # of the links to the samples of one pattern
MAX_PATTERNS = 600  # past this, the half with the least evidence is forgotten
EXAMPLES = 2  # the URLs that a verdict quotes


class Prospect(IntEnum):
    """What a job is likely to give. The jobs of a host are fetched in this order."""

    CONTENT = 0
    DOUBTFUL = 1  # such as a list, an old version, or a query that has not been tried
    WASTE = 2


class Waste(StrEnum):
    """The kinds of answer that add nothing to a collection, as messages name them."""

    NOINDEX = "noindex pages"
    LOGIN = "logins"
    COPY = "copies"
    VIEW = "views of known pages"
    REDIRECT = "redirects"
    API = "API answers"
    FEED = "feeds"


@dataclass(slots=True)
class PatternYield:
    """What the URLs of one pattern have given. The field names are stored as JSON keys."""

    pages: int = 0
    lists: int = 0
    """The real pages that only list others. They are not counted in `pages`."""
    wasted: dict[str, int] = field(default_factory=dict)
    """The other samples, by their `Waste`."""
    leads: int = 0
    """The real pages that were first found through those samples."""
    labels: dict[str, list[int]] = field(default_factory=dict)
    """For the first labels of the links to those samples: hashes of a few pages that had them."""
    paths: list[int] = field(default_factory=list)
    """Hashes of the first few paths of those samples that differ in more than their numbers."""
    examples: list[str] = field(default_factory=list)
    skipped: int = 0
    has_new_rows: bool = False
    """Whether the parameter has shown further rows of a list, as paging does, and sorting too."""

    @property
    def real(self) -> int:
        return self.pages + self.lists

    @property
    def samples(self) -> int:
        return self.real + sum(self.wasted.values())

    @property
    def copies(self) -> int:
        return self.wasted.get(Waste.COPY, 0) + self.wasted.get(Waste.REDIRECT, 0)

    @property
    def evidence(self) -> str:
        kinds, examples = " and ".join(self.wasted), " and ".join(self.examples)
        return f"gave only {kinds} in {self.samples} samples, such as {examples}"

    def add_waste(self, job: Job, waste: Waste, path: str) -> None:
        """Count a wasted request. `path` is that of its URL, with the numbers masked."""
        self.wasted[waste] = self.wasted.get(waste, 0) + 1
        if self.real:
            return
        if len(self.examples) < EXAMPLES:
            self.examples.append(job.url)
        _note(self.paths, path)
        if str(job.label) in self.labels or len(self.labels) < MAX_LABELS:
            _note(self.labels.setdefault(str(job.label), []), job.referrer)

    def is_low(self, label: int, path: str, names_a_thing: bool) -> bool:
        """Return whether the samples speak against a link with this label and this masked path.

        A URL `names_a_thing` if it has a number or a name in it, and not only a choice of filters.
        """
        if self.real or self.samples < SAMPLES_PER_LEAD * self.leads:
            return False
        if _is_unseen(self.paths, path):
            return False  # /shop/cart/7 says nothing about /shop/item/7
        if not names_a_thing:
            return self.samples >= FEW_SAMPLES
        if str(label) in self.labels:
            return self.is_repeated(label) or self.samples >= MANY_SAMPLES
        # A link with a text of its own may be the only way to its page, although others like it
        # were second ways to known pages.
        return len(self.labels) == MAX_LABELS and self.samples - self.copies >= MANY_SAMPLES

    def gives_only_views(self, path: str) -> bool:
        """Return whether the samples speak against adding this parameter to a masked path."""
        needed = max(MANY_SAMPLES, SAMPLES_PER_LEAD * self.leads)
        return not self.real and self.samples >= needed and not _is_unseen(self.paths, path)

    def take_sample(self, label: int) -> bool:
        """Count a URL that is to be skipped. Return True if it is fetched as a further sample.

        Those are the 1st, 16th, 81st and 256th of the repeated links, and the 1st, 4th, 9th and
        16th of others, and so on.
        """
        self.skipped += 1
        power = 4 if self.is_repeated(label) else 2
        return bool(round(self.skipped ** (1 / power)) ** power == self.skipped)

    def is_repeated(self, label: int) -> bool:
        return label != NO_LABEL and len(self.labels.get(str(label), ())) >= FEW_SAMPLES


_UNKNOWN = PatternYield()
_VALUES_OF = attrgetter(*PatternYield.__slots__)


def _precedence(name: str) -> tuple[int, bool, int]:
    """Prefer the narrowest pattern, except among filters: each would take further samples."""
    return name.count("*"), not name.endswith(ANY_FILTERS), -len(name)


def _is_unseen(hashes: list[int], text: str) -> bool:
    """Return whether `hashes` lacks the hash of a text. A full list counts as having all."""
    return len(hashes) < FEW_SAMPLES and zlib.crc32(text.encode()) not in hashes


def _note(hashes: list[int], text: str) -> None:
    if _is_unseen(hashes, text):
        hashes.append(zlib.crc32(text.encode()))


@dataclass(slots=True)
class HostYields:
    """The yields of the patterns of one host. They are stored with its trap statistics."""

    patterns: dict[str, PatternYield] = field(default_factory=dict)
    values: dict[str, list[str]] = field(default_factory=dict)
    """The first few values of each query parameter."""

    def groups_of(self, url: str) -> Sequence[PatternGroup]:
        return patterns_of(url, self.values)

    def parameters_of(self, url: str) -> dict[str, str]:
        return parameter_patterns(url, self.values)

    @property
    def has_content(self) -> bool:
        return any(one.pages >= PROVEN_PAGES for one in self.patterns.values())

    def names_of(self, url: str) -> list[str]:
        return [*chain.from_iterable(patterns_of(url, self.values))]

    def without_pages(self, url: str) -> list[PatternYield]:
        """Return the yields of those patterns of a URL whose samples were all wasted."""
        yields = map(self.patterns.get, self.names_of(url))
        return [one for one in yields if one and not one.real]

    def to_update(self, names: Iterable[str]) -> Iterator[tuple[str, PatternYield]]:
        """Yield each pattern with its yield, which is added if there is none yet."""
        if len(self.patterns) > MAX_PATTERNS:
            ranked = sorted(self.patterns.items(), key=lambda p: (-p[1].skipped, -p[1].samples))
            self.patterns = dict(ranked[: MAX_PATTERNS // 2])
        for name in names:
            yield name, self.patterns.get(name) or self.patterns.setdefault(name, PatternYield())

    def low_pattern(self, job: Job) -> str | None:
        """Return the pattern for which a job should be skipped, if there is one.

        Each parameter of its URL must have been sampled, since one that is new may change
        everything. Of two patterns with a wildcard in their path, one with real pages prevails.
        """
        path, low = masked_path(job.url), list[str]()
        for group in self.groups_of(job.url):
            yields = self._yields_of(group)
            if all(one.real >= PROVEN_PAGES for one in yields):
                low = [name for name in low if "*" not in name.partition("?")[0]]
                break
            needed = 1 if any(one.is_repeated(job.label) for one in yields) else FEW_SAMPLES
            if all(one.real or one.samples >= needed for one in yields):
                link = job.label, path, any(map(has_variable, group))
                low += (name for name in group if self.patterns[name].is_low(*link))
        return min(low, key=_precedence, default=None)

    def prospect_of(self, job: Job) -> Prospect:
        groups = [self._yields_of(group) for group in self.groups_of(job.url)]
        yields = [one for group in groups for one in group]
        if not any(all(one.pages >= PROVEN_PAGES for one in group) for group in groups):
            if any(one.wasted and not (one.real or one.leads) for one in yields):
                return Prospect.WASTE
            is_list = any(one.lists + one.leads > one.pages for one in yields)
            if is_list or "?" in job.url or job.via is Via.ALTERNATE:
                return Prospect.DOUBTFUL
        return Prospect.CONTENT

    def yield_of(self, name: str) -> PatternYield:
        return self.patterns.get(name, _UNKNOWN)

    def _yields_of(self, group: PatternGroup) -> list[PatternYield]:
        return [*map(self.yield_of, group)]

    def to_json(self) -> list[object]:
        """Leave out the patterns with one real page, as most of them will never match another."""
        real: dict[str, object] = {}
        wasted: dict[str, object] = {}
        for name, one in self.patterns.items():
            if not (pages := one.pages + one.lists):
                wasted[name] = dict(zip(one.__slots__, _VALUES_OF(one), strict=True))
            elif pages > 1 or one.wasted:
                real[name] = one.pages, one.lists
        return [real, wasted, self.values]

    @classmethod
    def from_json(cls, stored: list[dict[str, Any]]) -> Self:
        real, wasted, values = stored or ({}, {}, {})  # format 1 has none
        patterns = {name: PatternYield(*counts) for name, counts in real.items()}
        return cls(patterns | {name: PatternYield(**row) for name, row in wasted.items()}, values)
