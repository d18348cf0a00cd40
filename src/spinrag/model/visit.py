"""One attempt at a URL, as it goes to the store."""

from collections.abc import Sequence
from dataclasses import dataclass

from spinrag.model.document import Document, Link, ParseResult
from spinrag.model.job import Job
from spinrag.model.network.exchange import Exchange
from spinrag.model.records import record
from spinrag.model.verdict import Verdict


@record
class Content:
    digest: bytes
    source: bytes
    document: Document
    charset: str = ""
    """As the header named it. With it, the source can be read again."""


@record
class Visit:
    at: float
    status: int | None = None
    content_type: str = ""
    size: int | None = None
    etag: str = ""
    last_modified: str = ""
    snippet_limit: int | None = None
    """The most characters that a hit may quote, if the page sets a limit."""
    links: tuple[Link, ...] = ()
    content: Content | None = None
    credentialed: bool = False
    """Whether the request carried the user's credentials, so that the page may not be public."""
    exchange: Exchange | None = None
    was_archived: bool = False
    """Whether an earlier copy still holds."""
    noarchive: bool = False
    """Whether the page forbids copies."""
    robots_header: str = ""
    """Its X-Robots-Tag, if that restricts any robot."""
    expires: float | None = None
    """When the page asks to leave search."""
    unindexed: Document | None = None
    """What a page says that has no `content`. A recrawl compares it, and nothing stores it."""


@record
class ParsedPage:
    """A page that was read, until its links are followed."""

    document: Document
    links: tuple[Link, ...]
    body: bytes
    charset: str
    unproductive: int
    """For the links on it."""
    may_follow: bool
    """False if it says nofollow."""


@dataclass(frozen=True, slots=True)
class Rendering:
    """What goes with a page that has been through the browser."""

    source: ParseResult
    """Of the page as it was served."""
    remark: str
    failure: str = ""
    """Why the page had to be read as it was served, if it had."""
    moved_to: str = ""
    """Where a script sent the browser."""
    exchanges: Sequence[Exchange] = ()
    """The recorded requests that the page made."""


@record
class Outcome:
    """What became of a job."""

    job: Job
    verdict: Verdict
    visit: Visit | None = None
    """None if no request was made."""
    due: float | None = None
    """When to try again."""
    attempts: int = 0
    parsed: ParsedPage | None = None
    relevance: float | None = None
