"""Finds the faults of a robots.txt that show in a single line and its position."""

import re
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from functools import lru_cache

from spinrag.policy.robots.lexer import (
    parse_crawl_delay,
    parse_robots_line,
    product_token,
    replace_surrogates,
)
from spinrag.siteowner.known_robots import robot_in, robot_misspelt_as, robot_named
from spinrag.siteowner.robots.problem import LintProblem

_Fault = tuple[str, str, str]
"""The kind, the message and the remedy of a problem."""

_FIELDS = ("user-agent", "allow", "disallow", "sitemap", "crawl-delay")
_GROUP_FIELDS = ("allow", "disallow", "crawl-delay")
_EXTENSIONS = re.compile(
    r"host|clean-param|request-rate|visit-time|robot-version|comment|cache-delay|license|schemamap"
    r"|content-(?:signals?|usage)|llms?(?:-[a-z]+)?|disallowaitraining|acap-[\w-]+"
)
"""Some robots read these fields, and RFC 9309 lets the others skip them."""
_META_DIRECTIVES = ("noindex", "no-index", "nofollow", "noarchive", "nosnippet", "x-robots-tag")
_TYPO_SIMILARITY = 0.75
_MAX_NAME_CHARACTERS = 40

_NAME = re.compile(r"[\w -]+")
_ANOTHER_RECORD = re.compile(r"(?:\s|\\n)(?:user-agent|(?:dis)?allow|sitemap|crawl-delay):", re.I)
_SEVERAL_NAMES = re.compile(r"[\w./-]++\s*+[,;|]\s*+\w")
_SEVERAL_PATHS = re.compile(r"\s/|[,;]\s\*|\s\*\.")
_REGEX = re.compile(r"\\[.?d]|\[(?:0-9|a-z|A-Z)[\w-]*+\](?:[+*{]|$)|\([^()|]*+\|[^()]*+\)|\.\+$")
_EARLY_END = re.compile(r"\.\w++\$.")
_URL = re.compile(r"(?:https?|ftp)://[^/?\s]+(.*)", re.IGNORECASE)


def line_problems(lines: Sequence[str]) -> Iterator[LintProblem]:
    has_group = False
    for number, line in enumerate(lines, 1):
        text = line.partition("#")[0].strip(" \t")
        if not text.strip():
            continue
        if record := parse_robots_line(line):
            field, value = record
            has_group = has_group or field == "user-agent"
            faults = [_check_spelling(text, field), _check_value(field, value, line)]
            if field in _GROUP_FIELDS and value and not has_group:
                message = "There is no User-agent line above this, so no robot obeys it."
                faults.append(("outside-group", message, 'Put "User-agent: *" above it.'))
        else:
            faults = [_check_unparsed(text)]
        for kind, message, remedy in filter(None, faults):
            yield LintProblem(kind, number, line, message, remedy)


def _check_spelling(text: str, field: str) -> _Fault | None:
    """Check the field name of a line that our parser accepts but a stricter one may skip."""
    name, colon, _ = text.lower().partition(":")
    if colon and name.rstrip(" \t") == field:
        return None
    remedy = f'Start the line with "{field.capitalize()}:".'
    if name in ("http", "https"):
        return "syntax", "The address has no field name, so most robots skip it.", remedy
    if colon and name.strip(" \t\f\v\0\xa0") == field:
        return "syntax", "The line has an invisible character, so some robots skip it.", remedy
    if name.split()[0] == field:
        return "syntax", "The colon is missing, so some robots skip the line.", remedy
    return "misspelt-field", f"{field.capitalize()} is misspelt, so some robots skip it.", remedy


def _check_unparsed(text: str) -> _Fault | None:
    name, colon, _ = text.lower().partition(":")
    name = name.strip() if colon else name.split()[0]
    if colon and _EXTENSIONS.fullmatch(name):
        return None
    if colon and name in _META_DIRECTIVES:
        message = "This is not a field of robots.txt, and search engines ignore it."
        remedy = "Say it in the page's meta tag or header: spinrag robots write --tags"
        return "unknown-field", message, remedy
    if len(name) <= _MAX_NAME_CHARACTERS and (field := _closest_field(name)):
        remedy = f'Start the line with "{field.capitalize()}:".'
        if not name.isascii():
            message = f"{name!a} has a character that does not belong, so robots skip the line."
            return "misspelt-field", message, remedy
        return "misspelt-field", f'"{name}" is not a field, so robots skip the line.', remedy
    if colon and _NAME.fullmatch(name) and name not in ("http", "https"):
        message = f'"{name}" is not a field that robots are known to read.'
        return "unknown-field", message, "Remove the line, unless you know a robot that does."
    message = 'This is not "Field: value", so robots skip it.'
    return "syntax", message, "Fix it, or put # before it."


