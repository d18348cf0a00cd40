"""What `verify` reports."""

from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True, slots=True)
class Damage:
    part: Literal["store", "index", "archive"]
    message: str
    """What is damaged, in a whole sentence."""


@dataclass(frozen=True, slots=True)
class Verified:
    ok: bool
    """Whether the collection is whole now: either nothing was damaged, or all was repaired."""
    damage: tuple[Damage, ...]
    """What was found, before any repair."""
    repaired: bool
    queued: int
    """How many URLs the repair has queued for the next recrawl."""
    set_aside: tuple[str, ...]
    """The paths under which the repair has kept the damaged files."""
    notes: tuple[str, ...]


@dataclass(slots=True)
class RepairLog:
    """What the steps of one repair have done so far."""

    queued: set[int] = field(default_factory=set)
    """The ids of the URLs."""
    set_aside: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
