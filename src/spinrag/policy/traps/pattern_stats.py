"""Statistics on what each URL pattern of one host has yielded. They are stored with the host."""

import json
from dataclasses import dataclass, field
from itertools import compress
from operator import attrgetter
from typing import NamedTuple, Self

from spinrag.model.job import Job
from spinrag.policy.low_yield.yields import HostYields
from spinrag.policy.traps.novelty import Novelty
from spinrag.policy.traps.probes import Boundedness
from spinrag.policy.traps.url_pattern import is_plain_path, to_wildcard, url_pattern_of

MAX_SECTIONS = 50
MAX_FOLDERS = 60
MAX_PATTERNS = 400


@dataclass(slots=True)
class PatternStats:
    """What the pages of one URL pattern have yielded. The field names are stored as JSON keys."""

    finds: int = 0  # productive pages
    barren: int = 0
    """The unproductive pages behind untrusted links, since the last productive one."""
    details: int = 0
    """How many of those at least had a new number or image."""
    longest_barren: int = 0
    """The longest such run that ended in a productive page."""
    let_down: int = 0
    """The unproductive pages behind trusted links, since the last productive page."""
    extent: Boundedness = Boundedness.UNTRIED
    proof: str = ""
    is_blank_bare: bool = False
    """Whether an empty page of the pattern has no images or codes of its own."""
    denial: str = ""
    """A word such as "no" that only the pattern's empty pages have."""
    inbred: float = 0.0
    """The productive pages that were linked from their own section, as in a maze."""
    maze_trials: int = 0
    is_maze: bool = False
    examples: list[str] = field(default_factory=list)
    """The pattern's first URL and its latest, which show what varies."""

    @property
    def is_bounded(self) -> bool:
        return self.extent in (Boundedness.FINITE, Boundedness.OPEN)

    def is_known_name(self, job: Job) -> bool:
        """Return whether the job is one of a fixed set of names, such as a manual's files."""
        return self.extent is Boundedness.FINITE and is_plain_path(job.url, job.referrer)


@dataclass(slots=True)
class SectionStats:
    """The budget that all patterns under one first path segment share, as a trap has many.

    The field names are stored as JSON keys.
    """

    debt: int = 0
    """The unproductive pages behind untrusted links that no productive page has made up for."""
    inbred: float = 0.0
    """As in `PatternStats`, but for the unprobed patterns, and since the last maze probe."""
    has_maze: bool = False


class PatternRef(NamedTuple):
    """The pattern and the section that a URL belongs to, with their statistics."""

    top: str
    template: str
    """The pattern of the path alone, without the query."""
    pattern: str
    stats: PatternStats
    section: SectionStats

    def clear_debt(self) -> None:
        self.section.debt = max(0, self.section.debt - self.stats.barren)
        self.stats.barren = self.stats.details = 0

    def count_request(self, job: Job, novelty: Novelty) -> Novelty:
        """Count a request and return its novelty. A detail is productive in a bounded pattern."""
        stats, section = self.stats, self.section
        stats.examples = [*stats.examples[:1], job.url]
        if novelty is Novelty.DETAIL and stats.is_bounded:
            self.clear_debt()
            return Novelty.WORD
        if novelty >= Novelty.WORD:
            stats.finds, stats.let_down = stats.finds + 1, 0
            section.debt = max(0, section.debt - 1)
            if job.unproductive:
                stats.longest_barren = max(stats.longest_barren, stats.barren)
                self.clear_debt()
        elif job.unproductive:
            stats.barren += 1
            stats.details += novelty is Novelty.DETAIL
            section.debt += not stats.is_known_name(job)
        else:
            stats.let_down += 1
        return novelty


@dataclass(slots=True)
class HostPatternStats:
    """The statistics of all URL patterns and sections of one host.

    A name in a path stays masked until it is added here, so that no trap can flood the tables.
    """

    patterns: dict[str, PatternStats] = field(default_factory=dict)
    sections: dict[str, SectionStats] = field(default_factory=dict)
    folders: set[str] = field(default_factory=set)
    """The folders within sections that have patterns of their own."""
    irrelevant_params: set[str] = field(default_factory=set)
    yields: HostYields = field(default_factory=HostYields)

    @property
    def debt(self) -> int:
        return sum(section.debt for section in self.sections.values())

    def locate(self, url: str) -> PatternRef:
        parts = url_pattern_of(url)
        top = parts.top if parts.top in self.sections else to_wildcard(parts.top)
        is_named = f"{top}/{parts.folder}" in self.folders
        folder = parts.folder if is_named else to_wildcard(parts.folder)
        template = f"/{top}{'/' * bool(folder)}{folder}{parts.rest}"
        pattern = template + parts.query
        if pattern not in self.patterns and len(self.patterns) >= MAX_PATTERNS:
            pattern = f"/{top}/**"
        stats = self.patterns.get(pattern) or self.patterns.setdefault(pattern, PatternStats())
        section = self.sections.get(top) or self.sections.setdefault("*", SectionStats())
        return PatternRef(top, template, pattern, stats, section)

    @property
    def has_maze_at_root(self) -> bool:
        return "*" in self.sections and self.sections["*"].has_maze

    def drop_maze_sections(self) -> None:
        """Drop sections that a maze at the root made up: their pages seldom link to each other."""
        for top in [top for top in self.sections if top not in ("", "*")]:
            own = [r for name, r in self.patterns.items() if name.startswith(f"/{top}/")]
            if 3 * sum(r.inbred for r in own) < sum(r.finds for r in own):
                del self.sections[top]

    def add_section(self, url: str) -> None:
        if len(self.sections) < MAX_SECTIONS and not self.has_maze_at_root:
            self.sections.setdefault(url_pattern_of(url).top, SectionStats())

    def add_folder(self, name: str) -> None:
        if len(self.folders) < MAX_FOLDERS:
            self.folders.add(name)

    @classmethod
    def parse(cls, text: str) -> Self:
        patterns, sections, folders, idle, *yields = json.loads(text or "[{}, {}, [], []]")
        for row in patterns.values():
            row["extent"] = Boundedness(row.get("extent", Boundedness.UNTRIED))
        return cls(
            {name: PatternStats(**row) for name, row in patterns.items()},
            {name: SectionStats(**row) for name, row in sections.items()},
            set(folders),
            set(idle),
            HostYields.from_json(yields),
        )

    def __str__(self) -> str:
        parts = [self.patterns, self.sections, sorted(self.folders), sorted(self.irrelevant_params)]
        return json.dumps([*parts, *self.yields.to_json()], default=_changed_fields)


def _changed_fields(row: PatternStats | SectionStats) -> dict[str, object]:
    """Leave out the fields that are zero or empty. Such a value must be the field's default."""
    values = _VALUES_OF[type(row)](row)
    return dict(compress(zip(row.__slots__, values, strict=True), values))


_VALUES_OF = {kind: attrgetter(*kind.__slots__) for kind in (PatternStats, SectionStats)}
