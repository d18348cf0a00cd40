"""What a recrawl finds."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple


class ChangeKind(StrEnum):
    ADDED = "added"
    CHANGED = "changed"
    GONE = "gone"


class FindingStatus(StrEnum):
    """How far a difference has come on its way to `changes`."""

    WAITING = "waiting"  # its answer is pending
    ACCEPTED = "accepted"  # it has yet to be told from noise
    REPORTED = "reported"
    REPEATED = "repeated"  # a recrawl that only checked has reported it before
    NOISE = "noise"


class ShownLink(NamedTuple):
    """A link or an image in the main part of a page."""

    label: str
    url: str
    is_image: bool = False

    def __str__(self) -> str:
        return f"{'(image) ' * self.is_image}{self.label} → {self.url}".replace("  ", " ")


@dataclass(frozen=True, slots=True)
class ComparedVersion:
    """What a page says to a reader, in the form in which two versions of it are compared."""

    lines: tuple[str, ...]
    """Its title, its description and the lines of its text."""
    links: tuple[ShownLink, ...] = ()
