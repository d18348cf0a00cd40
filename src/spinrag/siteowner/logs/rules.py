"""Finds the rule that a request breaks. Most break none, which a quick test of strings shows."""

import re
from functools import lru_cache

from spinrag.policy.robots.matcher import Pattern, Robots, Rule

MAX_CACHED_GROUPS = 256

_MAY_BE_ESCAPED = re.compile(r"[^\w.~:/?@!&()+,;=-]", re.ASCII)  # by the full matcher


class DisallowMatcher:
    """Matches request targets against the Disallow rules of one robots.txt."""

    def __init__(self, robots_txt: bytes) -> None:
        self._robots = Robots.parse(robots_txt)
        self._prefilter = lru_cache(MAX_CACHED_GROUPS)(self._build_prefilter)

    def broken_by(self, target: str, group: str) -> Rule | None:
        """Return the rule that disallows `target`. `group` is a token in the file, or `*`."""
        prefixes, pieces = self._prefilter(group)
        if not target.startswith(prefixes) and not _MAY_BE_ESCAPED.search(target):
            for piece in pieces:
                if piece in target:
                    break
            else:
                return None
        rule = self._robots.deciding_rule(target, group)
        return None if rule is None or rule.allow else rule

    def _build_prefilter(self, group: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """Return prefixes and substrings, one of which every disallowed path has."""
        rules = (rule for rule in self._robots.rules if not rule.allow and group in rule.agents)
        patterns = [Pattern.parse(rule, rule.path).pieces for rule in rules]
        return (
            tuple({pieces[0] for pieces in patterns if len(pieces) == 1}),
            tuple({max(pieces, key=len) for pieces in patterns if len(pieces) > 1}),
        )
