"""Walking FTP directories and Gopher menus, whose entries are found in search by their names."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from spinrag.crawl.frontier.link_filter import LinkFilter
from spinrag.crawl.hosts.robots_cache import RobotsCache
from spinrag.crawl.pipeline.page import Page
from spinrag.model.dates import parse_timestamp
from spinrag.model.document import DirectoryEntry, Link
from spinrag.model.job import DiscoveredLink, Job, JobKind, ListedEntry, Via
from spinrag.model.network.request import Request
from spinrag.model.options import Options
from spinrag.model.schemes.ftp import MAX_LISTING_BYTES, decode_name, is_folder, path_of
from spinrag.model.text import byte_size, printable
from spinrag.model.url import MAX_URL_CHARACTERS, UrlResolver, is_web, origin_of
from spinrag.model.verdict import QUEUED, Reason, State, Verdict
from spinrag.policy.traps.ftp_loops import DEPTH_FIRST_LEVEL, alias_verdict
from spinrag.policy.urls.file_extensions import may_be_a_folder

_HIDDEN = Verdict(State.SKIPPED, Reason.ROBOTS, "robots.txt forbids it, so its name is not shown")


def directory_request(job: Job) -> Request:
    is_child = is_folder(job.referrer) and job.url.startswith(job.referrer)
    is_listed, is_link = is_child and job.via is Via.LINK, job.via is Via.SYMLINK
    return Request(job.url, MAX_LISTING_BYTES, is_listed=is_listed, is_symlink=is_link)


class DirectoryWalker:
    """Each method adds what it finds to the page's `entries` and `discovered`."""

    def __init__(self, options: Options, links: LinkFilter, robots: RobotsCache) -> None:
        self._options = options
        self._links = links
        self._url_filter = links.url_filter
        self._robots = robots

    def link_entries(self, page: Page) -> tuple[Link, ...]:
        """Return the entries that are to be opened, or refused. The rest are only named."""
        assert page.parsed
        return self._sort_entries(page, page.job, page.parsed.items)

    def on_redirect(self, page: Page) -> None:
        """Name a file that was tried as a directory, of which no listing has told the size."""
        if is_folder(page.job.url):
            url, headers = page.response.headers.get("location"), page.response.headers
            name = printable(decode_name(path_of(url).rpartition(b"/")[2]))
            size, date = headers.get("content-length"), headers.get("last-modified")
            entry = DirectoryEntry(
                url, name, "file", int(size) if size else None, parse_timestamp(date)
            )
            self._sort_entries(page, replace(page.job, depth=page.job.depth - 1), [entry])

    def _sort_entries(
        self, page: Page, listing: Job, entries: Sequence[DirectoryEntry]
    ) -> tuple[Link, ...]:
        check, resolve = self._url_filter.checker_for_listing(listing), _resolver(listing.url)
        origin, allows = origin_of(listing.url) + "/", self._robots.rule_for(listing)
        noted = State.NOTED  # looked up once: this loop runs for every file of a server
        max_size, depth = self._options.file_bytes, listing.depth + 1
        too_large = Verdict(noted, Reason.TOO_LARGE, f"more than {byte_size(max_size)}")
        only_notes = self._options.links_only and listing.is_only_noted
        page.listing, page.entries = listing, []
        links: dict[str, Link] = {}
        for href, name, type, size, modified, _ in entries:
            if not href or (url := resolve(href)) is None:
                continue
            is_symlink = type == "link" and url.startswith(listing.url) and may_be_a_folder(url)
            if is_symlink:
                url += "/"  # if it is a file, the server will say so
            url = url[: MAX_URL_CHARACTERS + 1]
            verdict, seed = check(url)
            if verdict is QUEUED and size and size > max_size and type != "folder":
                verdict = too_large
            # The robots.txt of another server is not at hand.
            if verdict.state is not noted or not url.startswith(origin):
                links.setdefault(url, Link(url, Via.SYMLINK if is_symlink else Via.LINK, name))
            elif (is_allowed := allows(url)) and not only_notes:
                page.entries.append(ListedEntry(url, name, type, size, modified, verdict))
                continue
            else:
                verdict = verdict if is_allowed else _HIDDEN
                page.discovered.append(
                    DiscoveredLink(url, JobKind.PAGE, Via.LINK, depth, seed, listing.id, verdict)
                )
            if verdict is not _HIDDEN and not is_web(url):  # a web page has a title of its own
                page.entries.append(ListedEntry(url, name, type, size, modified, None))
        return tuple(links.values())

    def check_for_loop(self, page: Page) -> Verdict | None:
        """Refuse a directory that repeats another. If it can be, it is walked by its real path."""
        job, real = page.job, page.response.headers.get("content-location")
        if not (page.parsed and is_folder(job.url)):
            return None
        is_alias = real and real.lower() != job.url.lower()
        loop: Verdict | None
        instead = []
        if is_alias and job.url.startswith(real):
            loop = alias_verdict(real)
        elif is_alias and self._url_filter.in_scope(real, job.seed):
            loop = alias_verdict(real)
            instead.append(self._links.check(job, real, Via.REDIRECT, job.depth))
        elif not (loop := self._url_filter.loops.on_listing(job, page.parsed.items)):
            return None
        page.entries, page.discovered = None, instead
        return loop

    def look_ahead(self, page: Page) -> None:
        """Add the URLs that have to be queued before the links of a page."""
        job, depth = page.job, page.job.depth + 1
        if is_folder(job.url):
            self._probe_depth(page)
            return
        ftp_links = [link for link in page.links if link.url.startswith("ftp")]
        for url, via, _ in ftp_links:  # a link to a directory may lack its closing slash
            if may_be_a_folder(url) and via is Via.LINK and self._links.is_new(url):
                verdict, _ = self._url_filter.check(url, JobKind.PAGE, via, depth, job.seed)
                if verdict.state is State.NOTED:
                    page.discovered.append(self._links.check(job, url + "/", Via.REDIRECT, depth))

    def _probe_depth(self, page: Page) -> None:
        """In a deep tree, send one subdirectory ahead of the rest, to find out if the tree ends."""
        job, depth = page.job, page.job.depth + 1
        for url, via, _ in page.links if depth >= DEPTH_FIRST_LEVEL else ():
            if is_folder(url):
                verdict, seed = self._url_filter.check(url, JobKind.PAGE, via, depth, job.seed)
                if verdict is QUEUED:
                    link = DiscoveredLink(url, JobKind.PAGE, via, depth, seed, job.id, verdict)
                    page.discovered.append(replace(link, priority=-depth))
                    return


def _resolver(url: str) -> Callable[[str], str | None]:
    resolve = UrlResolver(url).resolve
    if not is_folder(url):
        return resolve
    return lambda href: resolve(href) if ":" in href else url + href  # a name, already escaped
