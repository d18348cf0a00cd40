"""Statistics on what each URL pattern of one host has yielded. They are stored with the host."""

import json
from dataclasses import dataclass, field
from itertools import compress
from operator import attrgetter
from typing import Any, NamedTuple, Self

from spinrag.model.job import Job
from spinrag.policy.low_yield.yields import HostYields
from spinrag.policy.traps.novelty import Novelty
from spinrag.policy.traps.probes import Boundedness
from spinrag.policy.traps.url_pattern import is_plain_path, to_wildcard, url_pattern_of

# These limits on the tables of one host keep a trap from filling them.
MAX_SECTIONS = 50
MAX_FOLDERS = 60
MAX_PATTERNS = 400

# Each field of the statistics is stored under its name, or else under this JSON key of format 1.
_STORED_KEYS = {
    "productive": "finds",
    "unproductive": "barren",
    "longest_run": "longest_barren",
    "trusted_unproductive": "let_down",
    "boundedness": "extent",
    "evidence": "proof",
    "empty_page_lacks_codes": "is_blank_bare",
    "negation": "denial",
    "self_linked": "inbred",
    "maze_probes": "maze_trials",
}
_FIELD_NAMES = {key: name for name, key in _STORED_KEYS.items()}


@dataclass(slots=True)
class PatternStats:
    """What the pages of one URL pattern have yielded."""

    productive: int = 0
    unproductive: int = 0
    """The unproductive pages behind untrusted links, since the last productive one."""
    details: int = 0
    """How many of those at least had a new number or image."""
    longest_run: int = 0
    """The longest such run that ended in a productive page."""
    trusted_unproductive: int = 0
    """The unproductive pages behind trusted links, since the last productive page."""
    boundedness: Boundedness = Boundedness.UNTRIED
    evidence: str = ""
    """This says in words how a probe showed that the pattern is endless."""
    empty_page_lacks_codes: bool = False
    """Whether an empty page of the pattern has no images or codes of its own."""
    negation: str = ""
    """A word such as "no" that only the pattern's empty pages have."""
    self_linked: float = 0.0
    """The productive pages that were linked from their own section, as in a maze."""
    maze_probes: int = 0
    is_maze: bool = False
    examples: list[str] = field(default_factory=list)
    """The pattern's first URL and its latest, which show what varies."""

    @property
    def is_bounded(self) -> bool:
        return self.boundedness in (Boundedness.FINITE, Boundedness.OPEN)

    def is_known_name(self, job: Job) -> bool:
        """Return whether the job is one of a fixed set of names, such as a manual's files."""
        return self.boundedness is Boundedness.FINITE and is_plain_path(job.url, job.referrer)


@dataclass(slots=True)
class SectionStats:
    """The budget that all patterns under one first path segment share, as a trap has many."""

    debt: int = 0
    """The unproductive pages behind untrusted links that no productive page has made up for."""
    self_linked: float = 0.0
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
        self.section.debt = max(0, self.section.debt - self.stats.unproductive)
        self.stats.unproductive = self.stats.details = 0

    def count_request(self, job: Job, novelty: Novelty) -> Novelty:
        """Count a request and return its novelty. A detail is productive in a bounded pattern."""
        stats, section = self.stats, self.section
        stats.examples = [*stats.examples[:1], job.url]
        if novelty is Novelty.DETAIL and stats.is_bounded:
            self.clear_debt()
            return Novelty.WORD
        if novelty >= Novelty.WORD:
            stats.productive, stats.trusted_unproductive = stats.productive + 1, 0
            section.debt = max(0, section.debt - 1)
            if job.unproductive:
                stats.longest_run = max(stats.longest_run, stats.unproductive)
                self.clear_debt()
        elif job.unproductive:
            stats.unproductive += 1
            stats.details += novelty is Novelty.DETAIL
            section.debt += not stats.is_known_name(job)
        else:
            stats.trusted_unproductive += 1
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
            if 3 * sum(r.self_linked for r in own) < sum(r.productive for r in own):
                del self.sections[top]

    def add_section(self, url: str) -> None:
        if len(self.sections) < MAX_SECTIONS and not self.has_maze_at_root:
            self.sections.setdefault(url_pattern_of(url).top, SectionStats())

    def add_folder(self, name: str) -> None:
        if len(self.folders) < MAX_FOLDERS:
            self.folders.add(name)

    @classmethod
    def parse(cls, text: str) -> Self:
        patterns, sections, folders, irrelevant, *yields = json.loads(text or "[{}, {}, [], []]")
        for row in patterns.values():
            row["extent"] = Boundedness(row.get("extent", Boundedness.UNTRIED))
        return cls(
            {name: PatternStats(**_as_fields(row)) for name, row in patterns.items()},
            {name: SectionStats(**_as_fields(row)) for name, row in sections.items()},
            set(folders),
            set(irrelevant),
            HostYields.from_json(yields),
        )

    def __str__(self) -> str:
        parts = [self.patterns, self.sections, sorted(self.folders), sorted(self.irrelevant_params)]
        return json.dumps([*parts, *self.yields.to_json()], default=_changed_fields)


def _changed_fields(row: PatternStats | SectionStats) -> dict[str, object]:
    """Leave out the fields that are zero or empty. Such a value must be the field's default."""
    values = _VALUES_OF[type(row)](row)
    return dict(compress(zip(_KEYS_OF[type(row)], values, strict=True), values))


def _as_fields(stored: dict[str, Any]) -> dict[str, Any]:
    return {_FIELD_NAMES.get(key, key): value for key, value in stored.items()}


_VALUES_OF = {kind: attrgetter(*kind.__slots__) for kind in (PatternStats, SectionStats)}
_KEYS_OF = {kind: [_STORED_KEYS.get(name, name) for name in kind.__slots__] for kind in _VALUES_OF}