@lru_cache(maxsize=256)
def _closest_field(name: str) -> str | None:
    return next(iter(get_close_matches(name, _FIELDS, 1, _TYPO_SIMILARITY)), None)


def _check_value(field: str, value: str, line: str) -> _Fault | None:
    if _ANOTHER_RECORD.search(" " + value):
        return "syntax", "Robots read only one field on a line.", "Give each a line of its own."
    if field == "user-agent":
        return _check_agent(value)
    if field == "crawl-delay" and (parse_crawl_delay(value) is None or "," in value):
        return "bad-value", "The delay is not a number.", 'Give seconds, as in "Crawl-delay: 2".'
    if field == "sitemap" and not _URL.match(value):
        message = "Most robots need the full URL of a sitemap."
        return "relative-sitemap", message, "Start it with https:// and the name of the site."
    return _check_path(field, value, line) if field in ("allow", "disallow") and value else None


def _check_agent(value: str) -> _Fault | None:
    token = product_token(value)
    if not token and (value.isascii() or value.startswith(("\u201c", "\u2018"))):
        return "bad-value", "This names no robot.", "Give one name, or a lone * for all robots."
    if token == "*" and value != "*":
        return "bad-value", "Some robots take this for *, and some do not.", "Leave only the *."
    if _SEVERAL_NAMES.match(value) or sum(map(bool, map(robot_named, value.split()))) > 1:
        message = f'A line names one robot, so at most "{token}" obeys this.'
        return "bad-value", message, "Give each robot a User-agent line of its own."
    if token == "mozilla" and (robot := robot_in(value)):
        message = "Robots look for their name here, not for their whole User-Agent header."
        return "bad-value", message, f'Write "User-agent: {robot.token}".'
    if len(token) <= _MAX_NAME_CHARACTERS and (robot := robot_misspelt_as(token)):
        message = f"{robot.token} does not answer to this name."
        return "misspelt-agent", message, f'If you mean it, write "User-agent: {robot.token}".'
    return None


def _check_path(field: str, path: str, line: str) -> _Fault | None:
    if url := _URL.match(path):
        message = "Rules are matched against paths, so a full URL matches nothing."
        return "never-applies", message, f"Write /{url[1].removeprefix('/')}"
    if not path.startswith(("/", "*")):
        message = "Every path starts with /, so this matches none."
        bare = path.strip("\"'\u201c\u201d^").replace("\\", "/").removeprefix("./").lstrip("/")
        return "never-applies", message, f"Write /{'*' if bare.startswith('?') else ''}{bare}"
    if _SEVERAL_PATHS.search(path):
        message = "This is read as one path with a space in it."
        return "never-applies", message, "Give each path a line, and write a real space as %20."
    if _REGEX.search(path):
        message = "This is not a regular expression: only * and a final $ are special."
        return "never-applies", message, "Write each case as a rule of its own."
    if _EARLY_END.search(path):
        message = "A $ marks the end only as the last character. Here it is a dollar sign."
        return "never-applies", message, "Move it to the end, or write a real one as %24."
    if field == "disallow" and path.removesuffix("$") == "/robots.txt":
        return "never-applies", "Robots may always fetch /robots.txt.", "Remove the line."
    if re.match(r"#\S", line.partition(path)[2]):
        message = f"A # starts a comment, so this is a rule for all that starts with {path}"
        remedy = "Write a # in a name as %23. A fragment cannot have a rule."
        return "bad-value", message, remedy
    if replace_surrogates(path) != path:
        message = "The path is not in UTF-8, so it matches no link that is."
        return "encoding", message, "Save the file in UTF-8."
    return None
