"""What became of a URL, and by which rule."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Self


class State(StrEnum):
    """What became of a URL. Every stored URL is in exactly one state."""

    QUEUED = "queued"
    INDEXED = "indexed"
    FETCHED = "fetched"  # it was read, but is not searchable
    NOTED = "noted"  # its URL is recorded, but its text is not stored
    DUPLICATE = "duplicate"
    REDIRECT = "redirect"
    SKIPPED = "skipped"
    FAILED = "failed"
    GONE = "gone"


class Reason(StrEnum):
    """The rule behind a state. These words are stored and exported, so they never change."""

    NONE = ""
    # Refused without a request.
    SCOPE = "scope"
    PROTOCOL = "protocol"
    EXCLUDED = "excluded"
    NOT_INCLUDED = "not-included"
    DEPTH = "depth"
    URL_TOO_LONG = "url-too-long"
    NOFOLLOW = "nofollow"
    ROBOTS = "robots"
    PRIVATE_ADDRESS = "private-address"
    BINARY = "binary"
    NAMES_ONLY = "names-only"
    INTERACTIVE = "interactive"
    UNSAFE = "unsafe"
    LOOP = "loop"
    SURVEYED = "surveyed"
    TRAP = "trap"
    MAZE = "maze"  # a trap of generated pages that link to each other without end
    IDLE_PARAMETER = "idle-parameter"  # a query parameter that does not change the page
    LOW_YIELD = "low-yield"  # the samples of its URL pattern were no real pages
    HARMFUL = "harmful"
    CRASH = "crash"
    SORT_LINK = "sort-link"
    OFF_TOPIC = "off-topic"
    FORGOTTEN = "forgotten"
    UNLINKED = "unlinked"
    EXTENSION_REFUSED = "extension-refused"
    # Read.
    NOINDEX = "noindex"
    FOLLOW_ONLY = "follow-only"  # it matches --no-index
    LINKS_ONLY = "links-only"
    COPIED = "copied"
    NOARCHIVE = "noarchive"
    CHECKED = "checked"
    UNLISTED = "unlisted"
    IMPORTED = "imported"
    EMPTY = "empty"
    SOFT_404 = "soft-404"
    IDENTICAL = "identical"
    MOVED = "moved"
    SITEMAP = "sitemap"
    FEED = "feed"
    NO_SITEMAP = "no-sitemap"
    NO_LISTING = "no-listing"
    NO_BACKLINK = "no-backlink"
    RESULT_LIST = "result-list"
    EXTENSION_DROPPED = "extension-dropped"
    # Failed.
    NOT_FOUND = "not-found"
    LOGIN = "login"
    BLOCKED = "blocked"
    HTTP_ERROR = "http-error"
    SERVER_ERROR = "server-error"
    RATE_LIMITED = "rate-limited"
    CRAWL_DELAY = "crawl-delay"
    REDIRECT_LOOP = "redirect-loop"
    BAD_REDIRECT = "bad-redirect"
    ROBOTS_UNREACHABLE = "robots-unreachable"
    DNS = "dns"
    UNREACHABLE = "unreachable"
    PROXY = "proxy"
    CERTIFICATE = "certificate"
    TLS = "tls"
    TIMEOUT = "timeout"
    DISCONNECTED = "disconnected"
    BAD_RESPONSE = "bad-response"
    BAD_LISTING = "bad-listing"
    TOO_SLOW = "too-slow"
    TOO_LARGE = "too-large"
    TOO_COMPLEX = "too-complex"
    ENCRYPTED = "encrypted"
    BROKEN = "broken"
    EXTENSION_ERROR = "extension-error"


class Flag(StrEnum):
    """A fact that a verdict's `detail` tells in words, for the code that has to act on it."""

    NONE = ""
    NEEDS_SCRIPTS = "needs-scripts"  # the page is an app shell, and was not rendered
    RENDERED = "rendered"
    RENDER_FAILED = "render-failed"
    PARTIAL = "partial"  # the reader or the server left something out
    TRUNCATED = "truncated"  # an imported archive held only the start of the body
    CHALLENGE = "challenge"  # the server sent a bot challenge
    BAD_CERTIFICATE = "bad-certificate"
    EXTENSION_ERROR = "extension-error"  # also if the page keeps its earlier verdict


@dataclass(frozen=True, slots=True)
class Verdict:
    """The state of a URL, with the rule that decided it and the evidence."""

    state: State
    reason: Reason = Reason.NONE
    detail: str = ""
    """The evidence, for people, such as the robots.txt line. It may quote a page.

    Code never parses it. What code needs is in `subject` and `flag`.
    """
    subject: str = field(default="", compare=False)
    """A redirect's target, a duplicate's original, a trap's pattern, or the cause of a flag."""
    flag: Flag = field(default=Flag.NONE, compare=False)

    @classmethod
    def from_row(cls, state: str, reason: str, detail: str, subject: str, flag: str) -> Self:
        return cls(State(state), Reason(reason), detail, subject, Flag(flag))


QUEUED = Verdict(State.QUEUED)

LIFTED_BY: dict[Reason, tuple[str, ...]] = {
    Reason.NOINDEX: ("ignore_robots", "robot_name"),
    Reason.LINKS_ONLY: ("links_only",),
    Reason.NOARCHIVE: ("ignore_robots", "robot_name"),
    Reason.TOO_LARGE: ("max_size",),
    Reason.TOO_SLOW: ("timeout",),
    Reason.LOW_YIELD: ("allow_trap", "archive"),
}
"""A URL with one of these reasons is requested again when one of its listed options changes."""

HELD_BY = {Reason.SURVEYED: "survey"}
"""These refusals last as long as their option is set, although the URL rules admit the URL."""

CHANGE_REFUSALS = {"robot_name", "allow_network", "allow_trap", "archive", "survey"}
"""When one of these options or a seed's option changes, all refused URLs are checked again."""
