"""The order in which the pages of a host are fetched."""

from collections import Counter
from typing import Protocol

from spinrag.model.url import host_of
from spinrag.policy.traps.url_pattern import UrlPattern, shape_of

REMEMBERED_PATTERNS = 50_000
ROUND_URLS = 40
SUSPECT_ROUNDS = 2  # by which a link from a barren page goes later


class PriorityPolicy(Protocol):
    reads_sitemaps: bool

    def priority_of(self, url: str, text: str, barren: int) -> int:
        """Of a link with this text. The lowest goes first.

        A course gives 0 or more. What is below 0 goes before any of its links: that is kept for
        scouts, such as the folder by which `crawl/pipeline/ftp_folders.py` looks for the
        bottom of a deep tree.
        """


class Unordered:
    """The course of a focused crawl leaves the order to ratings, which replace its 0."""

    reads_sitemaps = True

    def priority_of(self, url: str, text: str, barren: int) -> int:
        return 0


class RoundRobinByPattern:
    """The patterns of a host take turns, a round at a time, so that no trap starves real pages."""

    reads_sitemaps = True

    def __init__(self) -> None:
        self._queued = Counter[tuple[str, UrlPattern]]()

    def priority_of(self, url: str, text: str, barren: int) -> int:
        if len(self._queued) > REMEMBERED_PATTERNS:
            self._queued.clear()
        key = (host_of(url), shape_of(url).generic)
        self._queued[key] += 1
        return self._queued[key] // ROUND_URLS + SUSPECT_ROUNDS * bool(barren)
