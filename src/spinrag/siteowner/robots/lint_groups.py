"""Finds the faults of a robots.txt that lie in how its groups and rules affect each other."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby

from spinrag.model.text import count
from spinrag.policy.robots.lexer import parse_robots_line, product_token
from spinrag.policy.robots.matcher import Pattern, Rule
from spinrag.siteowner.robots.problem import LintProblem

MAX_COMPARISONS = 2_000_000
"""This many comparisons of rules take a few seconds. Only thousands of wildcards need more."""
_NAMES_SHOWN = 3
_IGNORE_DEFAULT_GROUP = ("adsbot-google", "mediapartners-google")  # so they have nothing to drop
_GROUP_FIELDS = ("crawl-delay", "request-rate", "visit-time")


def group_problems(lines: Sequence[str], rules: Sequence[Rule]) -> Iterator[LintProblem]:
    yield from _joined_groups(lines)
    yield from _RuleComparer(lines, rules).problems()


def _joined_groups(lines: Sequence[str]) -> Iterator[LintProblem]:
    """Find groups that run together: only Allow or Disallow ends a group (RFC 9309, 2.2.4)."""
    group_line = 0
    seems_ended = False
    joined_line = None
    for number, line in enumerate(lines, 1):
        field, _ = parse_robots_line(line) or (line.partition(":")[0].strip().lower(), "")
        if field == "user-agent":
            joined_line = joined_line or (number if seems_ended else None)
            group_line = group_line or number
        elif field in _GROUP_FIELDS:
            seems_ended = bool(group_line)
        elif field in ("allow", "disallow"):
            if joined_line:
                message = (
                    f"This starts no new group, as the one of line {group_line} has no rule yet. "
                    "The rules below also apply to the robots above."
                )
                remedy = 'End the group above with its own rules, or with an empty "Disallow:".'
                yield LintProblem(
                    "joined-groups", joined_line, lines[joined_line - 1], message, remedy
                )
            group_line, seems_ended, joined_line = 0, False, None


class _RuleComparer:
    """Compares rules with each other, once for each set of robots that share the same groups."""

    def __init__(self, lines: Sequence[str], rules: Sequence[Rule]) -> None:
        self._lines = lines
        self._comparisons = 0
        self._groups: list[list[Pattern]] = []
        self._named_at: dict[str, int] = {}
        for number, record in enumerate(map(parse_robots_line, lines), 1):
            if record and record[0] == "user-agent" and (token := product_token(record[1])):
                self._named_at.setdefault(token, number)
        memberships: dict[str, list[int]] = defaultdict(list)
        for _, group in groupby(rules, lambda rule: id(rule.agents)):
            patterns = [Pattern.parse(rule, rule.path) for rule in group]
            for token in patterns[0].rule.agents:
                memberships[token].append(len(self._groups))
            self._groups.append([p for p in patterns if p.rule.path.startswith(("/", "*"))])
        self._default_patterns = self._patterns(memberships["*"])
        self._tokens_by_groups: dict[tuple[int, ...], list[str]] = defaultdict(list)
        for token in self._named_at:
            self._tokens_by_groups[tuple(memberships[token])].append(token)

    def problems(self) -> Iterator[LintProblem]:
        disallowed = [pattern for pattern in self._default_patterns if not pattern.rule.allow]
        if any(map(_matches_all, disallowed)):  # then named groups are there to let robots in
            disallowed = []
        reported: set[int] = set()
        for groups, tokens in self._tokens_by_groups.items():
            if self._is_over_limit:
                break
            patterns = self._patterns(groups)
            for loser, winner in self._overruled(patterns):
                # A later group may well make an exception for one of several robots.
                is_for_all = {*loser.agents} <= {*winner.agents}
                if is_for_all and loser.line_number not in reported:
                    reported.add(loser.line_number)
                    yield _never_applies(loser, winner)
            named = [token for token in tokens if not token.startswith(_IGNORE_DEFAULT_GROUP)]
            if named and "*" not in tokens and (lost := self._lost_rules(disallowed, patterns)):
                yield self._lost_rules_problem(named, lost)
        if self._is_over_limit:
            message = "There are too many rules to compare each with all the others."
            yield LintProblem("too-large", None, "", message, "Use fewer groups and wildcards.")

    @property
    def _is_over_limit(self) -> bool:
        return self._comparisons > MAX_COMPARISONS

    def _patterns(self, groups: Sequence[int]) -> list[Pattern]:
        patterns = [pattern for index in groups for pattern in self._groups[index]]
        self._comparisons += len(patterns)
        return patterns

    def _overruled(self, patterns: list[Pattern]) -> Iterator[tuple[Rule, Rule]]:
        """Yield each rule that never applies, with the rule that overrules it.

        A rule without wildcards covers a weaker one only by being the same, which spares most
        pairs.
        """
        allowing = {_match_key(p): p for p in patterns if p.rule.allow}
        wild = {
            allow: [p for p in patterns if p.rule.allow is allow and len(p.pieces) > 1]
            for allow in (True, False)
        }
        for pattern in patterns:
            rivals = wild[not pattern.rule.allow]
            if not pattern.rule.allow and (same := allowing.get(_match_key(pattern))):
                rivals = [same]
            self._comparisons += len(rivals) + len(pattern.rule.agents)
            if self._is_over_limit:
                return
            for rival in rivals:
                if _precedence(rival) > _precedence(pattern) and rival.covers(pattern):
                    yield pattern.rule, rival.rule
                    break

    def _lost_rules(self, disallowed: list[Pattern], patterns: list[Pattern]) -> list[Rule]:
        """Return the rules for * that a group loses. An Allow for that very path is deliberate.

        An Allow for everything is often an accident, so it does not count.
        """
        if any(_matches_all(p) and not p.rule.allow for p in patterns):
            return []
        repeated = {_match_key(p) for p in patterns}
        deliberate = [p for p in patterns if not _matches_all(p)]
        self._comparisons += len(disallowed)
        lost = []
        for pattern in disallowed:
            if _match_key(pattern) not in repeated and not self._is_over_limit:
                self._comparisons += len(deliberate)
                if not any(own.covers(pattern) for own in deliberate):
                    lost.append(pattern.rule)
        return lost

    def _lost_rules_problem(self, tokens: list[str], lost: list[Rule]) -> LintProblem:
        number = self._named_at[tokens[0]]
        message = (
            f"A robot with a group of its own ignores the one for *. "
            f"That opens to {_list_some(tokens)} "
            f"what {count(len(lost), 'rule')} there close{'s' * (len(lost) == 1)}: "
            f"{_list_some([f'{rule.path} (line {rule.line_number})' for rule in lost])}."
        )
        remedy = "Repeat those rules in this group, or Allow each path if it is meant to be open."
        return LintProblem("drops-rules", number, self._lines[number - 1], message, remedy)


def _never_applies(loser: Rule, winner: Rule) -> LintProblem:
    message = (
        f'"{winner.line.strip()}" (line {winner.line_number}) matches all that this does, and '
        "wins: the longer rule decides, and Allow in a tie. The order plays no part."
    )
    return LintProblem(
        "never-applies", loser.line_number, loser.line, message, "Remove one of them."
    )


def _match_key(pattern: Pattern) -> tuple[tuple[str, ...], bool]:
    return pattern.pieces, pattern.anchored


def _precedence(pattern: Pattern) -> tuple[int, bool]:
    return pattern.octets, pattern.rule.allow


def _matches_all(pattern: Pattern) -> bool:
    return "".join(pattern.pieces) in ("", "/") and pattern.matches("/x")


def _list_some(names: Sequence[str]) -> str:
    rest = len(names) - _NAMES_SHOWN
    return ", ".join(names[:_NAMES_SHOWN]) + (f" and {rest:,} more" if rest > 0 else "")
