"""Keeps one queue and one robots cache for each host that a worker makes requests to."""

from collections.abc import Callable
from dataclasses import dataclass
from weakref import WeakValueDictionary

from spinrag.crawl.frontier.frontier import Frontier
from spinrag.crawl.hosts.host_queue import HostQueue
from spinrag.crawl.hosts.origin_health import OriginHealth
from spinrag.crawl.hosts.robots_cache import RobotsCache
from spinrag.model.host import Lease
from spinrag.store.frontier.leases import read_host
from spinrag.system.bounded import BoundedCache

REMEMBERED_HOSTS = 500  # that were looked up, and that may have no lease to keep them


@dataclass(frozen=True, slots=True, weakref_slot=True)
class HostSession:
    """All that a worker keeps in memory for one host."""

    host: HostQueue
    health: OriginHealth
    robots: RobotsCache


class HostRegistry:
    """Invariant: a host has one throttle and one count of connections, leased or not."""

    def __init__(self, frontier: Frontier, make_session: Callable[[Lease], HostSession]) -> None:
        self._frontier = frontier
        self._make_session = make_session
        self._in_use: WeakValueDictionary[str, HostSession] = WeakValueDictionary()
        self._looked_up = BoundedCache[str, HostSession](REMEMBERED_HOSTS)

    def on_lease(self, lease: Lease) -> HostSession:
        if session := self._looked_up.get(name := lease.state.name):
            session.host.adopt(lease)
        else:
            session = self._in_use[name] = self._make_session(lease)
        return session

    async def look_up(self, name: str) -> HostSession:
        """Return the session of any host, for a request that is no job, such as for a script.

        Another worker may own that host, so such a request needs `ConnectionLimits.may_request`.
        """
        if (session := self._in_use.get(name)) is None:
            known = await self._frontier.in_store(lambda db: read_host(db, name))
            session = self._in_use.setdefault(name, self._make_session(known))
        self._looked_up[name] = session
        return session
