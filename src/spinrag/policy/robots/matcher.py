"""What a robots.txt allows, by RFC 9309. Section numbers below are that document's."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from spinrag.model.schemes.gopher import is_gopher, selector_paths
from spinrag.policy.robots.lexer import (
    lines_of,
    octets_of,
    quotable,
    record_on,
    seconds_in,
    token_of,
)

_TARGET = re.compile(r"(?:[A-Za-z][A-Za-z0-9+.-]*+://[^/?#]*+)?([^#]*)")

# Kept as they are: the unreserved and reserved characters of RFC 3986, less `*` and `$`, which a
# pattern can only name by their escapes (2.2.3), and `'`, which browsers escape in a query.
_TO_RESPELL = re.compile(r"%[0-9A-Fa-f]{2}|[^\w.~:/?\[\]@!&()+,;=%-]", re.ASCII)
_UNRESERVED = re.compile(r"[\w.~-]", re.ASCII)
_STRAY_BYTE = re.compile("[\udc80-\udcff]")

_MAX_CACHED_AGENTS = 256
"""A crawl asks for one agent, but a server's log may name any number."""


@dataclass(frozen=True, slots=True)
class Rule:
    """An Allow or Disallow line."""

    allow: bool
    line_number: int
    """The first line is 1."""
    line: str
    """As written, for quoting."""
    path: str = field(default="", compare=False)
    """As written, with its wildcards. Only bytes that are not UTF-8 have become escapes."""
    agents: tuple[str, ...] = field(default=(), compare=False)
    """The tokens of its group, in lower case, each once."""


class Pattern(NamedTuple):
    """The path of a rule, cut at its wildcards."""

    rule: Rule
    octets: int
    pieces: tuple[str, ...]
    anchored: bool

    @classmethod
    def parse(cls, rule: Rule, text: str) -> Self:
        anchored = text.endswith("$")
        pieces = [_normalise(piece) for piece in text.removesuffix("$").split("*")]
        octets = len("*".join(pieces)) + anchored
        pieces[1:-1] = filter(None, pieces[1:-1])  # `**` says no more than `*`
        return cls(rule, octets, tuple(pieces), anchored)

    def matches(self, path: str) -> bool:
        """Taking each piece at its first place leaves most room for the rest: no backtracking."""
        first, *rest = self.pieces
        if not path.startswith(first):
            return False
        position = len(first)
        if not rest:
            return not self.anchored or position == len(path)
        last = rest.pop()
        for piece in rest:
            position = path.find(piece, position)
            if position < 0:
                return False
            position += len(piece)
        return path.endswith(last, position) if self.anchored else path.find(last, position) >= 0

    def covers(self, other: "Pattern") -> bool:
        """Whether this matches every path that `other` does. No piece can hold a NUL."""
        return self.matches("\0".join(other.pieces) + ("" if other.anchored else "\0"))


_Group = list[Rule]
"""Agents that are named together share one list."""

_Ranking = list[tuple[str, Pattern]]
"""Patterns, the strongest first, each after a text that a path must contain to match it."""


