"""What each pattern of one host has yielded. It is stored with the host."""

import json
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from spinrag.model.job import Job
from spinrag.policy.traps.novelty import Novelty
from spinrag.policy.traps.probes import Boundedness
from spinrag.policy.traps.url_pattern import is_plain, shape_of, unnamed

MAX_SECTIONS = 50
MAX_FOLDERS = 60
MAX_PATTERNS = 400


@dataclass(slots=True)
class PatternStats:
    """Of one pattern."""

    finds: int = 0
    barren: int = 0
    """Suspect pages since the last one that was a find."""
    details: int = 0
    """Those of them that at least had a new number or image."""
    longest_barren: int = 0
    """The longest such run that did end in a find."""
    let_down: int = 0
    """Barren pages behind trusted links, since the last find."""
    extent: Boundedness = Boundedness.UNTRIED
    proof: str = ""
    is_blank_bare: bool = False
    """Whether a blank page of it has no images or codes of its own."""
    denial: str = ""
    """A word such as "no" that only its blank pages have."""
    inbred: float = 0.0
    """Finds that were reached from their own section, as those of a maze are."""
    maze_trials: int = 0
    is_maze: bool = False
    examples: list[str] = field(default_factory=list)
    """Its first URL and its latest, which show what varies."""

    @property
    def is_vouched_for(self) -> bool:
        return self.extent in (Boundedness.FINITE, Boundedness.OPEN)

    def is_known_name(self, job: Job) -> bool:
        """Whether the job is one of a fixed set of names, such as the files of a manual."""
        return self.extent is Boundedness.FINITE and is_plain(job.url, job.referrer)


@dataclass(slots=True)
class SectionStats:
    """The patterns under one first segment. They share a budget, as one trap has many patterns."""

    debt: int = 0
    """Barren suspects that no find has made up for."""
    inbred: float = 0.0
    """In untried patterns, since the last maze trial."""
    has_maze: bool = False


class PatternRef(NamedTuple):
    """Where a URL stands in the ledger."""

    top: str
    template: str
    """The pattern of its path."""
    pattern: str
    record: PatternStats
    section: SectionStats

    def forgive(self) -> None:
        self.section.debt = max(0, self.section.debt - self.record.barren)
        self.record.barren = self.record.details = 0

    def enter(self, job: Job, novelty: Novelty) -> Novelty:
        """Enter what a request brought. A detail is a find in a pattern that is known to end."""
        record, section = self.record, self.section
        record.examples = [*record.examples[:1], job.url]
        if novelty is Novelty.DETAIL and record.is_vouched_for:
            self.forgive()
            return Novelty.WORD
        if novelty >= Novelty.WORD:
            record.finds, record.let_down = record.finds + 1, 0
            section.debt = max(0, section.debt - 1)
            if job.barren:
                record.longest_barren = max(record.longest_barren, record.barren)
                self.forgive()
        elif job.barren:
            record.barren += 1
            record.details += novelty is Novelty.DETAIL
            section.debt += not record.is_known_name(job)
        else:
            record.let_down += 1
        return novelty


@dataclass(slots=True)
class HostPatternStats:
    """A name in a path stays masked until it has earned its place, so no trap can flood this."""

    patterns: dict[str, PatternStats] = field(default_factory=dict)
    sections: dict[str, SectionStats] = field(default_factory=dict)
    folders: set[str] = field(default_factory=set)
    """The folders within sections that have patterns of their own."""
    idle_parameters: set[str] = field(default_factory=set)

    @property
    def has_debt(self) -> bool:
        return any(section.debt for section in self.sections.values())

    def place(self, url: str) -> PatternRef:
        shape = shape_of(url)
        top = shape.top if shape.top in self.sections else unnamed(shape.top)
        folder = shape.folder if f"{top}/{shape.folder}" in self.folders else unnamed(shape.folder)
        template = f"/{top}{'/' * bool(folder)}{folder}{shape.rest}"
        pattern = template + shape.query
        if pattern not in self.patterns and len(self.patterns) >= MAX_PATTERNS:
            pattern = f"/{top}/**"
        record = self.patterns.get(pattern) or self.patterns.setdefault(pattern, PatternStats())
        section = self.sections.get(top) or self.sections.setdefault("*", SectionStats())
        return PatternRef(top, template, pattern, record, section)

    @property
    def has_maze_at_root(self) -> bool:
        return "*" in self.sections and self.sections["*"].has_maze

    def drop_chance_sections(self) -> None:
        """With a maze at the root, a name whose pages seldom lead to each other is one of its."""
        for top in [top for top in self.sections if top not in ("", "*")]:
            own = [r for name, r in self.patterns.items() if name.startswith(f"/{top}/")]
            if 3 * sum(r.inbred for r in own) < sum(r.finds for r in own):
                del self.sections[top]

    def name_section(self, url: str) -> None:
        if len(self.sections) < MAX_SECTIONS and not self.has_maze_at_root:
            self.sections.setdefault(shape_of(url).top, SectionStats())

    def name_folder(self, name: str) -> None:
        if len(self.folders) < MAX_FOLDERS:
            self.folders.add(name)

    @classmethod
    def parse(cls, text: str) -> Self:
        patterns, sections, folders, idle = json.loads(text or "[{}, {}, [], []]")
        for row in patterns.values():
            row["extent"] = Boundedness(row.get("extent", Boundedness.UNTRIED))
        return cls(
            {name: PatternStats(**row) for name, row in patterns.items()},
            {name: SectionStats(**row) for name, row in sections.items()},
            set(folders),
            set(idle),
        )

    def __str__(self) -> str:
        parts = [self.patterns, self.sections, sorted(self.folders), sorted(self.idle_parameters)]
        return json.dumps(parts, default=_changed_fields)


def _changed_fields(row: PatternStats | SectionStats) -> dict[str, object]:
    blank = _BLANK[type(row)]
    return {
        name: value
        for name in row.__slots__
        if (value := getattr(row, name)) != getattr(blank, name)
    }


_BLANK = {PatternStats: PatternStats(), SectionStats: SectionStats()}
