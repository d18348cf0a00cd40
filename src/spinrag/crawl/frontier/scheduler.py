"""The order in which queued URLs are fetched."""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from spinrag.crawl.hosts.host_queue import HostQueue
from spinrag.model.url import host_of
from spinrag.policy.traps.url_pattern import UrlPattern, url_pattern_of
from spinrag.store.db.database import Database
from spinrag.system.bounded import BoundedCache

REMEMBERED_PATTERNS = 50_000
ROUND_URLS = 40  # of one pattern, before the other patterns of its host get their turn
UNPRODUCTIVE_ROUNDS = 2  # by which a link from an unproductive page goes later


class Demand(NamedTuple):
    """What a worker asks of the queue when it commits a batch."""

    wanted: Mapping[str, int]
    """By host, how many jobs it would hold with a full buffer."""
    hosts: Sequence[HostQueue]
    """All hosts that the worker had leased before this commit."""
    newly_leased: Sequence[str]
    jobs_done: int
    """The number of jobs in the batch."""


class HostChoice(NamedTuple):
    """Which hosts get jobs now. A new URL with a priority above `threshold` has to wait."""

    hosts: Collection[str]
    threshold: float = math.inf


class Scheduler:
    """The default order: the URL patterns of a host take turns, so no trap starves real pages.

    An extension may bring a subclass. Methods that get the database run on the store's thread,
    in the transaction of a batch.
    """

    is_exhaustive = True
    """If this is False, the crawl reads no sitemap, probes no trap and retries no host."""
    may_postpone = True
    """Whether a host may put off those of its jobs that are unlikely to give content."""
    is_exclusive = False
    """Whether it writes the rows of any host, so that each commit needs the whole store."""

    def __init__(self) -> None:
        self._queued = BoundedCache[tuple[str, UrlPattern], int](REMEMBERED_PATTERNS)

    def priority_of(self, url: str, text: str, unproductive: int) -> int:
        """Return the priority of a new link: 0 or more, and the lowest goes first.

        Priorities below 0 are kept for what has to go before other links, such as a page's images
        and the URLs that the user's extensions prefer.
        """
        key = (host_of(url), url_pattern_of(url).generic)
        self._queued[key] = queued = self._queued.get(key, 0) + 1
        return queued // ROUND_URLS + UNPRODUCTIVE_ROUNDS * bool(unproductive)

    def buffer_size(self, usual: int) -> int:
        """Return how many jobs of one host to take from the queue at a time."""
        return usual

    def after_commit(self, db: Database, hosts: Collection[str]) -> Collection[str]:
        """Change the queues of `hosts`, which the batch has touched. Return any that got work."""
        return ()

    def choose(self, db: Database, demand: Demand) -> HostChoice:
        return HostChoice(demand.wanted.keys())
