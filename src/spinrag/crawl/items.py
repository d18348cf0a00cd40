"""From the lines of a listing or a menu to links, and to names in search."""

from collections.abc import Sequence

from spinrag.crawl.discovery import Discovery
from spinrag.crawl.frontier import Frontier
from spinrag.crawl.origins import Origins
from spinrag.model.document import Item, Link
from spinrag.model.job import Job, Kind, Listed, Sighting, Via
from spinrag.model.options import Options
from spinrag.model.text import byte_size
from spinrag.model.url import MAX_URL_CHARACTERS, Base, is_web, origin_of
from spinrag.model.verdict import QUEUED, Reason, State, Verdict
from spinrag.policy.ftp import may_be_a_folder

_HIDDEN = Verdict(State.SKIPPED, Reason.ROBOTS, "robots.txt forbids it, so its name is not shown")


class Items:
    def __init__(
        self, options: Options, frontier: Frontier, discovery: Discovery, origins: Origins
    ) -> None:
        self._max_size = options.max_size
        self._too_large = Verdict(
            State.NOTED, Reason.TOO_LARGE, f"more than {byte_size(options.max_size)}"
        )
        self._frontier = frontier
        self._discovery = discovery
        self._origins = origins

    def take(self, listing: Job, items: Sequence[Item]) -> tuple[Link, ...]:
        """Record what `listing` says. What is to be opened, or refused, comes back as links."""
        if not items:
            return ()
        judge, resolve = self._discovery.admission.judge, Base(listing.url).resolve
        origin, allows = origin_of(listing.url) + "/", self._origins.robots_rule(listing)
        depth = listing.depth + 1
        found: list[Listed] = []
        links: dict[str, Link] = {}
        for href, name, type, size, modified, _ in items:
            if not href or (url := resolve(href)) is None:
                continue
            via = Via.LINK
            if type == "link" and url.startswith(listing.url) and may_be_a_folder(url):
                url, via = url + "/", Via.SYMLINK  # if it is a file, the server will say so
            url = url[: MAX_URL_CHARACTERS + 1]
            verdict, seed = judge(url, Kind.PAGE, via, depth, listing.seed)
            if verdict is QUEUED and size and size > self._max_size and type != "folder":
                verdict = self._too_large
            # The robots.txt of another server is not at hand.
            is_unread = verdict.state is State.NOTED and url.startswith(origin)
            if is_unread and not allows(url):
                is_unread = False
                self._frontier.sight(
                    Sighting(url, Kind.PAGE, via, depth, seed, listing.id, _HIDDEN)
                )
            elif not is_unread:
                links.setdefault(url, Link(url, via, name))
            if not is_web(url):  # a web page has a title of its own
                found.append(
                    Listed(url, name, type, size, modified, verdict if is_unread else None)
                )
        self._frontier.describe(listing, found)
        return tuple(links.values())
