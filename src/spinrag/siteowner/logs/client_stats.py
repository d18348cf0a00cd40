"""Counts each client's requests and the rules that they break, in memory that stays bounded."""

import re
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import count

from spinrag.logs.parser import LogEntry
from spinrag.policy.robots.matcher import Pattern, Robots, Rule
from spinrag.siteowner.logs.addresses import client_of
from spinrag.siteowner.user_agents import (
    CACHED_AGENTS,
    MAX_AGENT_CHARACTERS,
    AgentClassifier,
    AgentIdentity,
)

MAX_CACHED_GROUPS = 256
MAX_CLIENTS = 20_000
MAX_ADDRESSES = 5  # this many are kept for each robot
MAX_RULES = 100_000  # this many broken rules are kept, for all robots together
MAX_RECENT = 30_000  # counts of one client's requests in one second or minute
MAX_TEXT_CHARACTERS = 200

# The matcher may rewrite these characters, so a path that has one skips the quick check.
_MAY_BE_ESCAPED = re.compile(r"[^\w.~:/?@!&()+,;=-]", re.ASCII)
_HUGE = 1 << 40  # more than any timestamp or count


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


@dataclass(slots=True)
class BrokenRule:
    """A rule of robots.txt that a robot broke, and how often."""

    line_number: int
    rule: str
    requests: int
    example: str


@dataclass(slots=True)
class ClientStats:
    """The running counts for one client."""

    identity: AgentIdentity
    agent: str
    serial: int
    """This multiple of `_HUGE` is added to a time, to give one key for the client and the time."""
    addresses: list[str]
    requests: int = 0
    robots_requests: int = 0
    disallowed: int = 0
    trap_visits: int = 0
    peak_second: int = 0
    peak_minute: int = 0
    first: int = _HUGE
    last: int = -1
    offenders: tuple[str, ...] = ()
    forwarded_for: tuple[str, ...] = ()
    broken_rules: dict[int, BrokenRule] = field(default_factory=dict)

    @property
    def is_robot(self) -> bool:
        """Whether this is a robot. People neither read robots.txt nor find the trap."""
        is_suspect = self.disallowed and self.agent in ("", "-")
        return bool(self.identity.name or self.robots_requests or self.trap_visits or is_suspect)


class _RecentCounts:
    """Counts by key, and drops the oldest counts. Logs are only roughly in order of time."""

    def __init__(self) -> None:
        self._new: dict[int, int] = {}
        self._old: dict[int, int] = {}

    def add(self, key: int) -> int:
        number = self._new[key] = (self._new.get(key) or self._old.get(key, 0)) + 1
        if len(self._new) > MAX_RECENT:
            self._old, self._new = self._new, {}
        return number


class ClientCounter:
    """Keeps counts for each robot by its name, and for other clients by address and agent."""

    def __init__(self, robots_txt: bytes, trap: str) -> None:
        self.clients: dict[str | tuple[str, str, str], ClientStats] = {}
        self.evicted_robots = 0
        self._trap = trap
        self._identify = lru_cache(CACHED_AGENTS)(AgentClassifier(robots_txt).identify)
        self._broken_by = DisallowMatcher(robots_txt).broken_by
        self._serials = count(0, _HUGE)
        self._seconds, self._minutes = _RecentCounts(), _RecentCounts()
        self._rule_count = 0

    def add(self, entry: LogEntry, second: int | None) -> None:
        address, agent = entry.address[:64], (entry.agent or "")[:MAX_AGENT_CHARACTERS]
        claim = ""
        if entry.forwarded_for:
            address, claim = client_of(address, entry.forwarded_for)
        identity = self._identify(agent)
        key = identity.name or (address, claim, agent)
        stats = self.clients.get(key)
        if stats is None:
            if len(self.clients) >= MAX_CLIENTS:
                self._evict_half()
            stats = self.clients[key] = ClientStats(identity, agent, next(self._serials), [address])
        elif len(stats.addresses) < MAX_ADDRESSES and address not in stats.addresses:
            stats.addresses.append(address)
        if claim and len(stats.forwarded_for) < MAX_ADDRESSES and claim not in stats.forwarded_for:
            stats.forwarded_for += (claim,)
        stats.requests += 1
        if second is not None:
            self._count_time(stats, second)
        target = entry.target
        if not target.startswith("/"):
            if not target.startswith(("http://", "https://")):
                return  # `*`, or not HTTP at all
            target = "/" + "".join(target.split("/", 3)[3:])
        if target.startswith("/robots.txt") and target[11:12] in "?":
            stats.robots_requests += entry.method == "GET"
            return
        is_trapped = target.startswith(self._trap)
        stats.trap_visits += is_trapped
        if identity.group and (rule := self._broken_by(target, identity.group)):
            self._count_violation(stats, rule, target)
        elif not is_trapped:
            return
        if len(stats.offenders) < MAX_ADDRESSES and address not in stats.offenders:
            stats.offenders += (address,)

    def _count_time(self, stats: ClientStats, second: int) -> None:
        if second < stats.first:
            stats.first = second
        if second > stats.last:
            stats.last = second
        if (number := self._seconds.add(stats.serial + second)) > stats.peak_second:
            stats.peak_second = number
        if (number := self._minutes.add(stats.serial + second // 60)) > stats.peak_minute:
            stats.peak_minute = number

    def _count_violation(self, stats: ClientStats, rule: Rule, target: str) -> None:
        stats.disallowed += 1
        broken = stats.broken_rules.get(rule.line_number)
        if broken is None:
            if self._rule_count >= MAX_RULES and stats.broken_rules:
                return
            self._rule_count += 1
            broken = BrokenRule(rule.line_number, rule.line, 0, target[:MAX_TEXT_CHARACTERS])
            stats.broken_rules[rule.line_number] = broken
        broken.requests += 1

    def _evict_half(self) -> None:
        """Keep the half that matters most, and of equals the latest, which may still be active."""
        keys, weights = list(self.clients), list(map(_importance, self.clients.values()))
        for index in sorted(range(len(keys)), key=weights.__getitem__)[: len(keys) // 2]:
            self.evicted_robots += weights[index] > _HUGE
            self._rule_count -= len(self.clients.pop(keys[index]).broken_rules)


def _importance(stats: ClientStats) -> int:
    if not stats.is_robot:
        return stats.requests
    is_notable = stats.trap_visits or stats.identity.owner
    return stats.requests + _HUGE * (3 if is_notable else 2 if stats.disallowed else 1)
