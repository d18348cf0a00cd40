"""What each pattern of one host has yielded. It is stored with the host."""

import json
from dataclasses import dataclass, field
from typing import Self

from spinrag.policy.traps.trials import Extent

MAX_SECTIONS = 50
MAX_FOLDERS = 60
MAX_PATTERNS = 400
FIRST_MAZE_TRIAL = 120


@dataclass(slots=True)
class Yield:
    """Of one pattern."""

    barren: int = 0
    """Suspect pages since the last one that brought anything."""
    details: int = 0
    """Those of them that at least had a new number or image."""
    longest_barren: int = 0
    """The longest such run that did end in a find."""
    finds: int = 0
    let_down: int = 0
    """Barren pages since the last find that were not even suspects."""
    extent: Extent = Extent.UNTRIED
    proof: str = ""
    inbred: float = 0.0
    """Pages with new words that were reached from their own section, as those of a maze are."""
    maze_trial_at: float = FIRST_MAZE_TRIAL
    is_maze: bool = False
    examples: list[str] = field(default_factory=list)
    """Its first URL and its latest, which show what varies."""

    @property
    def is_vouched_for(self) -> bool:
        return self.extent in (Extent.FINITE, Extent.OPEN)


@dataclass(slots=True)
class Section:
    """The patterns under one first segment. They share a budget, as one trap has many patterns."""

    debt: int = 0
    """Barren suspects that no find has made up for."""
    inbred: float = 0.0
    """Since the last maze trial."""
    has_maze: bool = False


@dataclass(slots=True)
class Ledger:
    patterns: dict[str, Yield] = field(default_factory=dict)
    sections: dict[str, Section] = field(default_factory=dict)
    folders: set[str] = field(default_factory=set)
    """The folders within sections that have patterns of their own."""
    idle_parameters: set[str] = field(default_factory=set)

    @classmethod
    def parse(cls, text: str) -> Self:
        patterns, sections, folders, idle = json.loads(text or "[{}, {}, [], []]")
        return cls(
            {
                name: Yield(**row | {"extent": Extent(row["extent"])})
                for name, row in patterns.items()
            },
            {name: Section(**row) for name, row in sections.items()},
            set(folders),
            set(idle),
        )

    def __str__(self) -> str:
        patterns = {name: _fields(row) for name, row in self.patterns.items()}
        sections = {name: _fields(row) for name, row in self.sections.items()}
        return json.dumps([patterns, sections, sorted(self.folders), sorted(self.idle_parameters)])


def _fields(row: Yield | Section) -> dict[str, object]:
    return {name: getattr(row, name) for name in row.__slots__}
