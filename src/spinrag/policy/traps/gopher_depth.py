"""Tells an endless Gopher server from a large one. URLs are in the web form of `gopher_urls`.

Real menus are so terse and so alike that their text proves little, and a server may know just which
selectors its trap hands out. But a real tree of menus has a bottom, and following a few of its own
links straight down will find it.
"""

from collections import defaultdict
from dataclasses import dataclass
from enum import Enum, auto

from spinrag.model.job import Job
from spinrag.model.url import origin_of, split
from spinrag.model.verdict import Reason, Verdict
from spinrag.policy.traps.gopher_urls import may_have_links
from spinrag.policy.traps.novelty import PageSample
from spinrag.policy.traps.probes import Probe, ProbeFailedError
from spinrag.policy.traps.state import TrapState, trap_verdict
from spinrag.policy.traps.url_pattern import repeats_itself

PROBE_INTERVAL = 100  # menus of one pattern; the interval grows while all looks well
PROBE_LEVELS = 16  # below a menu: more than people nest their folders
TRIES_PER_LEVEL = 12  # among the menus of one level, to find one that leads on
# The last resort, for a trap that passes for a long series: this many menus without new text,
# of one pattern, further than this from the seed.
MAX_DEEP_MENUS = 5_000
DEEP_LEVEL = 8


class _Descent(Enum):
    BOTTOM = auto()
    MORE = auto()  # which a long series of pages has too
    EVER_LONGER = auto()


@dataclass(slots=True)
class _MenuStats:
    """What is known about the menus of one pattern."""

    menus: int = 0
    deep_menus: int = 0
    probe_at: int = PROBE_INTERVAL
    descent: _Descent | None = None
    probe_depth: int = 0


class DepthProbe:
    """Follows the menus of one host downwards now and then, to see whether they end."""

    def __init__(self, state: TrapState) -> None:
        self._is_new = state.is_new
        self._stats = defaultdict[str, _MenuStats](_MenuStats)

    def review(self, job: Job, label: str, verdict: Verdict | None) -> Probe[Verdict | None]:
        """Return the final verdict on a job, given the `verdict` of the rules for the web."""
        if verdict and (verdict.reason is Reason.MAZE or repeats_itself(job.url)):
            return verdict
        if not may_have_links(job.url):
            return None
        stats = self._stats[label]
        if stats.menus >= stats.probe_at or (verdict and not stats.descent):
            stats.descent = yield from self._descend(job.url)
            stats.probe_depth = job.depth
            stats.probe_at = stats.menus + max(PROBE_INTERVAL, 0 if verdict else stats.menus)
        if verdict and (stats.descent is not _Descent.BOTTOM or job.unproductive > PROBE_LEVELS):
            return verdict
        if stats.descent is _Descent.EVER_LONGER and _extends(job.url, job.referrer):
            if job.depth >= stats.probe_depth:
                evidence = "has nested menus with ever longer selectors"
                return trap_verdict(Reason.TRAP, label, evidence)
        if job.unproductive and job.depth > DEEP_LEVEL:
            if stats.deep_menus >= MAX_DEEP_MENUS:
                evidence = f"has over {MAX_DEEP_MENUS:,} menus with little text"
                return trap_verdict(Reason.TRAP, label, evidence)
            stats.deep_menus += 1
        stats.menus += 1
        return None

    def _descend(self, start: str) -> Probe[_Descent]:
        level, seen, last_index, has_grown = [start], {start}, 0, True
        for _ in range(PROBE_LEVELS):
            for attempt in range(min(len(level), TRIES_PER_LEVEL)):
                index = (last_index - attempt) % len(level)  # the way down seldom moves
                try:
                    page = yield level[index]
                except ProbeFailedError:
                    continue
                if page and (onward := self._onward_menus(page, seen)):
                    break
            else:
                return _Descent.BOTTOM
            has_grown &= _extends(onward[0], level[index])
            level, last_index = onward, index
            seen.update(onward)
        return _Descent.EVER_LONGER if has_grown else _Descent.MORE

    def _onward_menus(self, page: PageSample, seen: set[str]) -> list[str]:
        """Return a menu's new menus: those beneath it, if it has any, and never those above it."""
        server = origin_of(page.url).partition(":")[2]
        menus = [
            url
            for url in dict.fromkeys(link.url for link in page.links)
            if may_have_links(url) and origin_of(url).endswith(server)
            if url not in seen and self._is_new(url) and not _extends(page.url, url)
        ]
        return [url for url in menus if _extends(url, page.url)] or menus


def _extends(url: str, other: str) -> bool:
    return split(url)[1].startswith(split(other)[1])