class Robots:
    """A robots.txt file.

    >>> robots = Robots.parse(b"User-agent: *\\nDisallow: /private/")
    >>> robots.allows("https://example.org/private/diary", "spinrag")
    False

    A `url` is a full URL or a path. An `agent` is a product token, such as `spinrag`, or a
    User-Agent header that starts with one.
    """

    __slots__ = ("_delays", "_groups", "_rankings", "rules", "sitemaps")

    def __init__(self) -> None:
        """An empty file, which allows everything."""
        self.rules: tuple[Rule, ...] = ()
        """Every Allow and Disallow that has a group and a path, in the order of the file."""
        self.sitemaps: tuple[str, ...] = ()
        """As written, so perhaps relative, and each once."""
        self._groups: dict[str, list[_Group]] = defaultdict(list)
        self._delays: dict[str, float] = {}
        self._rankings: dict[tuple[str, bool], _Ranking] = {}

    @classmethod
    def parse(cls, data: bytes) -> Self:
        """Read the lines that make sense and skip the others. Never raises."""
        robots = cls()
        sitemaps: list[str] = []
        rules: list[Rule] = []
        group: _Group = []
        tokens: list[str] = []
        agents: tuple[str, ...] = ()
        without_delay: list[str] = []
        in_rules = False
        for number, line in enumerate(lines_of(data), 1):
            match record_on(line):
                case "user-agent", name:
                    if in_rules:  # only a rule ends the list of a group's agents (2.2.4)
                        group, tokens, without_delay, in_rules = [], [], [], False
                    token = token_of(name)
                    groups = robots._groups[token]
                    if not groups or groups[-1] is not group:
                        groups.append(group)
                        tokens.append(token)
                    without_delay.append(token)
                case ("allow" | "disallow") as verb, path:
                    if not in_rules:
                        agents, in_rules = tuple(tokens), True
                    if path and agents:
                        path = path if path.isascii() else _STRAY_BYTE.sub(_respell, path)
                        group.append(Rule(verb == "allow", number, quotable(line), path, agents))
                        rules.append(group[-1])
                case "crawl-delay", text if (seconds := seconds_in(text)) is not None:
                    # Not in the RFC. Writers mean it for the agents above it, not those below.
                    while without_delay:
                        robots._delays.setdefault(without_delay.pop(), seconds)
                case "sitemap", url if url:
                    sitemaps.append(quotable(url))
        robots.rules = tuple(rules)
        robots.sitemaps = tuple(dict.fromkeys(sitemaps))
        return robots

    def allows(self, url: str, agent: str) -> bool:
        """Whether `agent` may fetch `url`."""
        rule = self.deciding_rule(url, agent)
        return rule is None or rule.allow

    def deciding_rule(self, url: str, agent: str) -> Rule | None:
        """The rule that allows or forbids `url`, or None if it is allowed for want of one."""
        for_selectors = is_gopher(url)
        ranking = self._rankings.get((agent, for_selectors))
        if ranking is None:
            if len(self._rankings) >= _MAX_CACHED_AGENTS:
                self._rankings.clear()
            ranking = self._rankings[agent, for_selectors] = self._rank(agent, for_selectors)
        if not ranking:
            return None
        if for_selectors:
            return _rule_for_selector(url, ranking)
        if (path := _path(url)) == "/robots.txt":  # always allowed (2.2.2)
            return None
        for needle, pattern in ranking:
            if needle in path and pattern.matches(path):  # `in` spares nearly every call
                return pattern.rule
        return None

    def crawl_delay(self, agent: str) -> float | None:
        """The seconds that `agent` is asked to leave between requests. It may be absurdly many."""
        return self._delays.get(self.addressed_as(agent))

    def addressed_as(self, agent: str) -> str:
        """Whose groups bind `agent`. `*` speaks only to agents that no group names (2.2.1)."""
        token = token_of(agent)
        return token if token and token in self._groups else "*"

    def _rank(self, agent: str, for_selectors: bool) -> _Ranking:
        """The longest pattern wins, and Allow wins a tie (2.2.2)."""
        groups = self._groups.get(self.addressed_as(agent), ())
        patterns = [
            Pattern.parse(rule, "/" + rule.path.removeprefix("/") if for_selectors else rule.path)
            for group in groups
            for rule in group
        ]
        patterns.sort(key=lambda pattern: (-pattern.octets, not pattern.rule.allow))
        return [(max(pattern.pieces, key=len), pattern) for pattern in patterns]


def _rule_for_selector(url: str, ranking: _Ranking) -> Rule | None:
    """As Veronica-2 has it: the type plays no part, and /docs/ also covers /docs."""
    paths = [_normalise(path) for path in selector_paths(url)]
    paths += [path + "/" for path in paths if not path.endswith("/")]
    matching = (pattern for _, pattern in ranking if any(map(pattern.matches, paths)))
    return next((pattern.rule for pattern in matching), None)


def _path(url: str) -> str:
    """The path and query of a URL, ready for comparing."""
    target = _TARGET.match(url)
    path = _normalise(target[1]) if target else ""
    return path if path.startswith("/") else "/" + path


def _normalise(text: str) -> str:
    """One spelling for all the ways to escape the same path (2.2.2)."""
    return _TO_RESPELL.sub(_respell, text)


def _respell(found: re.Match[str]) -> str:
    text = found[0]
    if not text.startswith("%"):
        return "%" + octets_of(text).hex("%").upper()
    character = chr(int(text[1:], 16))
    return character if _UNRESERVED.match(character) else text.upper()
