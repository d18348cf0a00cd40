"""Finds what is wrong with a robots.txt."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

from spinrag.extract.charset import has_utf16_bom
from spinrag.model.text import one_line
from spinrag.policy.robots.lexer import (
    MAX_ROBOTS_BYTES,
    parse_robots_line,
    replace_surrogates,
    split_robots_lines,
)
from spinrag.policy.robots.matcher import Robots
from spinrag.siteowner.robots.lint_groups import group_problems
from spinrag.siteowner.robots.lint_lines import line_problems
from spinrag.siteowner.robots.lint_secrets import secret_problems
from spinrag.siteowner.robots.problem import LintProblem
from spinrag.siteowner.robots.source import RobotsSource

MAX_PROBLEMS_PER_KIND = 100
GUARANTEED_BYTES = 500 * 1024
"""Every robot has to read at least this much (RFC 9309, 2.5)."""
_QUOTED_CHARACTERS = 300

_PAGE = re.compile(r"<(?:!doctype\s+html|html|head|body|title|meta|script|div|h1)\b", re.IGNORECASE)
_TAG = re.compile(r"\s*<[a-z!?]", re.IGNORECASE)
_NOT_TEXT = (b"{\\rtf", b"%PDF-", b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x1f\x8b")
_SAVE_AS_TEXT = "Save it as plain text in UTF-8."


def lint(data: bytes) -> list[LintProblem]:
    """Return the problems in file order. A file that is no robots.txt has only that problem."""
    is_utf_16 = has_utf16_bom(data)
    if data.startswith(_NOT_TEXT) or (not is_utf_16 and data[:1024].count(0) > 4):
        return [
            LintProblem("encoding", None, "", "This is not plain text in UTF-8.", _SAVE_AS_TEXT)
        ]
    if is_html(data):
        message = "This is an HTML page, not a robots.txt. Robots skip what they cannot read in it."
        remedy = "Serve a plain text file at /robots.txt, or answer 404 there."
        return [LintProblem("html", None, "", message, remedy)]
    lines, robots = split_robots_lines(data), Robots.parse(data)
    problems = [
        *_file_problems(data, is_utf_16),
        *line_problems(lines),
        *group_problems(lines, robots.rules),
        *secret_problems(robots.rules),
    ]
    return list(_limit_per_kind(sorted(problems, key=lambda problem: problem.line_number or 0)))


def lint_source(source: RobotsSource) -> list[LintProblem]:
    if not source.is_absent:
        return lint(source.data)
    remedy = "If any part of the site is not for robots, serve a robots.txt there to anyone."
    return [LintProblem("absent", None, "", source.absence, remedy)]


def is_html(data: bytes) -> bool:
    """Return whether markup comes before any record. Markup in a comment does not count."""
    starts_with_tag = False
    for line in split_robots_lines(data):
        text = line.partition("#")[0]
        if parse_robots_line(text):
            return False
        if _PAGE.search(text):
            return True
        starts_with_tag = starts_with_tag or bool(_TAG.match(text))
    return starts_with_tag


def _file_problems(data: bytes, is_utf_16: bool) -> Iterator[LintProblem]:
    if is_utf_16:
        message = "The file is in UTF-16, in which most robots find no rules."
        yield LintProblem("encoding", None, "", message, _SAVE_AS_TEXT)
    if len(data) > GUARANTEED_BYTES:
        message = (
            f"Robots may stop reading after {GUARANTEED_BYTES // 1024} KiB, "
            f"and nothing past {MAX_ROBOTS_BYTES // 1024} KiB was checked."
        )
        yield LintProblem(
            "too-large", None, "", message, "Disallow folders rather than single files."
        )


def _limit_per_kind(problems: Iterable[LintProblem]) -> Iterator[LintProblem]:
    counts: Counter[str] = Counter()
    for problem in problems:
        counts[problem.kind] += 1
        if counts[problem.kind] <= MAX_PROBLEMS_PER_KIND:
            yield replace(
                problem,
                line=_shorten(problem.line, _QUOTED_CHARACTERS),
                message=_shorten(problem.message),
                remedy=_shorten(problem.remedy),
            )
    for kind, number in counts.items():
        if number > MAX_PROBLEMS_PER_KIND:
            message = f"There are {number - MAX_PROBLEMS_PER_KIND:,} more of this kind."
            yield LintProblem(kind, None, "", message, "Fix those above, and check again.")


def _shorten(text: str, limit: int = 2 * _QUOTED_CHARACTERS) -> str:
    return one_line(replace_surrogates(text), limit)
