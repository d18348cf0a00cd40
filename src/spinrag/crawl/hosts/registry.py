"""One way in to each host, for the crawl's own requests and for those of a browser."""

from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass
from weakref import WeakValueDictionary

from spinrag.crawl.frontier.frontier import Frontier
from spinrag.crawl.hosts.host_queue import HostQueue
from spinrag.crawl.hosts.robots_cache import RobotsCache
from spinrag.extensions.render import queries as render_queries
from spinrag.model.host import Lease

REMEMBERED_HOSTS = 500  # that pages loaded from, and that may have no lease to keep them


@dataclass(frozen=True, slots=True, weakref_slot=True)
class HostSession:
    host: HostQueue
    origins: RobotsCache


class HostRegistry:
    """Invariant: a host has one pace and one count of connections, leased or not."""

    def __init__(self, frontier: Frontier, make: Callable[[Lease], HostSession]) -> None:
        self._frontier = frontier
        self._make = make
        self._in_use: WeakValueDictionary[str, HostSession] = WeakValueDictionary()
        self._recent: OrderedDict[str, HostSession] = OrderedDict()

    def leased(self, lease: Lease) -> HostSession:
        if entrance := self._recent.get(name := lease.state.name):
            entrance.host.take_up(lease)
        else:
            entrance = self._in_use[name] = self._make(lease)
        return entrance

    async def to(self, name: str) -> HostSession:
        """For a page that loads from this host."""
        if (entrance := self._in_use.get(name)) is None:
            known = await self._frontier.in_store(lambda db: render_queries.known_of(db, name))
            entrance = self._in_use.setdefault(name, self._make(known))
        self._recent[name] = entrance
        self._recent.move_to_end(name)
        if len(self._recent) > REMEMBERED_HOSTS:
            self._recent.popitem(last=False)
        return entrance
