"""Which rule a request breaks. Most break none, and those are told at a glance."""

import re
from functools import lru_cache

from spinrag.policy.robots.matcher import Pattern, Robots, Rule

MAX_CACHED_GROUPS = 256

_RESPELT = re.compile(r"[^\w.~:/?@!&()+,;=-]", re.ASCII)  # the matcher may spell it otherwise


class Rules:
    def __init__(self, robots_txt: bytes) -> None:
        self._robots = Robots.parse(robots_txt)
        self._signs = lru_cache(MAX_CACHED_GROUPS)(self._signs_for)

    def broken_by(self, target: str, group: str) -> Rule | None:
        """`group` is a token that the file names, or `*`."""
        starts, pieces = self._signs(group)
        if not target.startswith(starts) and not _RESPELT.search(target):
            for piece in pieces:
                if piece in target:
                    break
            else:
                return None
        rule = self._robots.deciding_rule(target, group)
        return None if rule is None or rule.allow else rule

    def _signs_for(self, group: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """A disallowed path starts with one of the first, or holds one of the second."""
        closing = (rule for rule in self._robots.rules if not rule.allow and group in rule.agents)
        cut = [Pattern.parse(rule, rule.path).pieces for rule in closing]
        return (
            tuple({pieces[0] for pieces in cut if len(pieces) == 1}),
            tuple({max(pieces, key=len) for pieces in cut if len(pieces) > 1}),
        )
