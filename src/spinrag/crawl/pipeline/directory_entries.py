"""From the lines of a listing or a menu to links, and to names in search."""

from collections.abc import Callable, Sequence

from spinrag.crawl.frontier.frontier import Frontier
from spinrag.crawl.frontier.link_filter import LinkFilter
from spinrag.crawl.hosts.robots_cache import RobotsCache
from spinrag.model.document import DirectoryEntry, Link
from spinrag.model.job import DiscoveredLink, Job, JobKind, Listed, Via
from spinrag.model.options import Options
from spinrag.model.schemes.ftp import is_folder
from spinrag.model.text import byte_size
from spinrag.model.url import MAX_URL_CHARACTERS, Base, is_web, origin_of
from spinrag.model.verdict import QUEUED, Reason, State, Verdict
from spinrag.policy.urls.ftp import may_be_a_folder

_HIDDEN = Verdict(State.SKIPPED, Reason.ROBOTS, "robots.txt forbids it, so its name is not shown")


class DirectoryEntries:
    def __init__(
        self, options: Options, frontier: Frontier, discovery: LinkFilter, origins: RobotsCache
    ) -> None:
        self._max_size = options.file_bytes
        self._links_only = options.links_only
        self._too_large = Verdict(
            State.NOTED, Reason.TOO_LARGE, f"more than {byte_size(self._max_size)}"
        )
        self._frontier = frontier
        self._discovery = discovery
        self._origins = origins

    def take(self, listing: Job, items: Sequence[DirectoryEntry]) -> tuple[Link, ...]:
        """Record what `listing` says. What is to be opened, or refused, comes back as links."""
        if not items:
            return ()
        judge, resolve = self._discovery.admission.judge_for(listing), _resolver(listing.url)
        origin, allows = origin_of(listing.url) + "/", self._origins.robots_rule(listing)
        noted = State.NOTED  # looked up once: this loop runs for every file of a server
        only_notes = self._links_only and listing.is_only_noted
        found: list[Listed] = []
        links: dict[str, Link] = {}
        for href, name, type, size, modified, _ in items:
            if not href or (url := resolve(href)) is None:
                continue
            is_symlink = type == "link" and url.startswith(listing.url) and may_be_a_folder(url)
            if is_symlink:
                url += "/"  # if it is a file, the server will say so
            url = url[: MAX_URL_CHARACTERS + 1]
            verdict, seed = judge(url)
            if verdict is QUEUED and size and size > self._max_size and type != "folder":
                verdict = self._too_large
            # The robots.txt of another server is not at hand.
            if verdict.state is not noted or not url.startswith(origin):
                links.setdefault(url, Link(url, Via.SYMLINK if is_symlink else Via.LINK, name))
            elif allows(url) and only_notes:
                way = (Via.LINK, listing.depth + 1, seed, listing.id)
                self._frontier.sight(DiscoveredLink(url, JobKind.PAGE, *way, verdict))
            elif allows(url):
                found.append(Listed(url, name, type, size, modified, verdict))
                continue
            else:
                way = (Via.LINK, listing.depth + 1, seed, listing.id)
                self._frontier.sight(DiscoveredLink(url, JobKind.PAGE, *way, _HIDDEN))
                continue
            if not is_web(url):  # a web page has a title of its own
                found.append(Listed(url, name, type, size, modified, None))
        self._frontier.describe(listing, found)
        return tuple(links.values())


def _resolver(url: str) -> Callable[[str], str | None]:
    resolve = Base(url).resolve
    if not is_folder(url):
        return resolve
    return lambda href: resolve(href) if ":" in href else url + href  # a name, already escaped
