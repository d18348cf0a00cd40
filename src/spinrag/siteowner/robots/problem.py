"""The record for a fault in a robots.txt, and the kinds of faults."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum

from spinrag.model.errors import UsageError


class LintSeverity(StrEnum):
    """How sure it is that a problem is a mistake."""

    ERROR = "error"
    """Some robots, or all, will not read the file as it is meant."""
    WARNING = "warning"
    """The file may be meant this way, but seldom is."""


SEVERITIES = {
    "html": LintSeverity.ERROR,
    "encoding": LintSeverity.ERROR,
    "too-large": LintSeverity.ERROR,
    "misspelt-field": LintSeverity.ERROR,
    "syntax": LintSeverity.ERROR,
    "bad-value": LintSeverity.ERROR,
    "outside-group": LintSeverity.ERROR,
    "never-applies": LintSeverity.ERROR,
    "drops-rules": LintSeverity.WARNING,
    "joined-groups": LintSeverity.WARNING,
    "secret-path": LintSeverity.WARNING,
    "misspelt-agent": LintSeverity.WARNING,
    "unknown-field": LintSeverity.WARNING,
    "relative-sitemap": LintSeverity.WARNING,
    "absent": LintSeverity.WARNING,
}
"""Every kind of problem, with its severity."""


@dataclass(frozen=True, slots=True)
class LintProblem:
    """One fault in a robots.txt, with a remedy."""

    kind: str
    line_number: int | None
    """This is None if the problem concerns the whole file."""
    line: str
    message: str
    remedy: str
    severity: LintSeverity = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "severity", SEVERITIES[self.kind])


def kinds_named(texts: Iterable[str]) -> set[str]:
    """Return the kinds that comma-separated lists of kinds, severities or `any` select."""
    kinds: set[str] = set()
    for word in (part.strip().lower() for text in texts for part in text.split(",")):
        named = {kind for kind, severity in SEVERITIES.items() if word in (kind, severity, "any")}
        if not named:
            choices = ", ".join(("any", *LintSeverity, *SEVERITIES))
            raise UsageError(f"{word!r} is not a kind of problem; choose from {choices}")
        kinds |= named
    return kinds
