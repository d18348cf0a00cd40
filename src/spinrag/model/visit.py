"""The records of one attempt at a URL, as they go to the store."""

from dataclasses import dataclass
from hashlib import sha256

from spinrag.model.document import Document, Link, ParseResult
from spinrag.model.job import Job
from spinrag.model.network.exchange import Exchange
from spinrag.model.records import record
from spinrag.model.verdict import Verdict

BODY_DIGEST_BYTES = 16


def digest_of(body: bytes) -> bytes:
    return sha256(body).digest()[:BODY_DIGEST_BYTES]


def body_part(digest: bytes) -> bytes:
    """Return the part of a content's digest that stands for its body."""
    return digest[:BODY_DIGEST_BYTES]


@record
class Content:
    """A body and its text. It is stored once under its digest, for all URLs that share it."""

    digest: bytes
    """This is the body's digest, followed by a hash of any changes that extensions made."""
    source: bytes
    document: Document
    charset: str = ""
    """The charset that the header named, which is needed to read the source again."""


@record
class Visit:
    """One request for a URL, and what the response held."""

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
    """Whether the archive already has this response from an earlier visit."""
    noarchive: bool = False
    """Whether the page forbids copies."""
    robots_header: str = ""
    """Its X-Robots-Tag, if that restricts any robot."""
    expires: float | None = None
    """When the page asks to leave search."""
    unindexed: Document | None = None
    """The text of a page that gets no `content`. A recrawl compares it, and nothing stores it."""


@record
class ParsedPage:
    """What the extensions and the link filter need of a page that was read. It is not stored."""

    document: Document
    links: tuple[Link, ...]
    body: bytes
    charset: str
    unproductive: int
    """The `Job.unproductive` that its links get."""
    may_follow: bool
    """This is False if the page says nofollow."""


@dataclass(frozen=True, slots=True)
class Rendering:
    """What is known about a page from rendering it in the browser."""

    source: ParseResult
    """The page as it was served, before its scripts ran."""
    remark: str
    failure: str = ""
    """Why the page had to be read as it was served, if it had."""
    moved_to: str = ""
    """Where a script sent the browser."""


@record
class Outcome:
    """What became of a job."""

    job: Job
    verdict: Verdict
    visit: Visit | None = None
    """This is None if no request was made."""
    due: float | None = None
    """When the job is to be tried again. This is None if it is finished."""
    attempts: int = 0
    parsed: ParsedPage | None = None
    relevance: float | None = None
