"""Defines the records in which `verify` reports its results."""

from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True, slots=True)
class Damage:
    """One fault that `verify` has found."""

    part: Literal["store", "index", "archive", "vectors"]
    message: str


@dataclass(frozen=True, slots=True)
class Verified:
    """The result of `verify`."""

    ok: bool
    """This is true if nothing was damaged, or if all was repaired."""
    damage: tuple[Damage, ...]
    """This is what was found before any repair."""
    repaired: bool
    queued: int
    """This many URLs were queued for the next recrawl."""
    set_aside: tuple[str, ...]
    """The repair has kept the damaged files under these paths."""
    notes: tuple[str, ...]


@dataclass(slots=True)
class RepairLog:
    """Collects what the steps of one repair have done so far."""

    queued: set[int] = field(default_factory=set)  # the ids of URLs
    set_aside: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
