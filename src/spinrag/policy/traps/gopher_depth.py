"""Telling an endless Gopher hole from a large one. URLs here are in their guise.

Real menus are so terse and so alike that their text proves little, and a server may know just
which selectors its trap hands out. But a real hole has a bottom, and following a few of its own
links straight down will find it.
"""

from collections import defaultdict
from dataclasses import dataclass
from enum import Enum, auto

from spinrag.model.job import Job
from spinrag.model.url import origin_of, split
from spinrag.model.verdict import Reason, Verdict
from spinrag.policy.traps.gopher_urls import may_lead_on
from spinrag.policy.traps.novelty import PageSample
from spinrag.policy.traps.probes import Probe, UnanswerableError
from spinrag.policy.traps.state import TrapState, cut
from spinrag.policy.traps.url_pattern import repeats_itself

BETWEEN = 100  # menus of one pattern, from sounding to sounding; ever more while all looks well
LEVELS = 16  # below a menu: more than people nest their folders
TRIES = 12  # among the menus of one level, to find one that leads on
# The last resort, for a trap that passes for a long series: this many menus without new text,
# of one pattern, further than this from the seed.
MAX_DEEP_MENUS = 5_000
DEEP = 8


class _Below(Enum):
    BOTTOM = auto()
    MORE = auto()  # which a long series of pages has too
    EVER_LONGER = auto()


@dataclass(slots=True)
class _MenuStats:
    """The menus of one pattern."""

    menus: int = 0
    deep_menus: int = 0
    due: int = BETWEEN
    below: _Below | None = None
    sounded_at: int = 0
    """A depth."""


class DepthProbe:
    """Of one host."""

    def __init__(self, knowledge: TrapState) -> None:
        self._is_new = knowledge.is_new
        self._shafts = defaultdict[str, _MenuStats](_MenuStats)

    def review(self, job: Job, label: str, verdict: Verdict | None) -> Probe[Verdict | None]:
        """The last word on a job, after that of the rules for the web."""
        if verdict and (verdict.reason is Reason.MAZE or repeats_itself(job.url)):
            return verdict
        if not may_lead_on(job.url):
            return None
        shaft = self._shafts[label]
        if shaft.menus >= shaft.due or (verdict and not shaft.below):
            shaft.below, shaft.sounded_at = (yield from self._sound(job.url)), job.depth
            shaft.due = shaft.menus + (BETWEEN if verdict else max(BETWEEN, shaft.menus))
        if verdict and (shaft.below is not _Below.BOTTOM or job.barren > LEVELS):
            return verdict
        if shaft.below is _Below.EVER_LONGER and _extends(job.url, job.referrer):
            if job.depth >= shaft.sounded_at:
                return cut(Reason.TRAP, label, "has menus in menus, under ever longer selectors")
        if job.barren and job.depth > DEEP:
            if shaft.deep_menus >= MAX_DEEP_MENUS:
                return cut(Reason.TRAP, label, f"has over {MAX_DEEP_MENUS:,} menus that say little")
            shaft.deep_menus += 1
        shaft.menus += 1
        return None

    def _sound(self, start: str) -> Probe[_Below]:
        level, seen, lucky, has_grown = [start], {start}, 0, True
        for _ in range(LEVELS):
            for turn in range(min(len(level), TRIES)):
                place = (lucky - turn) % len(level)  # what leads on tends to keep its place
                try:
                    page = yield level[place]
                except UnanswerableError:
                    continue
                if page and (onward := self._onward(page, seen)):
                    break
            else:
                return _Below.BOTTOM
            has_grown &= _extends(onward[0], level[place])
            level, lucky = onward, place
            seen.update(onward)
        return _Below.EVER_LONGER if has_grown else _Below.MORE

    def _onward(self, page: PageSample, seen: set[str]) -> list[str]:
        """Its new menus: those beneath it, if it has any, and never those above it."""
        server = origin_of(page.url).partition(":")[2]
        menus = [
            url
            for url in dict.fromkeys(link.url for link in page.links)
            if may_lead_on(url) and origin_of(url).endswith(server)
            if url not in seen and self._is_new(url) and not _extends(page.url, url)
        ]
        return [url for url in menus if _extends(url, page.url)] or menus


def _extends(url: str, other: str) -> bool:
    return split(url)[1].startswith(split(other)[1])
