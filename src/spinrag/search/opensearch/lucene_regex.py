"""Rewrites a regular expression that tantivy accepts in the syntax of Lucene."""

import re
import sys
from collections.abc import Iterable, Iterator

from spinrag.model.errors import UsageError

_ESCAPE = r"\\[xuU]\{[0-9a-fA-F]+\}|\\x[0-9a-fA-F]{2}|\\u[0-9a-fA-F]{4}|\\."
_TOKEN = re.compile(
    rf"""(?P<flags>\(\?[a-zA-Z-]+\))
       | (?P<group>\((?:\?(?:[a-zA-Z-]*:|P?<\w+>))?)
       | \[(?P<set>\^?\]?(?:\\.|\[[^][]*\]|[^]\\])*)\]
       | (?P<count>[*+?]|\{{[\d,\s]*\}})\??
       | (?P<operator>[.|)])
       | {_ESCAPE} | .""",
    re.DOTALL | re.VERBOSE,
)
_MEMBER = re.compile(
    rf"\[(?P<inner>[^][]*)\]|(?P<first>{_ESCAPE}|.)(?:-(?P<last>{_ESCAPE}|[^[]))?", re.DOTALL
)
_SPECIAL_IN_SET = "\\[]^-"
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t", "f": "\f", "v": "\v"}
_NAMED_SETS = {
    **dict.fromkeys((":alpha:", ":lower:", ":upper:"), "a-z"),
    **dict.fromkeys((":space:", r"\s"), " \t-\r"),
    ":digit:": "0-9",
    ":alnum:": "a-z0-9",
    ":word:": "a-z0-9_",
    ":xdigit:": "0-9a-f",
    ":blank:": " \t",
    ":punct:": "!-/:-@\\[-`{-~",
}


def literal(text: str) -> str:
    """Return the expression that matches just this text."""
    return "".join(char if char.isalnum() else f"\\{char}" for char in text)


def for_lucene(pattern: str) -> str:
    """Rewrite a pattern for terms that are in lower case. Raise UsageError if Lucene cannot."""
    parts, ignores_case = ["("], False
    for token in _TOKEN.finditer(f"{pattern})"):
        text = token[0]
        if text in "|)" and parts[-1] in "(|":  # Lucene spells an empty alternative so
            parts.append("()")
        if token["flags"]:
            ignores_case = "i" in text.partition("-")[0] or (ignores_case and "i" not in text)
        elif token["group"]:
            parts.append("(")
        elif token["set"] is not None:
            parts.append(f"[{''.join(map(_spell, _ranges(token['set'], ignores_case)))}]")
        elif token["count"] or token["operator"]:
            parts.append("".join((token["count"] or text).split()))
        elif text in (r"\s", r"\S"):
            parts.append(text)
        else:
            parts.append(literal(_character(text).lower() if ignores_case else _character(text)))
    return "".join(parts)


def _ranges(members: str, ignores_case: bool) -> Iterator[range]:
    """Yield the code points of a set of characters, given what stands between its brackets."""
    if any(operator in members for operator in ("&&", "--", "~~")):
        raise _unsupported(members)
    if members.startswith("^"):
        others = re.sub(r"^\^", r"\\^", members[1:])  # a second ^ is only a character
        yield from _complement(_ranges(others, ignores_case))
        return
    for member in _MEMBER.finditer(members):
        inner = member["inner"]
        if named := _NAMED_SETS.get(inner or member[0]):
            yield from _ranges(named, ignores_case)
        elif inner is not None:
            if inner.startswith(":"):
                raise _unsupported(member[0])
            yield from _ranges(inner, ignores_case)
        else:
            first, last = _character(member["first"]), _character(member["last"] or member["first"])
            yield range(ord(first), ord(last) + 1)
            if not (first.isupper() and last.isupper()):
                first, last = max(first, "A"), min(last, "Z")
            if ignores_case and first <= last:
                yield range(ord(first.lower()[0]), ord(last.lower()[0]) + 1)


def _complement(ranges: Iterable[range]) -> Iterator[range]:
    start = 1
    for taken in sorted(ranges, key=lambda one: one.start):
        yield range(start, taken.start)
        start = max(start, taken.stop)
    yield range(start, sys.maxunicode + 1)


def _spell(points: range) -> str:
    """Spell a range in a set. Lucene misreads one that starts with an escape, so none does."""
    singles = ""
    while points and chr(points[0]) in _SPECIAL_IN_SET:
        singles, points = singles + literal(chr(points[0])), points[1:]
    while points and chr(points[-1]) in _SPECIAL_IN_SET:
        singles, points = singles + literal(chr(points[-1])), points[:-1]
    return f"{singles}{chr(points[0])}-{chr(points[-1])}" if points else singles


def _character(token: str) -> str:
    """Return the character that a literal or an escape stands for."""
    if len(token) > 2:
        return chr(int(token[2:].strip("{}"), 16))
    if len(token) == 2 and token[1].isalnum():
        if token[1] not in _CONTROLS:
            raise _unsupported(token)
        return _CONTROLS[token[1]]
    return token[-1]


def _unsupported(part: str) -> UsageError:
    return UsageError(
        f"OpenSearch cannot search for a name: pattern with {part}. Use a simpler one"
    )
