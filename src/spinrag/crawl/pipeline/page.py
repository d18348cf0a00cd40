"""One response on its way through the page pipeline."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from spinrag.extract.formats import Reader
from spinrag.extract.sitemap.reader import SitemapEntry
from spinrag.model.document import Link, ParseResult
from spinrag.model.job import DiscoveredLink, Job, JobKind, ListedEntry
from spinrag.model.network.exchange import Exchange
from spinrag.model.network.response import Failure, Response
from spinrag.model.visit import Rendering, Visit
from spinrag.policy.robots.meta_tags import UNRESTRICTED, RobotsMeta, parse_robots_meta
from spinrag.policy.traps.novelty import PageSample


@dataclass(slots=True)
class Page:
    """The first group of fields is given. The steps of the pipeline fill in the second."""

    job: Job
    response: Response
    robot_name: str | None = None
    """The name whose robots directives apply. With None, they are ignored."""
    may_be_page: bool = True
    """Whether the URL is in scope as a page, also if it was queued as a requisite or a sitemap."""
    is_conditional: bool = False
    """Whether the request had If-None-Match or If-Modified-Since."""
    is_probe: bool = False
    """Whether trap detection made the URL up. Nothing of such a page is stored."""
    rendering: Rendering | None = None
    """Set by an extension that has replaced the body by what the page's scripts make of it."""
    custom_reader: Reader | None = None
    """Set if an extension of the user's reads this format."""
    subrequests: Sequence[Exchange] = ()
    """The recorded requests that the page made in a browser."""
    requisites: Sequence[str] = ()
    """The URLs of the files that the page needs before and after its scripts run in a browser."""
    release: Callable[[], object] = tuple
    """Frees the host's connection early. Call it before making other requests to the host."""

    visit: Visit = field(init=False)
    failure: Failure | None = None
    reader: Reader | None = None
    is_file: bool = False
    """Whether the body is a file that is not to be searched, such as an image."""
    digest: bytes = b""
    parsed: ParseResult | None = None
    links: tuple[Link, ...] = ()
    is_read: bool = False
    """Whether it is a page that passed all steps, so that its links may be followed."""
    sitemap: list[SitemapEntry] | None = None
    """The entries of a sitemap or a feed that could be read."""
    listing: Job = field(init=False)
    entries: list[ListedEntry] | None = None
    """The entries of an FTP directory or a Gopher menu. `listing` is the job that lists them."""
    discovered: list[DiscoveredLink] = field(default_factory=list)
    """The URLs to store beside `links`, such as the target of a redirect."""

    @property
    def robots(self) -> RobotsMeta:
        """The robots directives in the headers, and in the meta tags as far as they are read."""
        if self.robot_name is None:
            return UNRESTRICTED
        meta = self.parsed.document.meta if self.parsed else ()
        if self.rendering:
            meta += self.rendering.source.document.meta
        headers = self.response.headers.all("x-robots-tag")
        return parse_robots_meta(self.robot_name, meta, headers, time.time())

    @property
    def sample(self) -> PageSample:
        assert self.parsed
        document, is_static = self.parsed.document, self.visit.etag and self.visit.last_modified
        return PageSample.of(self.job.url, document, self.links, bool(is_static))

    def treat_as_page(self) -> None:
        """Make a page of a requisite or a sitemap, or the links to it would find its URL taken."""
        if not self.job.kind.is_page:
            self.job = replace(self.job, kind=JobKind.PAGE)
