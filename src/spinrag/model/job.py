"""The records of a URL in the frontier: as it is found, proposed, listed and fetched."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from spinrag.model.records import record
from spinrag.model.verdict import Verdict

FIRST = -1e6
"""A priority that goes before any other."""
AT_ONCE = 0.0
"""A due time that has always passed."""
NEXT_RUN = 1e15
"""A due time that no clock reaches. The next crawl makes such URLs due at once."""
NO_LABEL = 0
"""The `Job.label` of a link that shows no words."""
EXEMPT = -1
"""The `Job.label` of a URL that a sitemap lists or that was requested before. It is not skipped."""


class JobKind(StrEnum):
    """What a URL is fetched for, which decides how its response is read."""

    PAGE = "page"
    SITEMAP = "sitemap"
    REQUISITE = "requisite"  # what a page needs in order to display
    SUBMISSION = "submission"  # of a search form, or a further page of its results

    @property
    def is_page(self) -> bool:
        """Say whether a job of this kind counts towards --max-pages."""
        return self in (JobKind.PAGE, JobKind.SUBMISSION)


class Purpose(StrEnum):
    """Why a URL is in the queue."""

    CRAWL = ""
    INDEX = "index"  # --links-only noted it
    RECRAWL = "recrawl"
    CHECK = "check"  # as a recrawl, but what is found is only reported


class Via(StrEnum):
    """How one URL led to another."""

    SEED = "seed"
    LINK = "link"
    SYMLINK = "symlink"  # in an FTP listing
    FRAME = "frame"
    REFRESH = "refresh"
    CANONICAL = "canonical"
    NEXT = "next"
    ALTERNATE = "alternate"
    REDIRECT = "redirect"
    SITEMAP = "sitemap"
    FEED = "feed"
    ROBOTS = "robots"  # a Sitemap: line
    CONVENTION = "convention"  # /sitemap.xml
    IMAGE = "image"
    REQUISITE = "requisite"
    ASCENT = "ascent"
    BACKLINK = "backlink"  # it is said to link to a seed
    EXAMPLE = "example"  # --like
    FORM = "form"
    NOFOLLOW = "nofollow"
    HARMFUL = "harmful"  # a link that says "log out" or "delete"
    RECOVERED = "recovered"  # `verify --repair` could not tell how it was found


WEAK = (Via.NOFOLLOW, Via.IMAGE, Via.HARMFUL)
"""Links of these kinds are recorded but not followed."""
SCOPE_EXEMPT = (Via.BACKLINK, Via.EXAMPLE)
"""URLs that were found in these ways need not lie in scope."""
KEPT_BY_REDIRECTS = (*SCOPE_EXEMPT, Via.ASCENT)
"""The target of a redirect inherits these, where it would otherwise get `REDIRECT`."""
SKIPPABLE = (Via.LINK, Via.ALTERNATE, Via.FEED, Via.FRAME, Via.NOFOLLOW)
"""Only URLs that were found in these ways are skipped for the low yield of their pattern."""


class KnownResponse(NamedTuple):
    """What a URL last answered, as far as the next request needs to know."""

    at: float
    etag: str
    last_modified: str
    """This and `etag` are empty unless the response that they validate is stored."""
    lacks_copy: bool
    has_text: bool
    has_failed: bool
    """Whether it gave no page the last time that it was asked."""
    needed_browser: bool = False
    """Whether it was given to the browser, under --render."""


@record
class Job:
    """A stored URL, with all that is needed to judge it and fetch it."""

    id: int
    url: str
    kind: JobKind
    via: Via
    depth: int
    seed: int
    attempts: int = 0
    redirects: tuple[str, ...] = ()
    """The redirects and sitemap indexes that led here since the last page."""
    unproductive: int = 0
    """How many pages in a row on the way here had no new text."""
    crashes: int = 0
    """How often a worker died while this was under way."""
    referrer: str = ""
    memo: str = ""
    """What the extension that proposed the URL wants to know when it is fetched."""
    purpose: Purpose = Purpose.CRAWL
    last: KnownResponse | None = None
    """This is None for the first visit, and for one that a crawl has to make again."""
    features: str = ""
    """The features by which a focused crawl rated the link to it."""
    label: int = NO_LABEL
    """A hash of the kind and the text of that link, which all links such as "Edit" share."""

    @property
    def is_only_noted(self) -> bool:
        """Say whether --links-only may leave out its text. A page that has text keeps it."""
        return self.purpose is not Purpose.INDEX and not (self.last and self.last.has_text)

    @property
    def is_recrawled(self) -> bool:
        return self.purpose in (Purpose.RECRAWL, Purpose.CHECK)


@record
class DiscoveredLink:
    """A URL as it was found, and the verdict on following it."""

    url: str
    kind: JobKind
    via: Via
    depth: int
    seed: int
    parent: int | None
    verdict: Verdict
    redirects: tuple[str, ...] = ()
    unproductive: int = 0
    priority: float = 0
    """The lowest is fetched first."""
    again: bool = False
    """Ask again even if the URL redirected before: a cookie may have changed its answer."""
    note: str = ""
    memo: str = ""
    label: int = NO_LABEL


@dataclass(frozen=True, slots=True)
class Candidate:
    """A URL that an extension proposes, or a link that it has an opinion on."""

    url: str
    via: Via
    kind: JobKind = JobKind.PAGE
    priority: float | None = None
    """The lowest is fetched first. With None, the scheduler decides."""
    refusal: Verdict | None = None
    note: str = ""
    """Why it was chosen, for `why`."""
    memo: str = ""
    """This is stored with the URL, and comes back as `Job.memo`."""
    origin: tuple[int, int] | None = None
    """The id and depth of the page that it comes from, if that is not the current page."""
    is_guess: bool = False
    """A guess lies no deeper than its page, and a real link to its URL later takes its place."""


class ListedEntry(NamedTuple):
    """A URL as a listing or a menu describes it."""

    url: str
    name: str
    type: str
    size: int | None
    modified: float | None
    unread: Verdict | None
    """Why it is indexed by its name alone. It is None for an entry that is followed."""
