"""What the trap rules of one worker share."""

from collections.abc import Callable
from dataclasses import dataclass, field

from spinrag.model.verdict import Reason, State, Verdict
from spinrag.policy.traps.novelty import NoveltyDetector
from spinrag.system.bounded import BoundedCache

LIFT_ALL = "all"
REMEMBERED_URLS = 50_000


@dataclass(frozen=True, slots=True)
class TrapState:
    is_new: Callable[[str], bool]
    """Whether no page has linked to a URL of late."""
    lifted: tuple[str, ...]
    this_year: int
    novelties: NoveltyDetector = field(default_factory=NoveltyDetector)
    pairs: BoundedCache[int, tuple[str, int]] = field(
        default_factory=lambda: BoundedCache(REMEMBERED_URLS)
    )
    claims: BoundedCache[int, int] = field(default_factory=lambda: BoundedCache(REMEMBERED_URLS))

    def lifts(self, *patterns: str) -> bool:
        return any(lifted == LIFT_ALL or lifted in patterns for lifted in self.lifted)


def cut(reason: Reason, pattern: str, evidence: str) -> Verdict:
    """Reports take the first word of the detail for the pattern."""
    return Verdict(State.SKIPPED, reason, f"{pattern} {evidence}")
