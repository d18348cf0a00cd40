"""Writing a robots.txt that strict and lenient readers take the same way."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from spinrag.model.errors import UsageError
from spinrag.model.url import has_scheme, is_web, parse_url
from spinrag.policy.robots.matcher import Robots
from spinrag.siteowner.known_robots import (
    ROBOTS,
    RobotKind,
    robot_misspelt_as,
    robot_named,
    robots_of_kind,
)
from spinrag.siteowner.robots.lint import SURE_BYTES, lint
from spinrag.siteowner.robots.paths import file_patterns, folder_patterns, single_line

MAX_DELAY_SECONDS = 86_400

_NAME = re.compile(r"[A-Za-z0-9][\w.-]*", re.ASCII)
_EVERYBODY = ("*", "all", "everyone", "everybody")

_Rules = list[tuple[str, str]]
"""Fields and patterns."""


@dataclass(frozen=True, slots=True)
class RobotsSpec:
    close_folders: Sequence[str] = ()
    close_files: Sequence[str] = ()
    open_folders: Sequence[str] = ()
    open_files: Sequence[str] = ()
    close_site: bool = False
    shut_out: Sequence[str] = ()
    """Names and kinds of robots that may fetch nothing."""
    admit: Sequence[str] = ()
    """Those that neither `close_site` nor a kind in `shut_out` is meant for."""
    crawl_delay: float | None = None
    sitemaps: Sequence[str] = ()


@dataclass(frozen=True, slots=True)
class GeneratedRobots:
    text: str
    """In ASCII."""
    warnings: list[str]
    """Where a wish may not do what its owner expects."""


def write_robots(wishes: RobotsSpec) -> GeneratedRobots:
    closed = _patterns(wishes.close_folders, wishes.close_files)
    opened = _patterns(wishes.open_folders, wishes.open_files)
    everything = ["/"] if wishes.close_site else []
    if both := next((path for path in (*everything, *closed) if path in opened), None):
        raise UsageError(f"{both.removesuffix('$')} is to be both closed and open")
    rules = _ordered(closed, opened)
    common = _ordered(dict.fromkeys([*closed, *everything]), opened)
    is_admitted, bystanders = _audiences(wishes)
    delay = _delay(wishes.crawl_delay)
    sitemaps = list(dict.fromkeys(map(_sitemap, wishes.sitemaps)))
    # A robot with a group of its own reads no other, so each group is complete. Some readers take
    # the first group that fits, so the one for everybody comes last.
    blocks = [
        _group([name for name, is_in in is_admitted.items() if not is_in], [("Disallow", "/")], []),
        _group([name for name, is_in in is_admitted.items() if is_in], rules, delay),
        _group([*bystanders, "*"], common, delay),
        [f"Sitemap: {url}" for url in sitemaps],
    ]
    text = "\n\n".join("\n".join(block) for block in blocks if block) + "\n"
    if len(text) > SURE_BYTES:
        raise UsageError(
            f"that takes {len(text) // 1024} KiB, and robots may stop reading after "
            f"{SURE_BYTES // 1024}; close folders rather than single files"
        )
    idle = [path for path in opened if not path.startswith((*everything, *closed))]
    warnings = [*_doubts(wishes, idle), *_warnings_on(text.encode(), sitemaps)]
    return GeneratedRobots(text, warnings)


def robot_name(text: str) -> str:
    """A name that is fit for a User-agent line, a meta tag and a header."""
    if not _NAME.fullmatch(text):
        raise UsageError(f"{text!r} is no robot's name; one is a single word, such as Googlebot")
    return robot.token if (robot := robot_named(text)) else text


def _patterns(folders: Sequence[str], files: Sequence[str]) -> dict[str, None]:
    lists = (*map(folder_patterns, folders), *map(file_patterns, files))
    return dict.fromkeys(pattern for patterns in lists for pattern in patterns)


def _ordered(closed: Iterable[str], opened: Iterable[str]) -> _Rules:
    """The longest first where that matters, for old readers that take the first match."""
    allowed = [("Allow", pattern) for pattern in opened]
    rules = allowed + [("Disallow", pattern) for pattern in closed]
    return sorted(rules, key=lambda rule: -len(rule[1])) if allowed else rules


def _group(names: Sequence[str], rules: _Rules, delay: list[str]) -> list[str]:
    if not names:
        return []
    lines = [f"{field}: {pattern}" for field, pattern in rules] or ["Disallow:"]
    return [*(f"User-agent: {name}" for name in names), *lines, *delay]


def _audiences(wishes: RobotsSpec) -> tuple[dict[str, bool], list[str]]:
    """Whether each named robot is admitted, and who else has to be named to be left as they are.

    Some readers take a group for Applebot to be for Applebot-Extended too, and some do not. So such
    a relative is always named: with its namesake if it is of the same kind, and else with `*`.
    """
    by_kind: dict[str, bool] = {}
    by_name: dict[str, bool] = {}
    spelt: dict[str, str] = {}
    for texts, is_admitted in ((wishes.shut_out, False), (wishes.admit, True)):
        for word in _words(texts):
            of_kind = [robot.token for robot in robots_of_kind(word)]
            choices = by_kind if of_kind else by_name
            for name in of_kind or [robot_name(word)]:
                name = spelt.setdefault(name.lower(), name)
                if choices.setdefault(name, is_admitted) != is_admitted:
                    raise UsageError(f"{word} is to be both shut out and admitted")
    chosen = by_kind | by_name
    bystanders = []
    for robot in ROBOTS:
        namesakes = [name for name in spelt.values() if _is_mistaken(name, robot.token)]
        if namesakes and robot.token not in by_name:
            namesake = robot_named(max(namesakes, key=len))
            if namesake and namesake.kind is robot.kind:
                chosen[robot.token] = chosen[namesake.token]
            elif robot.token not in chosen:
                bystanders.append(robot.token)
    return chosen, bystanders


def _words(texts: Iterable[str]) -> Iterator[str]:
    for text in texts:
        for word in map(str.strip, single_line(text).split(",")):
            if word.lower() in _EVERYBODY:
                raise UsageError(f"{word!r} is no robot or kind; --close-site is for all robots")
            yield word


def _is_mistaken(name: str, token: str) -> bool:
    return name != token and f".{name.lower()}" in f".{token.lower()}"


def _delay(seconds: float | None) -> list[str]:
    if seconds is None:
        return []
    if not 0.001 <= seconds <= MAX_DELAY_SECONDS:
        raise UsageError(f"--crawl-delay takes seconds, from 0.001 to {MAX_DELAY_SECONDS}")
    return [f"Crawl-delay: {seconds:g}"]


def _sitemap(text: str) -> str:
    if not has_scheme(single_line(text)) or not is_web(url := parse_url(text)):
        raise UsageError(
            f"{text!r} is not a full URL; a sitemap's looks like https://example.org/sitemap.xml"
        )
    return url


def _doubts(wishes: RobotsSpec, idle: Sequence[str]) -> Iterator[str]:
    for word in _words((*wishes.shut_out, *wishes.admit)):
        if not (robots_of_kind(word) or robot_named(word) or robot_misspelt_as(word)):
            yield f"{word} is not a well-known robot, nor one of the kinds {', '.join(RobotKind)}."
    paths = (*wishes.close_folders, *wishes.close_files, *wishes.open_folders, *wishes.open_files)
    for path in paths:
        if "*" in path or path.endswith("$"):
            yield f"In {path}, * and $ are taken as part of the name, not as wildcards."
    for pattern in idle:
        if pattern.endswith(("/", "$")):
            yield f"{pattern.removesuffix('$')} lies in nothing that is closed, so it was open."
    if wishes.admit and not (wishes.close_site or wishes.shut_out):
        yield "All robots are admitted. To admit only those named, add --close-site."


def _warnings_on(data: bytes, sitemaps: Sequence[str]) -> Iterator[str]:
    for problem in lint(data):
        yield f"{problem.line}: {problem.message} {problem.remedy}".removeprefix(": ")
    robots = Robots.parse(data)
    for url in sitemaps:
        if not any(robots.allows(url, r.token) for r in ROBOTS if r.kind is RobotKind.SEARCH):
            yield f"The sitemap {url} is closed to search engines."
