"""Finds files by name: whole, by a part, by a glob or by a regular expression.

All become automata over the index's names, so no pattern can take more than linear time. The
work of building an automaton is limited by `cost.py`.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import unquote

from spinrag.model.errors import UsageError
from spinrag.search.analysis.analyzers import normalise
from spinrag.search.index.tantivy_queries import compile_regex
from spinrag.search.query.combinators import Query, Regex, constant, dis_max, term

_SPECIAL = re.compile(r"[\\.+*?()|\[\]{}^$]")
_GLOB = re.compile(r"\*+|\?|\[!?[^\]]+\]|.", re.DOTALL)
_REGEX_MARKS = re.compile(r"^\^|\$$|[\\|({]")
_ESCAPE = re.compile(r"\\.")
# In all of Unicode, these classes would be too large.
_CLASSES = {r"\d": "[0-9]", r"\D": "[^0-9]", r"\w": "[a-z0-9_]", r"\W": "[^a-z0-9_]"}


def name_key(name: str) -> str:
    """Return a file name as the index spells it."""
    return (name if name.isascii() else normalise(name)).lower()


def name_in_url(url: str) -> str:
    return unquote(url.partition("?")[0].rstrip("/").rpartition("/")[2])


def filename_query(text: str, is_exact: bool) -> Query:
    """Build the query for `name:`. The exact name scores highest, and then names that start so."""
    key = name_key(text)
    queries = [constant(term("name", key), 3)]
    if is_exact:
        return dis_max(queries)
    for pattern, score in ((f"{_escape(key)}.*", 2), (f".*{_escape(key)}.*", 1)):
        with suppress(ValueError):  # the name is too long for an automaton
            queries.append(constant(_name_regex(pattern), score))
    for pattern in patterns_in(text):
        try:
            queries.append(constant(_name_regex(pattern), 1))
        except ValueError as error:  # any other error means that it was no pattern after all
            if "exceeds size limit" in str(error):
                raise UsageError(
                    f"this query is too expensive: the pattern name:{text} is past the limit of"
                    " 1,000 states. Use fewer wildcards and repetitions, or put a name in quotes"
                    " to find just that name"
                ) from None
    return dis_max(queries)


def _name_regex(pattern: str) -> Regex:
    """Raise ValueError if tantivy cannot use the pattern, so that all engines take the same."""
    regex = Regex("name", pattern)
    compile_regex(regex)
    return regex


def patterns_in(text: str) -> Iterator[str]:
    """Yield the regular expressions that `text` may stand for, besides being a name like `g++`."""
    key, typed = name_key(text), normalise(text)
    if len(typed) > 2 and typed[0] == typed[-1] == "/":
        yield _unanchor(typed[1:-1])
    elif _REGEX_MARKS.search(typed):
        yield _unanchor(typed)
    elif any(mark in key for mark in "*?["):
        yield _GLOB.sub(lambda part: _translate_glob(part[0]), key)
        if ".*" in key[:-1] or "]+" in key:
            yield key


def _escape(text: str) -> str:
    return _SPECIAL.sub(r"\\\g<0>", text)


def _translate_glob(part: str) -> str:
    if part[0] == "[" and len(part) > 1:
        return part.replace("[!", "[^", 1)
    return {"*": ".*", "?": "."}.get(part[0]) or _escape(part)


def _unanchor(regex: str) -> str:
    """Make a regex match inside a name. tantivy matches whole names, and knows neither ^ nor $."""
    regex = _ESCAPE.sub(lambda escape: _CLASSES.get(escape[0], escape[0]), regex)
    branches = []
    for branch in _split_alternatives(regex.removeprefix("(?i)")):
        start = "" if branch.startswith("^") else ".*"
        end = "" if branch.endswith("$") and not branch.endswith("\\$") else ".*"
        branches.append(start + branch[not start : None if end else -1] + end)
    return f"(?i)(?:{'|'.join(branches)})"


def _split_alternatives(regex: str) -> Iterator[str]:
    """Split a regex into its top-level alternatives."""
    depth = start = 0
    for mark in re.finditer(r"\\.|\[[^\]]*\]|[()|]", regex):
        depth += (mark[0] == "(") - (mark[0] == ")")
        if mark[0] == "|" and not depth:
            yield regex[start : mark.start()]
            start = mark.end()
    yield regex[start:]
