"""The records that make up the result of an audit."""

from dataclasses import dataclass
from enum import StrEnum

from spinrag.siteowner.known_robots import Robot


class FindingKind(StrEnum):
    """The kinds of findings. Those of the same severity are reported in this order."""

    BAD_CERTIFICATE = "bad-certificate"
    UNENCRYPTED = "unencrypted"
    BROKEN_LINK = "broken-link"
    BROKEN_ANCHOR = "broken-anchor"
    SIGN_ONLY = "sign-only"
    OPEN_LISTING = "open-listing"
    ROBOTS_SYNTAX = "robots-syntax"
    HIDDEN_NOINDEX = "hidden-noindex"
    SITEMAP_CONFLICT = "sitemap-conflict"
    TRAP = "trap"
    REDIRECT_CHAIN = "redirect-chain"
    LOCKED = "locked"


class Severity(StrEnum):
    """How urgent a finding is. NONE marks something that works as it should."""

    HIGH = "high"
    MEDIUM = "medium"
    LOW = "low"
    NONE = "none"


@dataclass(frozen=True, slots=True)
class Finding:
    """One thing that the audit found at a URL, with its evidence and a remedy."""

    kind: FindingKind
    url: str
    message: str
    severity: Severity
    evidence: tuple[str, ...]
    """These lines quote the site, so treat them as untrusted text."""
    remedy: str


@dataclass(frozen=True, slots=True)
class FindingGroup:
    """The findings that say the same about the URLs of one pattern."""

    kind: FindingKind
    pattern: str
    """This is the URL, with a * for the part in which several URLs differ."""
    count: int
    message: str
    severity: Severity
    evidence: tuple[str, ...]
    """This is the evidence for the first of `urls`."""
    remedy: str
    urls: tuple[str, ...]
    """Each URL is listed once, although robots.txt may have the same fault on several lines."""


@dataclass(frozen=True, slots=True)
class Unchecked:
    """The URLs that the audit left unchecked for one reason."""

    reason: str
    """A short, stable word for programs to read."""
    message: str
    count: int
    examples: tuple[str, ...]


class Share(StrEnum):
    """For how many of the URLs in a part of the site something holds."""

    ALL = "all"
    SOME = "some"
    NONE = "none"


@dataclass(frozen=True, slots=True)
class Permission:
    """What a robot may read and index in one part of the site."""

    part: str
    """An origin with a path of its robots.txt, a top folder or page, or / for the rest."""
    read: Share
    index: Share

    @property
    def in_words(self) -> str:
        if self.read is Share.NONE:
            return "may not read"
        reading = "may read only some pages" if self.read is Share.SOME else "may read"
        if self.index is Share.NONE:
            return f"{reading}, not index"
        if self.read is Share.SOME:
            return reading
        return "may read and index" if self.index is Share.ALL else "may index only some pages"


@dataclass(frozen=True, slots=True)
class RobotAccess:
    """The permissions of a group of robots that the site treats alike."""

    robots: tuple[Robot, ...]
    includes_others: bool
    """Whether they also hold for any robot that the site does not name."""
    parts: tuple[Permission, ...]

    @property
    def who(self) -> str:
        names = ", ".join(robot.token for robot in self.robots)
        return "Any other robot" if self.includes_others else names


@dataclass(frozen=True, slots=True)
class Audit:
    """The result of an audit."""

    url: str
    started: str
    """The start time in UTC, as in 2024-12-31T23:59:59+00:00."""
    seconds: float
    ending: str
    """Why the audit ended: finished, max-pages, max-time or interrupted."""
    probed: bool
    answers: int
    """The number of URLs that the site answered for."""
    counts: dict[FindingKind, int]
    summary: tuple[FindingGroup, ...]
    """The findings by pattern, the most urgent first."""
    findings: tuple[Finding, ...]
    """The findings for each URL, the most urgent first."""
    public_files: tuple[str, ...]
    """The feeds, API answers and files that have a robots directive and are public on purpose."""
    access: tuple[RobotAccess, ...]
    unchecked: tuple[Unchecked, ...]

    def of_kind(self, kind: FindingKind) -> list[Finding]:
        return [finding for finding in self.findings if finding.kind == kind]
